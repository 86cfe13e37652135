package keyed

import (
	"cmp"
	"slices"

	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Group gives out each key with all its values, in their order of arrival. result is a struct of a key and a slice.
func Group(space *spill.Space, in Input, result *record.Type, out record.Sink) error {
	b := newBag(space)
	defer b.close()
	if err := b.fill(in); err != nil {
		return err
	}
	if b.groups == nil {
		r := newRegrouper(b, nil)
		defer r.close()
		return r.group(result, out)
	}
	list := result.Field(1)
	return eachKey(&b.groups.index, b.keys, result, func(batch record.Batch, first int) error {
		lists := list.Of(batch)
		for i := range lists.Len() {
			lists.SetSlice(i, b.groups.of(first+i))
		}
		return out(batch)
	})
}

// Stream calls f once for each key. Each call of next gives more of the key's values, which are valid
// until the call after, or none at their end. They are in compare's order, unless that is nil, and
// otherwise in their order of arrival.
func Stream(space *spill.Space, in Input, compare func(a, b record.Ref) int, f func(key record.Ref, next func() (record.Batch, error)) error) error {
	b := newBag(space)
	defer b.close()
	if err := b.fill(in); err != nil {
		return err
	}
	if b.groups == nil {
		r := newRegrouper(b, compare)
		defer r.close()
		return r.stream(f)
	}
	values := groupReader{compare: compare, sorted: record.Buffer{Type: b.value.Type}}
	next := values.next
	return eachKey(&b.groups.index, b.keys, b.key.Type, func(keys record.Batch, first int) error {
		for i := range keys.Len() {
			values.start(b.groups.of(first + i))
			if err := f(keys.At(i), next); err != nil {
				return err
			}
		}
		return nil
	})
}

// groupReader gives out the values of a group in memory, in an order.
type groupReader struct {
	compare func(a, b record.Ref) int // nil for their own
	values  record.Batch
	order   []uint32 // the indexes of the values
	read    int
	sorted  record.Buffer
}

func (r *groupReader) start(values record.Batch) {
	r.values, r.read = values, 0
	if r.compare == nil {
		return
	}
	r.order = table.Resize(r.order, values.Len())
	for i := range r.order {
		r.order[i] = uint32(i)
	}
	slices.SortFunc(r.order, func(a, b uint32) int {
		if c := r.compare(values.At(int(a)), values.At(int(b))); c != 0 {
			return c
		}
		return cmp.Compare(a, b)
	})
}

func (r *groupReader) next() (record.Batch, error) {
	batch := r.values.From(r.read)
	t := r.sorted.Type
	if r.compare != nil {
		batch = r.sorted.Reuse(min(batch.Len(), t.BatchLen()))
		t.Column(batch).Pick(t.Column(r.values), r.order[r.read:][:batch.Len()])
	}
	r.read += batch.Len()
	return batch, nil
}
