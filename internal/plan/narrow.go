package plan

import (
	"context"

	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// effect is what an operator does to the placing of keys.
type effect bool

// An operator that leaves each key as it is keeps the input's partitioner.
const (
	keepsKeys   effect = true
	changesKeys effect = false
)

func (e effect) lay(_ context.Context, in []lineage.Layout) (lineage.Layout, error) {
	if e == keepsKeys {
		return lineage.Layout{Partitions: in[0].Partitions, Placement: in[0].Placement}, nil
	}
	return lineage.Layout{Partitions: in[0].Partitions}, nil
}

// oneToOne is the body of an operator whose partitions read those with the same index.
func oneToOne(op pipeline.Operator, parents []*lineage.Node) *lineage.Body {
	body := &lineage.Body{Op: op, Deps: make([]lineage.Dep, len(parents))}
	for i, p := range parents {
		body.Deps[i].Parent = p
	}
	return body
}

func buildOneToOne(op pipeline.Operator) func(context.Context, *lineage.Node) (*lineage.Body, error) {
	return func(_ context.Context, n *lineage.Node) (*lineage.Body, error) { return oneToOne(op, n.Parents()), nil }
}

// narrow computes each partition from the same partition of one input.
func narrow(e effect, op pipeline.Operator) lineage.Spec {
	return lineage.Spec{Lay: e.lay, Build: buildOneToOne(op)}
}

// recordwise is narrow for an operator that treats each record alike, whatever partition it is in.
func (c *Call) recordwise(e effect, op pipeline.Operator) lineage.Spec {
	return lineage.Spec{Lay: e.lay, Build: func(_ context.Context, n *lineage.Node) (*lineage.Body, error) {
		body := oneToOne(op, n.Parents())
		body.Recordwise = !c.accumulates // accumulators count by partition
		body.Stateful = c.stateful
		return body, nil
	}}
}

// These are guesses at how many records an operation gives for each that it gets. See [lineage.Spec.Growth].
const (
	growthOfFilter  = 0.25
	growthOfGroups  = 0.25
	growthOfJoin    = 0.5
	growthOfFlatMap = 8
	// growthUnknown changes little, and still marks the guess as rough.
	growthUnknown = 0.75
)

func growing(growth float64, spec lineage.Spec) lineage.Spec {
	spec.Growth = growth
	return spec
}
