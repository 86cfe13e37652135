package ops

import (
	"fmt"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Route stores in to the partition of each record, or key, of a batch.
type Route = func(to []uint32, batch record.Batch) error

// ByHash routes records by the hash of the K that is their first field, or that they are.
type ByHash[R any, K comparable] struct{ Partitions int }

// Open implements Func.
func (h *ByHash[R, K]) Open(*Scope) Route {
	keys := must(table.NewKeys[K]())
	return func(to []uint32, batch record.Batch) error {
		if err := table.Load(keys, record.Slice[R](batch)); err != nil {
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
	Partitioner Snapshot[Partitioner[K]]
	Partitions  int
}

// Open implements Func.
func (b *ByPartitioner[K]) Open(s *Scope) Route {
	p := Open(s, b.Partitioner)
	return func(to []uint32, keys record.Batch) error {
		for i, key := range record.Slice[K](keys) {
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
type ByKey struct {
	Key   Keyer
	Route Func[Route]
}

// Open implements Func.
func (b ByKey) Open(s *Scope) Route {
	keysOf, route := b.Key.open(s), b.Route.Open(s)
	return func(to []uint32, batch record.Batch) error { return route(to, keysOf(batch)) }
}

// RoundRobin deals out the records of From partitions to To partitions. The dealers start
// at evenly spaced places, so that their remainders do not pile up.
type RoundRobin struct{ From, To int }

// Open implements Func.
func (r RoundRobin) Open(s *Scope) Route {
	next := uint32(Cut(uint64(r.To), s.Partition, r.From))
	return func(to []uint32, _ record.Batch) error {
		for i := range to {
			to[i] = next
			if next++; next == uint32(r.To) {
				next = 0
			}
		}
		return nil
	}
}

// Placed passes on pairs after checking that they are where a route would put them.
type Placed[K any] struct{ Route Func[Route] }

// Compute implements Operator.
func (p *Placed[K]) Compute(c *Call, out record.Sink) error {
	route := p.Route.Open(&c.Scope)
	var to []uint32
	return c.read(0, func(batch record.Batch) error {
		to = table.Resize(to, batch.Len())
		if err := route(to, batch); err != nil {
			return err
		}
		for i, partition := range to {
			if int(partition) != c.Partition {
				return c.refuse("key %v is in partition %d, and the partitioner puts it in %d; use PartitionBy to move it",
					*record.Ptr[K](batch.At(i)), c.Partition, partition)
			}
		}
		return out(batch)
	})
}
