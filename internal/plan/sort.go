package plan

import (
	"context"

	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// SortOptions adjust a sort.
type SortOptions struct {
	Partitions int // 0 for the default
	Descending bool
}

// Natural is the order of a type that has one.
func Natural[K any](c *Call) ops.Func[ops.Ranking] {
	if _, err := codec.OrderFor[K](); err != nil {
		c.Fail("%w", err)
	}
	return new(ops.Natural[K])
}

// Sort sorts across partitions.
func Sort(c *Call, op ops.Sort, o SortOptions) lineage.Spec {
	return sort(c, op, o, func(int) lineage.Placement { return nil }, func(*lineage.Node, ops.ByRange) {})
}

// SortByKey is Sort for pairs, whose ranges become their partitioner.
func SortByKey[K comparable, V any](c *Call, o SortOptions) lineage.Spec {
	op := ops.Sort{Key: pairKeys[K, V](), Ranking: Natural[K](c)}
	place := func(n int) lineage.Placement { return &Placement[K]{partitions: n, custom: new(custom[K])} }
	return sort(c, op, o, place, func(n *lineage.Node, route ops.ByRange) {
		n.Layout().Placement.(*Placement[K]).custom.route = route
	})
}

func sort(c *Call, op ops.Sort, o SortOptions, place func(partitions int) lineage.Placement, sampled func(*lineage.Node, ops.ByRange)) lineage.Spec {
	c.encodableInput(0, "shuffle")
	if o.Descending {
		op.Ranking = ops.Reversed{Ranking: op.Ranking}
	}
	return lineage.Spec{
		Lay: func(_ context.Context, in []lineage.Layout) (lineage.Layout, error) {
			n := o.Partitions
			if n == 0 {
				n = c.planner.defaultPartitions(in)
			}
			return lineage.Layout{Partitions: n, Placement: place(n), Shuffled: []bool{true}}, nil
		},
		Build: func(ctx context.Context, n *lineage.Node) (*lineage.Body, error) {
			parent, err := c.planner.balanced(ctx, n.Parents()[0])
			if err != nil {
				return nil, err
			}
			ranges := n.Layout().Partitions
			bounds := derivation{site: c.site, policy: advisory, from: func(*lineage.Node) *lineage.Node { return parent }, tail: sampling(op, parent, ranges)}
			bounds.body = func(n *lineage.Node, samples [][]byte) (*lineage.Body, error) {
				route := ops.ByRange{Ranking: op.Ranking, Type: op.Key.Type}
				err := c.Protect(func() (err error) {
					route.Bounds, err = ops.Bounds(samples, op.Key.Type, op.Ranking.Open(c.planner.scope(ctx)), ranges)
					return err
				})
				if err != nil {
					return nil, err
				}
				sampled(n, route)
				writer := ops.Write{Route: ops.ByKey{Key: op.Key, Route: route}}
				return &lineage.Body{Op: op, Deps: []lineage.Dep{c.planner.shuffle(n, parent, n.Type, writer)}}, nil
			}
			return c.planner.derive(ctx, n, bounds)
		},
	}
}

// sampling is the tail that gives the keys from which a sort's bounds are chosen, or nil if it needs none.
func sampling(op ops.Sort, parent *lineage.Node, ranges int) ops.Tail {
	const perRange, most = 200, 500_000
	if ranges == 1 {
		return nil
	}
	return ops.SampleKeys{Key: op.Key, Size: min(perRange*ranges, most)/max(parent.Layout().Partitions, 1) + 1}
}
