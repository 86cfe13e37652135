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
	return !j.streaming(large).LoneLeft && (n.Layout().Shuffled[large] || combinerAt(n, large) != nil)
}

// combinerAt gives the gathering that has put an input of a join in place, if that is unbuilt and the join may
// filter its shuffle. It treats each key by itself, and the user's functions in it have no effects to miss.
func combinerAt(n *lineage.Node, input int) *gathering {
	parent := n.Parents()[input]
	g, ok := parent.Intent().(*gathering)
	if !ok || n.Layout().Shuffled[input] || !exclusive(parent) || !parent.Layout().Shuffled[0] {
		return nil
	}
	switch g.op.(type) {
	case ops.Combine, ops.Group:
		return g
	}
	return nil
}

// large makes the dependency on the large input, with a filter if it can have one.
func (j *joining) large(ctx context.Context, n *lineage.Node, small *smallSide) (lineage.Dep, error) {
	large := 1 - small.Input
	if j.sifted == nil && small.sizes != nil {
		if err := j.sift(ctx, n, small); err != nil {
			return lineage.Dep{}, err
		}
	}
	s := j.sifted
	if s == nil {
		return j.input(ctx, n, large)
	}
	if err := j.p.runMaps(ctx, n, s.flows, s.shuffle); err != nil {
		return lineage.Dep{}, err
	}
	flow := s.flows.of(s.filter)
	choice.Keep(n.Choices, choice.Filtered(flow))
	if _, known := streamed(n); !known && flow.Dropped > 0 {
		order := choice.Order{Expected: -1}
		order.Bytes[small.Input], order.Bytes[large] = small.Bytes, flow.Bytes
		choice.Keep(n.Choices, order)
	}
	return s.input, nil
}

// sift sets j.sifted, if a filter is chosen.
func (j *joining) sift(ctx context.Context, n *lineage.Node, small *smallSide) error {
	large := 1 - small.Input
	// The shuffle is the join's own, or that of a copy of the combiner before it.
	g, owner, input := j.gathering, n, large
	if !n.Layout().Shuffled[large] {
		g, owner, input = combinerAt(n, large), n.Parents()[large], 0
	}
	if g == nil || j.streaming(large).LoneLeft {
		return nil
	}
	filter := choice.Keep(n.Choices, j.p.limits().Filter(small.Side, n.Layout().Partitions))
	if filter.Words == 0 {
		return nil
	}
	a, err := j.p.arrange(ctx, owner.Parents()[input], view{sees: sequence})
	if err != nil {
		return err
	}
	source, err := j.p.fewerTasks(ctx, a.node)
	if err != nil {
		return err
	}
	source, err = j.fromSmall(ctx, n, source, small, kept{
		what: "filter of keys", read: ops.FilterPart{Words: filter.Words}, readType: record.TypeOf[uint64](),
		op: func(ref broadcast.Ref) pipeline.Operator { return ops.Sift{Filter: ref} }, opType: source.Type,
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
