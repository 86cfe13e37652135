package plan

import (
	"context"
	"runtime"

	"github.com/iskra-go/iskra/internal/ident"
	"github.com/iskra-go/iskra/internal/keyed"
	"github.com/iskra-go/iskra/internal/lineage"
	"github.com/iskra-go/iskra/internal/ops"
)

// shuffle makes a shuffle into n, whose files go when no lineage or job holds it any more.
func (p *Planner) shuffle(n *lineage.Node, writer ops.Tail) *lineage.Shuffle {
	s := &lineage.Shuffle{ID: ident.Shuffle(p.lastShuffle.Add(1)), Reducers: n.Layout().Partitions, Site: n.Site, Writer: writer}
	runtime.AddCleanup(s, p.Driver.ReleaseShuffle, s.ID)
	return s
}

// writer gives the end of a map stage that places its records by p.
type writer[K comparable] func(p *Placement[K]) ops.Tail

func writePairs[K comparable, V any](p *Placement[K]) ops.Tail {
	return ops.WritePairs[K, V]{Route: routePairs[K, V](p)}
}

// byKey brings equal keys together for an operator, and shuffles only the inputs that are not so placed already.
// Nil for wanted leaves the placement to [choose].
func byKey[K comparable, U any](c *Call, wanted *Placement[K], op ops.Operator[keyed.Pair[K, U]], writers ...writer[K]) *lineage.Node {
	return c.node(lineage.Spec{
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
		Build: func(_ context.Context, n *lineage.Node) (*lineage.Body, error) {
			body, layout := oneToOne(op, n.Parents()), n.Layout()
			for i, shuffled := range layout.Shuffled {
				if shuffled {
					body.Deps[i].Shuffle = c.planner.shuffle(n, writers[i](layout.Placement.(*Placement[K])))
				}
			}
			return body, nil
		},
	})
}

// ByKey runs an operator on one input, placed by p.
func ByKey[K comparable, V, U any](c *Call, p *Placement[K], op ops.Operator[keyed.Pair[K, U]]) *lineage.Node {
	Keyable[K, V](c)
	return byKey(c, p, op, writePairs[K, V])
}

// ByKey2 runs an operator on two inputs, both placed by p.
func ByKey2[K comparable, L, R, U any](c *Call, p *Placement[K], op ops.Operator[keyed.Pair[K, U]]) *lineage.Node {
	Keyable[K, L](c)
	Keyable[K, R](c)
	return byKey(c, p, op, writePairs[K, L], writePairs[K, R])
}

// Combine gives one state for each key, and combines before the shuffle too.
func Combine[K comparable, V, A any](c *Call, p *Placement[K], combiner ops.Func[keyed.Combiner[V, A]]) *lineage.Node {
	Keyable[K, V](c)
	Keyable[K, A](c)
	return byKey[K, A](c, p, ops.Combine[K, V, A]{Combiner: combiner}, func(p *Placement[K]) ops.Tail {
		w := ops.WriteCombined[K, V, A]{Combiner: combiner, Route: routePairs[K, A](p)}
		if p.custom != nil {
			w.Custom = routePairs[K, V](p)
		}
		return w
	})
}

// Aggregating is the combiner that starts from copies of zero.
func Aggregating[V, A any](c *Call, zero A, add func(A, V) A, merge func(A, A) A) ops.Aggregating[V, A] {
	encoded, err := ops.EncodeAll(nil, []A{zero})
	if err != nil {
		c.Fail("cannot copy the zero value: %w", err)
	}
	return ops.Aggregating[V, A]{Zero: encoded, Add: CapturePure(c, "combiner", add), Merge: CapturePure(c, "combiner", merge)}
}

// AssumePlaced gives its input a placement, and has the tasks check it.
func AssumePlaced[K comparable, V any](c *Call, p *Placement[K]) *lineage.Node {
	if Keyable[K, struct{}](c); c.err != nil {
		return c.Failed()
	}
	return c.node(lineage.Spec{
		Lay: func(_ context.Context, in []lineage.Layout) (lineage.Layout, error) {
			if in[0].Partitions != p.partitions {
				return lineage.Layout{}, c.site.Errorf("the RDD has %d partitions and the partitioner has %d; use PartitionBy to move the records",
					in[0].Partitions, p.partitions)
			}
			return lineage.Layout{Partitions: p.partitions, Placement: p}, nil
		},
		Build: buildOneToOne[keyed.Pair[K, V]](ops.Placed[K, V]{Route: routePairs[K, V](p)}),
	})
}

// Repartition deals records out evenly.
func Repartition[T any](c *Call, partitions int) *lineage.Node {
	c.Partitions(partitions)
	Encodable[T](c, "shuffle")
	return c.node(lineage.Spec{
		Lay: func(context.Context, []lineage.Layout) (lineage.Layout, error) {
			return lineage.Layout{Partitions: partitions, Shuffled: []bool{true}}, nil
		},
		Build: func(_ context.Context, n *lineage.Node) (*lineage.Body, error) {
			body := oneToOne[T](ops.Concat[T]{}, n.Parents())
			route := ops.RoundRobin[T]{From: n.Parents()[0].Layout().Partitions, To: partitions}
			body.Deps[0].Shuffle = c.planner.shuffle(n, ops.Write[T]{Route: route})
			return body, nil
		},
	})
}

// Join joins two inputs, both placed by p.
func Join[K comparable, L, R, U any](c *Call, p *Placement[K], op ops.Join[K, L, R, U]) *lineage.Node {
	return ByKey2[K, L, R, U](c, p, op)
}
