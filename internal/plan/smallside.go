package plan

import (
	"context"

	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/tail"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/choice"
	"github.com/iskra-go/iskra/internal/plan/lineage"
	"github.com/iskra-go/iskra/internal/store/broadcast"
)

// A smallSide is the shuffle of the input that was run first.
type smallSide struct {
	dep lineage.Dep
	choice.Side
	measured bool // until then, Side has only the input's number
}

func (j *joining) smallSoFar(ctx context.Context) (*smallSide, error) {
	if err := j.turn.Take(ctx); err != nil {
		return nil, err
	}
	defer j.turn.Give()
	return j.small, nil
}

// runSmall runs the maps of an input, and meanwhile all that the other input will need in any case.
func (j *joining) runSmall(ctx context.Context, n *lineage.Node, input int) (*smallSide, error) {
	if err := j.turn.Take(ctx); err != nil {
		return nil, err
	}
	defer j.turn.Give()
	if j.small != nil && j.small.measured {
		return j.small, nil
	}
	if j.small != nil {
		input = j.small.Input
	}
	large := j.source(n, 1-input)
	err := lineage.Fork(ctx,
		only(func(ctx context.Context) error { return j.measure(ctx, n, input) }),
		only(func(ctx context.Context) error { return j.p.prepare(ctx, large) }))
	return j.small, err
}

func (j *joining) measure(ctx context.Context, n *lineage.Node, input int) error {
	if j.small == nil {
		parent, err := j.p.forShuffle(ctx, j.inputs[input])
		if err != nil {
			return err
		}
		j.small = &smallSide{dep: j.shuffle(n, parent), Side: choice.Side{Input: input}}
	}
	outputs, ok, err := j.p.written(ctx, n, j.small.dep)
	if !ok {
		return err
	}
	side := choice.Side{Input: input, Records: outputs[0].Records(), Sizes: make([]int64, n.Layout().Partitions)}
	for r, size := range outputs[0].ReduceSizes() {
		side.Sizes[r] = size
		side.Bytes += size
	}
	j.small = &smallSide{dep: j.small.dep, Side: side, measured: true}
	return nil
}

// prepare runs what the stage that computes n will need, but leaves the large inputs of its joins to be decided.
func (p *Planner) prepare(ctx context.Context, n *lineage.Node) error {
	frontier, _ := p.builder(ctx).Frontier(n)
	branches := make([]lineage.Branch, len(frontier))
	for i, a := range frontier {
		branches[i] = only(func(ctx context.Context) error {
			if j, ok := a.Intent().(*joining); ok && !a.Kept() {
				if input, ok := j.smaller(a); ok && j.spares(a, 1-input) {
					_, err := j.runSmall(ctx, a, input)
					return err
				}
			}
			if err := p.need(ctx, a); err != nil {
				return err
			}
			return p.runMapsOf(ctx, a)
		})
	}
	return lineage.Fork(ctx, branches...)
}

// spares reports whether the small input could spare a shuffle of the large one, or a part of it.
func (j *joining) spares(n *lineage.Node, large int) bool {
	return j.siftable(n, large) || j.probeable(n, large)
}

// fromSmall makes a stand-in that follows large, and whose operator holds a value that is made of the small side.
// If that is rolled back, the value is renewed and all that rests on it is dropped.
func (j *joining) fromSmall(ctx context.Context, n, large *lineage.Node, small *smallSide, k smallValue) (*lineage.Node, error) {
	reader := j.p.standIn(n, k.readType, len(small.Sizes), &lineage.Body{Op: k.read, Deps: []lineage.Dep{small.dep}})
	reader.Choices = new(choice.Book)
	reader = j.p.inTasks(reader, j.p.limits().Group(small.Sizes))
	d := derivation{site: n.Site, what: k.what, policy: renewed, from: func(*lineage.Node) *lineage.Node { return reader }, tail: tail.Collect{}}
	d.body = func(_ *lineage.Node, lists [][]byte) (*lineage.Body, error) {
		published, err := j.p.publish(lists)
		if err != nil {
			return nil, n.Site.Errorf("%w", err)
		}
		return &lineage.Body{Op: k.op(published.Ref), Deps: []lineage.Dep{{Parent: large}, small.dep}, Whole: true, Keep: published}, nil
	}
	body, err := j.p.derive(ctx, n, d)
	if err != nil {
		return nil, err
	}
	return j.p.standIn(n, k.opType, large.Layout().Partitions, body), nil
}

// A smallValue is made of a small side and broadcast: read gives its records, and op uses them.
type smallValue struct {
	what             string
	read             pipeline.Operator
	op               func(broadcast.Ref) pipeline.Operator
	readType, opType *record.Type
}
