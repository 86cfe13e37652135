package plan

import (
	"context"
	"runtime"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/route"
	"github.com/iskra-go/iskra/internal/compute/tail"
	"github.com/iskra-go/iskra/internal/compute/typed"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// shuffle makes a dependency of n on a shuffle of parent, whose files go when no lineage or job holds it any more.
func (p *Planner) shuffle(n, parent *lineage.Node, t *record.Type, writer pipeline.Tail) lineage.Dep {
	s := &lineage.Shuffle{ID: ident.Shuffle(p.lastShuffle.Add(1)), Reducers: n.Layout().Partitions, Site: n.Site, Type: t, Writer: writer}
	runtime.AddCleanup(s, p.driver.ReleaseShuffle, s.ID)
	return lineage.Dep{Parent: parent, Shuffle: s}
}

// writer gives the end of a map stage that places records of type input by p, and the type that it writes.
type writer func(p *placement, input *record.Type) (*record.Type, pipeline.Tail)

func writePairs(p *placement, pairs *record.Type) (*record.Type, pipeline.Tail) {
	keys := key(pairs).Type
	return pairs, tail.WritePairs{Key: keys, Route: p.route(keys)}
}

// byKey brings equal keys together for an operator, and shuffles only the inputs that are not so placed already.
// Nil for wanted leaves the placement to [Planner.choose].
func (c *Call) byKey(wanted *placement, op pipeline.Operator, write writer) lineage.Spec {
	c.keyable(key(c.inputs[0].Type).Type)
	for i := range c.inputs {
		c.encodableInput(i, "shuffle")
	}
	return lineage.Spec{
		Lay: func(_ context.Context, in []lineage.Layout) (lineage.Layout, error) {
			p := wanted
			if p == nil {
				p = c.planner.choose(in)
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
				t, writer := write(layout.Placement.(*placement), parent.Type)
				body.Deps[i] = c.planner.shuffle(n, parent, t, writer)
			}
			return body, nil
		},
	}
}

// PartitionBy moves each pair to where a partitioner places its key.
func PartitionBy(r RDD, p Partitioner, loop typed.Loop) RDD {
	c := On(r)
	return c.define(nil, func(pairs *record.Type) lineage.Spec {
		return c.byKey(c.placedBy(p, key(pairs).Type, loop), ops.Concat{}, writePairs)
	})
}

// AssumePartitioned gives r a placement, and has the tasks check it.
func AssumePartitioned(r RDD, partitioner Partitioner, loop typed.Loop) RDD {
	c := On(r)
	return c.define(nil, func(pairs *record.Type) lineage.Spec {
		keys := key(pairs).Type
		p := c.placedBy(partitioner, keys, loop)
		c.keyable(keys)
		if c.err != nil {
			return lineage.Spec{}
		}
		lay := func(_ context.Context, in []lineage.Layout) (lineage.Layout, error) {
			if in[0].Partitions != p.partitions {
				return lineage.Layout{}, c.site.Errorf("the RDD has %d partitions and the partitioner has %d; use PartitionBy to move the records",
					in[0].Partitions, p.partitions)
			}
			return lineage.Layout{Partitions: p.partitions, Placement: p}, nil
		}
		return lineage.Spec{Lay: lay, Build: buildOneToOne(ops.Placed{Route: p.route(keys)})}
	})
}

// Repartition deals records out evenly.
func Repartition(r RDD, partitions int) RDD {
	c := On(r)
	return c.define(nil, func(*record.Type) lineage.Spec { return c.repartition(partitions) })
}

func (c *Call) repartition(partitions int) lineage.Spec {
	c.partitions(partitions)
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
			writer := tail.Write{Route: route.RoundRobin{From: parent.Layout().Partitions, To: partitions}}
			return &lineage.Body{Op: ops.Concat{}, Deps: []lineage.Dep{c.planner.shuffle(n, parent, n.Type, writer)}}, nil
		},
	}
}
