// Package keyed brings together the records of one partition that have the same key,
// to combine, group or join them.
//
// Each algorithm works in a hash table while that fits its budget. When it no longer does, the
// table's contents and the rest of the input go through the external sorter, ordered by the hash
// of the key, and are then read as a stream. So no key needs to fit in memory with all its values.
package keyed

import (
	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/record"
	"github.com/iskra-go/iskra/internal/spill"
	"github.com/iskra-go/iskra/internal/table"
)

// Pair is a keyed record.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// Input is the keyed records of a partition.
type Input[K comparable, V any] struct {
	// Each gives sink the records in batches, which are valid only during the call.
	Each func(sink func([]Pair[K, V]) error) error
	// Dense says that the records are freshly decoded, and shared with nothing.
	Dense bool
}

// types holds what the algorithms need to know about a kind of pair.
type types[K comparable, V any] struct {
	keys   *table.Keys[K]
	values *codec.Untyped
	pairs  *codec.Untyped
}

func typesOf[K comparable, V any]() (t types[K, V], err error) {
	if t.keys, err = table.NewKeys[K](); err != nil {
		return t, err
	}
	if t.values, err = codec.Of(record.TypeOf[V]()); err != nil {
		return t, err
	}
	t.pairs, err = codec.Of(record.TypeOf[Pair[K, V]]())
	return t, err
}

// newSorter makes a sorter that brings equal keys together, with their values in cmp's order if that is not nil.
func (t types[K, V]) newSorter(space *spill.Space, cmp func(a, b V) int) *spill.Sorter {
	keys, _ := table.NewKeys[K]() // typesOf has tried it
	order := spill.Order{Prefixes: func(dst []uint64, records record.Batch) error {
		err := table.Load(keys, record.Slice[Pair[K, V]](records))
		copy(dst, keys.Hashes())
		return err
	}}
	if cmp != nil || !keys.HashIsKey() {
		order.Tie = func(first, second record.Ref) int {
			a, b := record.Ptr[Pair[K, V]](first), record.Ptr[Pair[K, V]](second)
			if c := keys.Compare(a.Key, b.Key); c != 0 || cmp == nil {
				return c
			}
			return cmp(a.Value, b.Value)
		}
	}
	return spill.NewSorter(space, t.pairs, order)
}

// eachKey gives out every key of an index, in batches, after fill has set the values from the keys' numbers.
func eachKey[K comparable, V any](x *table.Index[K], keys *table.Keys[K], fill func(batch []Pair[K, V], first int), out func([]Pair[K, V]) error) error {
	batch := make([]Pair[K, V], min(x.Len(), record.BatchLen(record.TypeOf[Pair[K, V]]())))
	ids := make([]uint32, len(batch))
	for first := 0; first < x.Len(); first += len(batch) {
		batch = batch[:min(len(batch), x.Len()-first)]
		for i := range batch {
			ids[i] = uint32(first + i)
		}
		if err := table.Restore(x, keys, batch, ids[:len(batch)]); err != nil {
			return err
		}
		fill(batch, first)
		if err := out(batch); err != nil {
			return err
		}
	}
	return nil
}

// batcher gathers records for a sink.
type batcher[T any] struct {
	out   func([]T) error
	batch []T
	limit int
	size  int64
}

func newBatcher[T any](out func([]T) error) *batcher[T] {
	return &batcher[T]{out: out, limit: record.BatchLen(record.TypeOf[T]())}
}

// add adds a record that points to so many bytes of its own.
func (b *batcher[T]) add(v T, size int64) error {
	b.batch, b.size = append(b.batch, v), b.size+size
	if len(b.batch) < b.limit && b.size < 256<<10 {
		return nil
	}
	return b.flush()
}

func (b *batcher[T]) flush() error {
	batch := b.batch
	if b.batch, b.size = batch[:0], 0; len(batch) == 0 {
		return nil
	}
	defer clear(batch)
	return b.out(batch)
}

// drain is [spill.Drain] for slices.
func drain[T any](next func() ([]T, error), f func([]T) error) error {
	for {
		batch, err := next()
		if err != nil || len(batch) == 0 {
			return err
		}
		if err := f(batch); err != nil {
			return err
		}
	}
}
