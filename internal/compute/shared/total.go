package shared

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/encoding/codec"
)

// total is an accumulator in the driver. It keeps each partition's part for as long as the partition
// could be computed again, so a retry, a twin or a rollback replaces the part and adds nothing.
type total[T any] struct {
	registry *Registry
	site     site.Site
	name     string
	err      error
	codec    *codec.Codec[T]
	merge    func(T, T) T

	mu     sync.Mutex
	base   T // the zero, the driver's own additions, and the parts that are final
	parts  map[partKey][]byte
	folded *T // base and parts together, unless they have changed
}

type partKey struct {
	source    *Source
	partition int
}

type anyTotal interface {
	// set replaces one part, or removes it if value is nil.
	set(key partKey, value []byte)
	// settle merges the parts, and describes the result.
	settle() (name, value string, err error)
}

func (t *total[T]) status() (*Registry, error) { return t.registry, t.err }

func (t *total[T]) set(key partKey, value []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if bytes.Equal(t.parts[key], value) {
		return
	}
	if t.parts == nil {
		t.parts = map[partKey][]byte{}
	}
	if t.parts[key], t.folded = value, nil; value == nil {
		delete(t.parts, key)
	}
}

func (t *total[T]) add(v T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.base, t.folded = t.merge(t.base, clone(t.codec, v)), nil
}

func (t *total[T]) value() T {
	t.mu.Lock()
	defer t.mu.Unlock()
	return clone(t.codec, t.fold())
}

func (t *total[T]) settle() (name, value string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer func() {
		if p := recover(); p != nil {
			err = t.site.Errorf("merging accumulator %q: panic: %v\n\n%s", t.name, p, debug.Stack())
		}
	}()
	return t.name, fmt.Sprint(t.fold()), nil
}

// fold merges in a fixed order, whatever order the parts came in. If merge panics, nothing is changed.
func (t *total[T]) fold() T {
	if t.folded != nil {
		return *t.folded
	}
	var final, open []partKey
	for _, key := range slices.SortedFunc(maps.Keys(t.parts), compareParts) {
		if key.source.final.Load() {
			final = append(final, key)
		} else {
			open = append(open, key)
		}
	}
	base := t.mergeParts(t.base, final)
	folded := t.mergeParts(base, open)
	for _, key := range final {
		delete(t.parts, key)
	}
	t.base, t.folded = base, &folded
	return folded
}

func (t *total[T]) mergeParts(sum T, keys []partKey) T {
	sum = clone(t.codec, sum)
	for _, key := range keys {
		part := make([]T, 1)
		if _, _, err := t.codec.Decode(part, t.parts[key]); err != nil {
			panic(err) // this binary encoded it, and it came over TLS
		}
		sum = t.merge(sum, part[0])
	}
	return sum
}

func compareParts(a, b partKey) int {
	return cmp.Or(cmp.Compare(a.source.rdd, b.source.rdd), cmp.Compare(a.partition, b.partition))
}
