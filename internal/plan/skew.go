package plan

import (
	"context"
	"slices"

	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/tail"
	"github.com/iskra-go/iskra/internal/plan/lineage"
	"github.com/iskra-go/iskra/internal/stage"
	"github.com/iskra-go/iskra/internal/store/mapout"
)

const (
	// A partition of a join is divided if it is so many times the median one, and has so many bytes.
	skewFactor = 3
	skewBytes  = 4 << 20
)

// Balanced builds r, and gives a stand-in for it if its partitions are uneven. See [Planner.balanced].
func Balanced(ctx context.Context, r RDD) (RDD, error) {
	n, err := On(r).balanced(ctx)
	return newRDD(AppOf(r), n), err
}

func (c *Call) balanced(ctx context.Context) (*lineage.Node, error) {
	n, err := c.ready(ctx)
	if err != nil {
		return nil, err
	}
	return c.planner.balanced(ctx, n)
}

// balanced is for a consumer of n that does not care how n is partitioned. If n comes from a join by
// steps that see one record at a time, it runs the join's map stages, and looks at what they wrote.
// If that is skewed, it returns a copy of those steps in which large partitions are divided.
//
// n itself stays as it is, so nothing that can observe partitions ever sees a divided one.
func (p *Planner) balanced(ctx context.Context, n *lineage.Node) (*lineage.Node, error) {
	join, steps := n, []*lineage.Node(nil)
	body := join.Body()
	for ; body.Recordwise && join.Storage().Cache == nil; body = join.Body() {
		join, steps = body.Deps[0].Parent, append(steps, join)
	}
	op, ok := body.Op.(ops.Divisible)
	if !ok || join.Storage().Cache != nil || join.Layout().Partitions == 1 || body.Deps[0].Shuffle == nil || body.Deps[1].Shuffle == nil {
		return n, nil
	}
	outputs, err := p.mapOutputs(ctx, join, body)
	if err != nil {
		return nil, err
	}
	sizes := [2][]int64{outputs[0].ReduceSizes(), outputs[1].ReduceSizes()}
	pieces := divide(sizes, op.Divides, func(input, reduce int) []int64 { return outputs[input].BlockSizes(reduce) })
	if len(pieces) <= join.Layout().Partitions || len(pieces) > MaxPartitions {
		return n, nil
	}

	divided := &lineage.Body{Op: ops.Divided{Op: op, Pieces: pieces}, Deps: body.Deps, Reduces: make([]int, len(pieces))}
	for i, piece := range pieces {
		divided.Reduces[i] = piece.Reduce
	}
	last := join.StandIn(p.nextRDD(), len(pieces), divided)
	for _, step := range slices.Backward(steps) {
		body := step.Body()
		if !body.Recordwise { // another action has checkpointed it meanwhile
			return n, nil
		}
		last = step.StandIn(p.nextRDD(), len(pieces), &lineage.Body{Op: body.Op, Deps: []lineage.Dep{{Parent: last}}})
	}
	return last, nil
}

// mapOutputs runs a join's map stages. The order of the results follows from their sizes, so if an executor
// is lost before those are read, it runs them again. Should that keep happening, it does without.
func (p *Planner) mapOutputs(ctx context.Context, join *lineage.Node, body *lineage.Body) ([2]mapout.Snapshot, error) {
	for range p.conf.TaskMaxFailures {
		if _, err := p.gather(ctx, join.Site, join, tail.Nothing{}, stage.Job{Partitions: []int{0}}); err != nil {
			return [2]mapout.Snapshot{}, err
		}
		left, right := p.driver.Outputs(body.Deps[0].Shuffle.ID), p.driver.Outputs(body.Deps[1].Shuffle.ID)
		if left.Complete() && right.Complete() {
			return [2]mapout.Snapshot{left, right}, nil
		}
	}
	return [2]mapout.Snapshot{}, nil
}

// divide cuts a join's partitions into pieces of about the median's size, given the sizes of each
// input's partitions. A piece is a range of maps, since only a map's whole block is sure to hold
// the same records when the map runs again.
func divide(sizes [2][]int64, divides func(input int) bool, blockSizes func(input, reduce int) []int64) (pieces []pipeline.Piece) {
	if len(sizes[0]) != len(sizes[1]) || len(sizes[0]) == 0 {
		return nil // an input has no maps
	}
	totals := make([]int64, len(sizes[0]))
	for r := range totals {
		totals[r] = sizes[0][r] + sizes[1][r]
	}
	median := slices.Sorted(slices.Values(totals))[(len(totals)-1)/2]
	for r, total := range totals {
		large := 0
		if sizes[1][r] > sizes[0][r] {
			large = 1
		}
		if total < max(skewFactor*median, skewBytes) || !divides(large) {
			pieces = append(pieces, pipeline.Piece{Reduce: r})
			continue
		}
		// Every piece reads all of the other input, which must not become most of the work.
		target := max(median, sizes[1-large][r], skewBytes/4)
		piece, size := pipeline.Piece{Reduce: r, Input: large}, int64(0)
		for _, block := range blockSizes(large, r) {
			if size > 0 && size+block > target+target/4 {
				pieces = append(pieces, piece)
				piece.FirstMap, size = piece.EndMap, 0
			}
			piece.EndMap, size = piece.EndMap+1, size+block
		}
		pieces = append(pieces, piece)
	}
	return pieces
}
