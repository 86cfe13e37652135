package ops

import (
	"fmt"

	"github.com/iskra-go/iskra/internal/hashing"
	"github.com/iskra-go/iskra/internal/keyed"
	"github.com/iskra-go/iskra/internal/table"
)

// Route stores in to the partition of each record, or key, of a batch.
type Route[T any] = func(to []uint32, batch []T) error

// ByHash routes records by the hash of the K that is their first field, or that they are.
type ByHash[R any, K comparable] struct{ Partitions int }

// Open implements Func.
func (h ByHash[R, K]) Open(*Scope) Route[R] {
	keys := must(table.NewKeys[K]())
	return func(to []uint32, batch []R) error {
		if err := table.Load(keys, batch); err != nil {
			return err
		}
		for i, hash := range keys.Hashes()[:len(to)] {
			to[i] = hashing.Partition(hash, h.Partitions)
		}
		return nil
	}
}

// Partitioner is the user's way to place keys.
type Partitioner[K any] interface {
	NumPartitions() int
	Partition(key K) int
}

// ByPartitioner routes keys as the user says.
type ByPartitioner[K any] struct {
	Partitioner Func[Partitioner[K]]
	Partitions  int
}

// Open implements Func.
func (b ByPartitioner[K]) Open(s *Scope) Route[K] {
	p := b.Partitioner.Open(s)
	return func(to []uint32, keys []K) error {
		for i, key := range keys {
			n := p.Partition(key)
			if n < 0 || n >= b.Partitions {
				return fmt.Errorf("the partitioner put key %v in partition %d; it must return from 0 to %d", key, n, b.Partitions-1)
			}
			to[i] = uint32(n)
		}
		return nil
	}
}

// ByKey routes records by a key that is computed from them.
type ByKey[T, K any] struct {
	Key   Func[Kernel[T, K]]
	Route Func[Route[K]]
}

// Open implements Func.
func (b ByKey[T, K]) Open(s *Scope) Route[T] {
	key, route := b.Key.Open(s), b.Route.Open(s)
	var keys []K
	return func(to []uint32, batch []T) error {
		keys = table.Resize(keys, len(batch))
		if _, err := key(keys, batch); err != nil {
			return err
		}
		return route(to, keys)
	}
}

// RoundRobin deals out the records of From partitions to To partitions. The dealers start
// at evenly spaced places, so that their remainders do not pile up.
type RoundRobin[T any] struct{ From, To int }

// Open implements Func.
func (r RoundRobin[T]) Open(s *Scope) Route[T] {
	next := uint32(Cut(uint64(r.To), s.Partition, r.From))
	return func(to []uint32, _ []T) error {
		for i := range to {
			to[i] = next
			if next++; next == uint32(r.To) {
				next = 0
			}
		}
		return nil
	}
}

// Placed passes on records after checking that they are where a route would put them.
type Placed[K, V any] struct{ Route Func[Route[keyed.Pair[K, V]]] }

// Compute implements Operator.
func (p Placed[K, V]) Compute(c *Call, out func([]keyed.Pair[K, V]) error) error {
	route := p.Route.Open(&c.Scope)
	var to []uint32
	return read(c, 0, func(batch []keyed.Pair[K, V]) error {
		to = table.Resize(to, len(batch))
		if err := route(to, batch); err != nil {
			return err
		}
		for i, partition := range to {
			if int(partition) != c.Partition {
				return c.refuse("key %v is in partition %d, and the partitioner puts it in %d; use PartitionBy to move it",
					batch[i].Key, c.Partition, partition)
			}
		}
		return out(batch)
	})
}
