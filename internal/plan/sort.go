package plan

import (
	"context"

	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/route"
	"github.com/iskra-go/iskra/internal/compute/tail"
	"github.com/iskra-go/iskra/internal/compute/typed"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// natural is the order of a type that has one.
func (c *Call) natural(key *record.Type) route.Natural {
	if _, err := codec.OrderOf(key); err != nil {
		c.Fail("%w", err)
	}
	return route.Natural{Key: key}
}

// compared is the order that a function of the user's gives.
func (c *Call) compared(compare any, comparer typed.Comparer) route.Compared {
	return route.Compared{F: c.capturePure("comparator", compare), Comparer: comparer}
}

// SortBy sorts by the key that f, which loop calls, gives each record.
func SortBy(r RDD, key *record.Type, f any, loop typed.Loop, o Options) RDD {
	c := On(r)
	return c.define(nil, func(*record.Type) lineage.Spec {
		keyer := route.Keyer{Type: key, F: c.capturePure("sort key", f), Loop: loop}
		return c.sort(ops.Sort{Key: keyer, Ranking: c.natural(key)}, o, false)
	})
}

// SortByKey sorts pairs, whose ranges become their partitioner.
func SortByKey(r RDD, o Options) RDD {
	c := On(r)
	return c.define(nil, func(pairs *record.Type) lineage.Spec {
		keys := key(pairs).Type
		return c.sort(ops.Sort{Key: route.Keyer{Type: keys}, Ranking: c.natural(keys)}, o, true)
	})
}

// SortFunc sorts in a comparator's order.
func SortFunc(r RDD, compare any, comparer typed.Comparer, o Options) RDD {
	c := On(r)
	return c.define(nil, func(t *record.Type) lineage.Spec {
		return c.sort(ops.Sort{Key: route.Keyer{Type: t}, Ranking: c.compared(compare, comparer)}, o, false)
	})
}

// sort sorts across partitions. places says that the ranges are a placement of the records' own keys.
func (c *Call) sort(op ops.Sort, o Options, places bool) lineage.Spec {
	wanted := c.wanted(o)
	c.encodableInput(0, "shuffle")
	if o.Descending {
		op.Ranking = route.Reversed{Ranking: op.Ranking}
	}
	return lineage.Spec{
		Lay: func(_ context.Context, in []lineage.Layout) (lineage.Layout, error) {
			layout := lineage.Layout{Partitions: wanted, Shuffled: []bool{true}}
			if wanted == 0 {
				layout.Partitions = c.planner.defaultPartitions(in)
			}
			if places {
				layout.Placement = &placement{partitions: layout.Partitions, custom: new(custom)}
			}
			return layout, nil
		},
		Build: func(ctx context.Context, n *lineage.Node) (*lineage.Body, error) {
			parent, err := c.planner.balanced(ctx, n.Parents()[0])
			if err != nil {
				return nil, err
			}
			ranges := n.Layout().Partitions
			bounds := derivation{site: c.site, policy: advisory, from: func(*lineage.Node) *lineage.Node { return parent }, tail: sampling(op, parent, ranges)}
			bounds.body = func(n *lineage.Node, samples [][]byte) (*lineage.Body, error) {
				byRange := route.ByRange{Ranking: op.Ranking, Type: op.Key.Type}
				err := c.Protect(func() (err error) {
					byRange.Bounds, err = route.Bounds(samples, op.Key.Type, op.Ranking.Open(c.planner.scope(ctx)), ranges)
					return err
				})
				if err != nil {
					return nil, err
				}
				if places {
					n.Layout().Placement.(*placement).custom.route = byRange
				}
				writer := tail.Write{Route: route.ByKey{Input: n.Type, Key: op.Key, Route: byRange}}
				return &lineage.Body{Op: op, Deps: []lineage.Dep{c.planner.shuffle(n, parent, n.Type, writer)}}, nil
			}
			return c.planner.derive(ctx, n, bounds)
		},
	}
}

// sampling is the tail that gives the keys from which a sort's bounds are chosen, or nil if it needs none.
func sampling(op ops.Sort, parent *lineage.Node, ranges int) pipeline.Tail {
	const perRange, most = 200, 500_000
	if ranges == 1 {
		return nil
	}
	return tail.SampleKeys{Key: op.Key, Size: min(perRange*ranges, most)/max(parent.Layout().Partitions, 1) + 1}
}
