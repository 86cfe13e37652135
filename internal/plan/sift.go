package plan

import (
	"context"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/choice"
	"github.com/iskra-go/iskra/internal/plan/lineage"
	"github.com/iskra-go/iskra/internal/store/broadcast"
)

// sifted is the large input of a join, behind a filter of the small one's keys.
type sifted struct {
	input   lineage.Dep // of the join
	shuffle lineage.Dep // that the filter stands before
	filter  ident.RDD
	flows   flows
}

// siftable reports whether the records of an input that match nothing can be dropped before a shuffle.
func (j *joining) siftable(n *lineage.Node, large int) bool {
	return !j.join.Streaming(large).LoneLeft && (n.Layout().Shuffled[large] || j.combinerAt(n, large) != nil)
}

// combinerAt gives the gathering that has put an input of a join in place, if that is unbuilt and the join may
// filter its shuffle. It treats each key by itself, and the user's functions in it have no effects to miss.
func (j *joining) combinerAt(n *lineage.Node, input int) *gathering {
	parent := j.inputs[input]
	g, ok := parent.Intent().(*gathering)
	if !ok || n.Layout().Shuffled[input] || !j.p.exclusive(parent) || !parent.Layout().Shuffled[0] {
		return nil
	}
	switch g.op.(type) {
	case ops.Combine, ops.Group:
		return g
	}
	return nil
}

// largeInput makes the dependency on the large input, with a filter if it can have one.
func (j *joining) largeInput(ctx context.Context, n *lineage.Node, small *smallSide) (lineage.Dep, error) {
	if j.sifted == nil && small.measured {
		if err := j.sift(ctx, n, small); err != nil {
			return lineage.Dep{}, err
		}
	}
	s := j.sifted
	if s == nil {
		return j.input(ctx, n, small.Other())
	}
	if err := j.p.runMaps(ctx, n, s.flows, s.shuffle); err != nil {
		return lineage.Dep{}, err
	}
	filtered, unfiltered := s.flows.of(s.filter)
	choice.Keep(n.Choices, filtered)
	if shufflesBoth(n) {
		choice.Keep(n.Choices, choice.OrderOf(small.Side, unfiltered.ReduceSizes()))
	}
	return s.input, nil
}

// sift sets j.sifted, if a filter is chosen.
func (j *joining) sift(ctx context.Context, n *lineage.Node, small *smallSide) error {
	large := small.Other()
	// The shuffle is the join's own, or that of a copy of the combiner before it.
	g, owner, input := j.gathering, n, large
	if !n.Layout().Shuffled[large] {
		g, owner, input = j.combinerAt(n, large), j.inputs[large], 0
	}
	if g == nil || j.join.Streaming(large).LoneLeft {
		return nil
	}
	filter := choice.Keep(n.Choices, j.p.limits().Filter(small.Side, n.Layout().Partitions))
	if filter.Words == 0 {
		return nil
	}
	source, err := j.p.forShuffle(ctx, g.inputs[input])
	if err != nil {
		return err
	}
	source, err = j.fromSmall(ctx, n, source, small, smallValue{
		what: "filter of keys", read: ops.FilterPart{Words: filter.Words}, readType: record.TypeOf[uint64](),
		op: func(ref broadcast.Ref) pipeline.Operator { return ops.Sift{Filter: ref, Partitions: filter.Parts} }, opType: source.Type,
	})
	if err != nil {
		return err
	}
	dep := g.shuffle(owner, source)
	j.sifted = &sifted{input: dep, shuffle: dep, filter: source.ID, flows: flows{}}
	if owner != n {
		combiner := j.p.standIn(owner, owner.Type, owner.Layout().Partitions, &lineage.Body{Op: g.op, Deps: []lineage.Dep{dep}})
		j.sifted.input = lineage.Dep{Parent: combiner}
	}
	return nil
}
