package plan

import (
	"context"
	"runtime"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// shuffle makes a dependency of n on a shuffle of parent, whose files go when no lineage or job holds it any more.
func (p *Planner) shuffle(n, parent *lineage.Node, t record.Type, writer ops.Tail) lineage.Dep {
	s := &lineage.Shuffle{ID: ident.Shuffle(p.lastShuffle.Add(1)), Reducers: n.Layout().Partitions, Site: n.Site, Type: t, Writer: writer}
	runtime.AddCleanup(s, p.driver.ReleaseShuffle, s.ID)
	return lineage.Dep{Parent: parent, Shuffle: s}
}

// writer gives the end of a map stage that places its records by p, and the type that it writes.
type writer[K comparable] func(p *Placement[K]) (record.Type, ops.Tail)

func writePairs[K comparable, V any](p *Placement[K]) (record.Type, ops.Tail) {
	return record.TypeOf[keyed.Pair[K, V]](), &ops.WritePairs[K]{Route: routePairs[K, V](p)}
}

// byKey brings equal keys together for an operator, and shuffles only the inputs that are not so placed already.
// Nil for wanted leaves the placement to [choose].
func byKey[K comparable](c *Call, wanted *Placement[K], op ops.Operator, writers ...writer[K]) lineage.Spec {
	keyable[K](c)
	for i := range writers {
		c.encodableInput(i, "shuffle")
	}
	return lineage.Spec{
		Lay: func(_ context.Context, in []lineage.Layout) (lineage.Layout, error) {
			p := wanted
			if p == nil {
				p = choose[K](c.planner, in)
			}
			layout := lineage.Layout{Partitions: p.partitions, Placement: p, Shuffled: make([]bool, len(in))}
			for i := range in {
				layout.Shuffled[i] = !placedAs(in[i], p)
			}
			return layout, nil
		},
		Build: func(ctx context.Context, n *lineage.Node) (*lineage.Body, error) {
			body, layout := oneToOne(op, n.Parents()), n.Layout()
			for i, shuffled := range layout.Shuffled {
				if !shuffled {
					continue
				}
				parent, err := c.planner.balanced(ctx, body.Deps[i].Parent)
				if err != nil {
					return nil, err
				}
				t, writer := writers[i](layout.Placement.(*Placement[K]))
				body.Deps[i] = c.planner.shuffle(n, parent, t, writer)
			}
			return body, nil
		},
	}
}

// ByKey runs an operator on one input, placed by p.
func ByKey[K comparable, V any](c *Call, p *Placement[K], op ops.Operator) lineage.Spec {
	return byKey(c, p, op, writePairs[K, V])
}

// ByKey2 runs an operator on two inputs, both placed by p.
func ByKey2[K comparable, L, R any](c *Call, p *Placement[K], op ops.Operator) lineage.Spec {
	return byKey(c, p, op, writePairs[K, L], writePairs[K, R])
}

// Combine gives one state for each key, and combines before the shuffle too.
func Combine[K comparable, V, A any](c *Call, p *Placement[K], combiner ops.Func[keyed.Combiner[V, A]]) lineage.Spec {
	c.encodable(record.TypeOf[A](), "shuffle")
	return byKey(c, p, &ops.Combine[K, V, A]{Combiner: combiner}, func(p *Placement[K]) (record.Type, ops.Tail) {
		w := &ops.WriteCombined[K, V, A]{Combiner: combiner, Route: routePairs[K, A](p)}
		if p.custom != nil {
			w.Custom = routePairs[K, V](p)
		}
		return record.TypeOf[keyed.Pair[K, A]](), w
	})
}

// Zero encodes the first state of a combiner.
func Zero[A any](c *Call, zero A) []byte {
	list, err := ops.Encode(nil, record.TypeOf[A](), record.Of([]A{zero}))
	if err != nil {
		c.Fail("cannot copy the zero value: %w", err)
	}
	return list
}

// AssumePlaced gives its input a placement, and has the tasks check it.
func AssumePlaced[K comparable, V any](c *Call, p *Placement[K]) lineage.Spec {
	if keyable[K](c); c.err != nil {
		return lineage.Spec{}
	}
	return lineage.Spec{
		Lay: func(_ context.Context, in []lineage.Layout) (lineage.Layout, error) {
			if in[0].Partitions != p.partitions {
				return lineage.Layout{}, c.site.Errorf("the RDD has %d partitions and the partitioner has %d; use PartitionBy to move the records",
					in[0].Partitions, p.partitions)
			}
			return lineage.Layout{Partitions: p.partitions, Placement: p}, nil
		},
		Build: buildOneToOne(&ops.Placed[K]{Route: routePairs[K, V](p)}),
	}
}

// Repartition deals records out evenly.
func Repartition(c *Call, partitions int) lineage.Spec {
	c.Partitions(partitions)
	c.encodableInput(0, "shuffle")
	return lineage.Spec{
		Lay: func(context.Context, []lineage.Layout) (lineage.Layout, error) {
			return lineage.Layout{Partitions: partitions, Shuffled: []bool{true}}, nil
		},
		Build: func(ctx context.Context, n *lineage.Node) (*lineage.Body, error) {
			parent, err := c.planner.balanced(ctx, n.Parents()[0])
			if err != nil {
				return nil, err
			}
			writer := ops.Write{Route: ops.RoundRobin{From: parent.Layout().Partitions, To: partitions}}
			return &lineage.Body{Op: ops.Concat{}, Deps: []lineage.Dep{c.planner.shuffle(n, parent, n.Type, writer)}}, nil
		},
	}
}
