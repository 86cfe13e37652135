package plan

import (
	"bytes"
	"context"
	"reflect"

	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/encoding/closure"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// Placement is a partitioner: by hash, by range, or the user's own.
type Placement[K comparable] struct {
	partitions int
	// custom is nil for hashing. A sort sets it when it is built, before any descendant is.
	custom *custom[K]
}

type custom[K comparable] struct {
	route ops.Func[ops.Route]
	// The user's partitioner, as a copy and as bytes. Either may show that two are equal:
	// functions are never deeply equal, and maps are encoded in any order.
	value   ops.Partitioner[K]
	encoded []byte
}

// Hashed places keys by their hash.
func Hashed[K comparable](c *Call, partitions int) *Placement[K] {
	return &Placement[K]{partitions: c.Partitions(partitions)}
}

// Custom places keys by a copy of the user's partitioner.
func Custom[K comparable](c *Call, p ops.Partitioner[K]) *Placement[K] {
	if p == nil {
		c.Fail("the partitioner is nil; pass HashPartitioner(n) or one of your own")
	}
	captured := CapturePure(c, "partitioner", p)
	if c.err != nil {
		return nil
	}
	placement := &Placement[K]{custom: new(custom[K])}
	c.err = c.Protect(func() (err error) {
		placement.partitions, placement.custom.value = p.NumPartitions(), ops.Open(c.planner.scope(context.Background()), captured)
		placement.custom.encoded, err = closure.Marshal[any](p)
		return err
	})
	placement.custom.route = &ops.ByPartitioner[K]{Partitioner: captured, Partitions: c.Partitions(placement.partitions)}
	return placement
}

// Same implements [lineage.Placement].
func (p *Placement[K]) Same(other lineage.Placement) bool {
	q, ok := other.(*Placement[K])
	switch {
	case !ok || p.partitions != q.partitions:
		return false
	case p.custom == q.custom:
		return true
	case p.custom == nil || q.custom == nil || p.custom.value == nil:
		return false
	}
	return bytes.Equal(p.custom.encoded, q.custom.encoded) || reflect.DeepEqual(p.custom.value, q.custom.value)
}

func placedAs(l lineage.Layout, p lineage.Placement) bool { return p != nil && p.Same(l.Placement) }

// routePairs is the route of pairs with p's keys.
func routePairs[K comparable, V any](p *Placement[K]) ops.Func[ops.Route] {
	if p.custom == nil {
		return &ops.ByHash[keyed.Pair[K, V], K]{Partitions: p.partitions}
	}
	return ops.ByKey{Key: pairKeys[K, V](), Route: p.custom.route}
}

func pairKeys[K, V any]() ops.Keyer {
	return ops.Keyer{Type: record.TypeOf[K](), Kernel: new(ops.Keys[K, V])}
}

// choose picks the placement of a keyed operation that names none: that of the widest input that
// has one, and otherwise hashing into the default number of partitions.
func choose[K comparable](p *Planner, in []lineage.Layout) *Placement[K] {
	var best *Placement[K]
	for _, l := range in {
		if q, ok := l.Placement.(*Placement[K]); ok && (best == nil || q.partitions > best.partitions) {
			best = q
		}
	}
	if best != nil {
		return best
	}
	return &Placement[K]{partitions: p.defaultPartitions(in)}
}

// defaultPartitions is the parallelism setting or else, as in Spark, the most that an input has.
// Unlike in Spark it is never below the number of slots, so one gzip file does not leave them idle.
func (p *Planner) defaultPartitions(in []lineage.Layout) int {
	n := p.driver.Parallelism()
	for _, l := range in {
		if p.conf.Parallelism == 0 {
			n = max(n, l.Partitions)
		}
	}
	return n
}
