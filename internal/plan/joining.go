package plan

import (
	"context"
	"sync/atomic"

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
	// probed says that an action has had the broadcast. That leaves nothing behind, so the next one builds the join.
	// Otherwise a loop with an action in each round would compute all the earlier rounds again.
	probed atomic.Bool
	// sifted is kept if its maps fail, so that the next action runs only those that are missing.
	sifted *sifted
}

// A smallSide is the shuffle of the input that was run first.
type smallSide struct {
	dep lineage.Dep
	choice.Side
	measured bool // until then, Side has only the input's number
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
		body.Deps[small.Other()], err = j.largeInput(ctx, n, small)
	}
	if err != nil {
		return nil, err
	}
	body.Op = &ops.Join{Join: j.join, Streams: streams(n)}
	return body, nil
}

// streams says whose order a join's results have.
func streams(n *lineage.Node) ops.Streams {
	if order, ok := choice.Find[choice.Order](n.Choices); ok {
		return order.Streams
	}
	return ops.Streams{BySize: shufflesBoth(n)}
}

// shufflesBoth goes by the layout, whatever has been chosen since.
func shufflesBoth(n *lineage.Node) bool { return n.Layout().Shuffled[0] && n.Layout().Shuffled[1] }

// smaller gives the input to run first, if that may spare work on the other.
func (j *joining) smaller(n *lineage.Node) (input int, ok bool) {
	place := placementOf(n)
	if !j.p.conf.Adaptive || place.custom != nil || j.join.LoneLeft && j.join.LoneRight {
		return 0, false
	}
	input, ok = j.p.limits().Smaller([2]choice.Guess{guess(j.source(n, 0)), guess(j.source(n, 1))})
	// An input that is in place is shuffled all the same, so that its size is known and it is computed only once.
	movable := n.Layout().Shuffled[input] || !place.given && !j.inputs[input].Kept()
	return input, ok && movable
}

// source gives the RDD that would have to be shuffled for an input.
func (j *joining) source(n *lineage.Node, input int) *lineage.Node {
	if g := j.combinerAt(n, input); g != nil {
		return g.inputs[0]
	}
	return j.inputs[input]
}

func guess(source *lineage.Node) choice.Guess {
	size := source.Layout().Size
	least := min(size.Records, size.Source)
	return choice.Guess{Records: size.Records, Least: least, Bytes: least * float64(max(source.Type.Size(), 8)), Rough: size.Rough}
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
		a, err := j.p.arrange(ctx, j.inputs[input], view{sees: seesSequence})
		if err != nil {
			return err
		}
		parent, err := j.p.fewerTasks(ctx, a.node)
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

// only is a branch with nothing to start early.
func only(work func(context.Context) error) lineage.Branch {
	return func(ctx context.Context) (func(context.Context) error, error) { return nil, work(ctx) }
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
