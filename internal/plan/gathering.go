package plan

import (
	"context"

	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/tail"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// A gathering is a keyed operation that is not yet built. It brings equal keys together for an
// operator, and shuffles only the inputs that are not so placed already.
type gathering struct {
	p *Planner
	// inputs are the node's parents, which another action's checkpoint may take from the node at any time.
	inputs []*lineage.Node
	op     pipeline.Operator
	write  writer
}

// writer gives the end of a map stage that places the records of input by p, and the type that it writes.
type writer func(p *placement, input *lineage.Node) (*record.Type, pipeline.Tail)

func writePairs(p *placement, input *lineage.Node) (*record.Type, pipeline.Tail) {
	pairs := input.Type
	keys := key(pairs).Type
	return pairs, tail.WritePairs{Key: keys, Route: p.route(keys)}
}

// byKey defines a gathering's node. Nil for wanted leaves the placement to [Planner.choose].
func (c *Call) byKey(wanted *placement, g *gathering) lineage.Spec {
	c.keyable(key(c.inputs[0].Type).Type)
	for i := range c.inputs {
		c.encodableInput(i, "shuffle")
	}
	lay := func(_ context.Context, in []lineage.Layout) (lineage.Layout, error) {
		p := wanted
		if p == nil {
			p = c.planner.choose(in)
		}
		layout := lineage.Layout{Partitions: p.partitions, Placement: p, Shuffled: make([]bool, len(in))}
		for i := range in {
			layout.Shuffled[i] = !placedAs(in[i], p)
		}
		return layout, nil
	}
	return lineage.Spec{Lay: lay, Late: true, Build: g.build, Intent: g}
}

// gathering is that of an operator on pairs that are shuffled as they are.
func (c *Call) gathering(op pipeline.Operator) *gathering {
	return &gathering{p: c.planner, inputs: c.inputs, op: op, write: writePairs}
}

func (g *gathering) build(ctx context.Context, n *lineage.Node) (*lineage.Body, error) {
	body := oneToOne(g.op, g.inputs)
	// A sort's bounds are known once it is built, and the other input's shuffle goes by them.
	if custom := placementOf(n).custom; custom != nil && custom.value == nil {
		for i, shuffled := range n.Layout().Shuffled {
			if shuffled {
				continue
			}
			if err := g.p.need(ctx, body.Deps[i].Parent); err != nil {
				return nil, err
			}
		}
	}
	branches := make([]lineage.Branch, len(body.Deps))
	for i := range body.Deps {
		branches[i] = func(ctx context.Context) (early func(context.Context) error, err error) {
			body.Deps[i], err = g.input(ctx, n, i)
			return func(ctx context.Context) error { return g.p.runMapsBehind(ctx, n, body.Deps[i]) }, err
		}
	}
	return body, lineage.Fork(ctx, branches...)
}

// input makes one of n's dependencies.
func (g *gathering) input(ctx context.Context, n *lineage.Node, i int) (lineage.Dep, error) {
	parent, shuffled := g.inputs[i], n.Layout().Shuffled[i]
	// Only a combiner gains by shuffling a divided join's results. Any other would bring the hot key together again.
	if _, combines := g.op.(ops.Combine); !shuffled && !combines {
		return lineage.Dep{Parent: parent}, g.p.need(ctx, parent)
	}
	a, err := g.p.arrange(ctx, parent, view{sees: seesSequence})
	if err != nil {
		return lineage.Dep{}, err
	}
	return g.from(ctx, n, i, a.node)
}

// from makes a dependency on an arrangement of an input. A stand-in has no placement, so it is always shuffled.
func (g *gathering) from(ctx context.Context, n *lineage.Node, i int, arranged *lineage.Node) (lineage.Dep, error) {
	if !n.Layout().Shuffled[i] && arranged == g.inputs[i] {
		return lineage.Dep{Parent: arranged}, nil
	}
	arranged, err := g.p.fewerTasks(ctx, arranged)
	if err != nil {
		return lineage.Dep{}, err
	}
	return g.shuffle(n, arranged), nil
}

func (g *gathering) shuffle(n, parent *lineage.Node) lineage.Dep {
	p := placementOf(n)
	t, writer := g.write(p, parent)
	return g.p.shuffle(parent, lineage.Shuffle{Reducers: p.partitions, Given: p.given, Site: n.Site, Type: t, Writer: writer})
}

func placementOf(n *lineage.Node) *placement { return n.Layout().Placement.(*placement) }

// runMapsBehind runs the nearest map stages on the way to one of n's inputs.
func (p *Planner) runMapsBehind(ctx context.Context, n *lineage.Node, input lineage.Dep) error {
	if input.Shuffle != nil {
		return p.runMaps(ctx, n, nil, input)
	}
	return p.runMapsOf(ctx, input.Parent)
}

// A reducing is the gathering of a ReduceByKey. The order of a key's values is nothing to its
// function, and that of the keys can be restored from ranks, so a join before it may be broadcast.
type reducing struct {
	*gathering
	// attempt is kept if its maps fail, so that the next action runs only those that are missing.
	attempt *attempt
}

// An attempt is a shuffle whose stand-ins have to report before it can be used.
type attempt struct {
	arrangement
	dep   lineage.Dep
	flows flows
}

// mostRanks leaves room for the number of a map beside a rank.
const mostRanks = 1 << 62 / MaxPartitions

func (r *reducing) build(ctx context.Context, n *lineage.Node) (*lineage.Body, error) {
	for {
		if r.attempt == nil {
			a, err := r.p.arrange(ctx, r.inputs[0], view{sees: seesSequence, ranks: mostRanks})
			if err != nil {
				return nil, err
			}
			dep, err := r.from(ctx, n, 0, a.node)
			if err != nil {
				return nil, err
			}
			if a.ranks > 1 {
				writer := dep.Shuffle.Writer.(tail.WriteCombined)
				writer.Ranked = true
				dep.Shuffle.Writer = writer
			}
			r.attempt = &attempt{a, dep, flows{}}
		}
		a := r.attempt
		if len(a.bets) > 0 {
			if err := r.p.runMaps(ctx, n, a.flows, a.dep); err != nil {
				return nil, err
			}
		}
		if a.won(a.flows) {
			return &lineage.Body{Op: r.operator(a.arrangement), Deps: []lineage.Dep{a.dep}}, nil
		}
		r.attempt = nil
	}
}

func (r *reducing) operator(a arrangement) pipeline.Operator {
	if a.ranks == 1 {
		return r.op
	}
	return ops.RankedCombine{States: r.op.(ops.Combine).States, Runs: a.ranks * uint64(a.node.Layout().Partitions)}
}
