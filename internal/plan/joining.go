package plan

import (
	"context"

	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/tail"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/choice"
	"github.com/iskra-go/iskra/internal/plan/lineage"
	"github.com/iskra-go/iskra/internal/store/broadcast"
)

// A joining is the gathering of a join. If one input is probably much the smaller, it shuffles that first and looks
// at it. A consumer that does not see the partitions may then get a stand-in that broadcasts it (probe.go).
// Otherwise the join is built with a filter of its keys before the other input's shuffle (sift.go).
type joining struct {
	*gathering
	join keyed.Join

	turn  lineage.Turn // guards small
	small *smallSide
	// sifted is kept if its maps fail, so that the next action runs only those that are missing.
	sifted *sifted
}

// A smallSide is the shuffle of the input that was run first.
type smallSide struct {
	dep lineage.Dep
	choice.Side
	sizes []int64 // of its partitions; nil until its maps have run
}

// streaming gives the join with the large input as its left one.
func (j *joining) streaming(large int) keyed.Join { return (&ops.Join{Join: j.join}).Streaming(large) }

func (j *joining) build(ctx context.Context, n *lineage.Node) (*lineage.Body, error) {
	var small *smallSide
	var err error
	if input, ok := j.smaller(n); ok && j.siftable(n, 1-input) {
		small, err = j.runSmall(ctx, n, input)
	} else {
		small, err = j.smallSoFar(ctx)
	}
	if err != nil {
		return nil, err
	}

	var body *lineage.Body
	if small == nil {
		body, err = j.gathering.build(ctx, n)
	} else {
		body = &lineage.Body{Deps: make([]lineage.Dep, 2)}
		body.Deps[small.Input] = small.dep
		body.Deps[1-small.Input], err = j.large(ctx, n, small)
	}
	if err != nil {
		return nil, err
	}
	streams, _ := streamed(n)
	body.Op = &ops.Join{Join: j.join, Streams: streams}
	return body, nil
}

// streamed gives the input whose order a join's results have, or else [ops.BySize] and false.
func streamed(n *lineage.Node) (input int, known bool) {
	if shuffled := n.Layout().Shuffled; !shuffled[0] || !shuffled[1] {
		return 0, true
	}
	if order, ok := choice.Find[choice.Order](n.Choices); ok {
		return order.Streams(), true
	}
	return ops.BySize, false
}

// smaller gives the input to run first, if that may spare work on the other.
func (j *joining) smaller(n *lineage.Node) (input int, ok bool) {
	place := placementOf(n)
	if !j.p.conf.Adaptive || place.custom != nil || j.join.LoneLeft && j.join.LoneRight {
		return 0, false
	}
	input, ok = j.p.limits().Smaller([2]choice.Guess{guess(n, 0), guess(n, 1)})
	// An input that is in place is shuffled all the same, so that its size is known and it is computed only once.
	movable := n.Layout().Shuffled[input] || !place.given && !n.Parents()[input].Kept()
	return input, ok && movable
}

// guess is at what would have to be shuffled for an input.
func guess(n *lineage.Node, input int) choice.Guess {
	source := n.Parents()[input]
	if combinerAt(n, input) != nil {
		source = source.Parents()[0]
	}
	size := source.Layout().Size
	return choice.Guess{Records: size.Records, Bytes: size.Records * float64(max(source.Type.Size(), 8)), Rough: size.Rough}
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
	if j.small != nil && j.small.sizes != nil {
		return j.small, nil
	}
	large := n.Parents()[1-input]
	if combinerAt(n, 1-input) != nil {
		large = large.Parents()[0]
	}
	err := lineage.Fork(ctx,
		only(func(ctx context.Context) error { return j.measure(ctx, n, input) }),
		only(func(ctx context.Context) error { return j.p.prepare(ctx, large) }))
	return j.small, err
}

func (j *joining) measure(ctx context.Context, n *lineage.Node, input int) error {
	if j.small == nil {
		a, err := j.p.arrange(ctx, n.Parents()[input], view{sees: sequence})
		if err != nil {
			return err
		}
		parent, err := j.p.fewerTasks(ctx, a.node)
		if err != nil {
			return err
		}
		j.small = &smallSide{dep: j.shuffle(n, parent), Side: choice.Side{Input: input}}
	}
	outputs, err := j.p.written(ctx, n, j.small.dep)
	if outputs == nil {
		return err
	}
	measured := &smallSide{dep: j.small.dep, Side: j.small.Side, sizes: make([]int64, n.Layout().Partitions)}
	measured.Records = outputs[0].Records()
	for r, size := range outputs[0].ReduceSizes() {
		measured.sizes[r] = size
		measured.Bytes += size
	}
	j.small = measured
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

// only is a branch with nothing to start early.
func only(work func(context.Context) error) lineage.Branch {
	return func(ctx context.Context) (func(context.Context) error, error) { return nil, work(ctx) }
}

// fromSmall makes a stand-in that follows large, and whose operator holds a value that is made of the small side.
// If that is rolled back, the value is renewed and all that rests on it is dropped.
func (j *joining) fromSmall(ctx context.Context, n, large *lineage.Node, small *smallSide, k kept) (*lineage.Node, error) {
	reader := j.p.standIn(n, k.readType, len(small.sizes), &lineage.Body{Op: k.read, Deps: []lineage.Dep{small.dep}})
	reader.Choices = new(choice.Book)
	reader = j.p.inTasks(reader, j.p.limits().Group(small.sizes))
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

// kept describes a value that is made of a small side and broadcast: read gives its records, and op uses them.
type kept struct {
	what             string
	read             pipeline.Operator
	op               func(broadcast.Ref) pipeline.Operator
	readType, opType *record.Type
}
