// Package keyed brings together the records of one partition that have the same key,
// to combine, group or join them.
//
// The order of what comes out depends on the input alone. Keys come in the order of their first
// records. A join follows the input that it streams, and then gives the keys that only the other has.
// Samples, zips and indexes go by position, and the same partition may be computed on executors
// of any size, so nothing here may let memory show in the order.
//
// A hash table gives that order by itself, and each algorithm uses one while it fits its budget. When
// it no longer does, the records are numbered and go through the external sorter twice: by the hash
// of the key, to bring them together, and then by number, to put the results back in order.
// So no key needs to fit in memory with all its values.
package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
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

// batchBytes is about the most that the records of one batch point to.
const batchBytes = 256 << 10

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
	if len(b.batch) < b.limit && b.size < batchBytes {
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
