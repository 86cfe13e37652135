package plan

import (
	"context"
	"sync/atomic"

	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/plan/choice"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// A joining is the gathering of a join. If one input is probably much the smaller, it shuffles that first and looks
// at it (smallside.go). A consumer that does not see the partitions may then get a stand-in that broadcasts it (probe.go).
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
