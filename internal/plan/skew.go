package plan

import (
	"context"
	"slices"

	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/compute/route"
	"github.com/iskra-go/iskra/internal/compute/tail"
	"github.com/iskra-go/iskra/internal/plan/choice"
	"github.com/iskra-go/iskra/internal/plan/lineage"
	"github.com/iskra-go/iskra/internal/store/mapout"
)

// divided is for a consumer that sees no more than the sequence of a built node. If that is a join of two
// shuffles and they prove skewed, it gives a stand-in in which the large partitions are divided. Otherwise it gives nil.
func (p *Planner) divided(ctx context.Context, n *lineage.Node, v view) (*lineage.Node, error) {
	body := n.Body()
	join, ok := body.Op.(*ops.Join)
	if !ok || n.Kept() || n.Layout().Partitions == 1 || len(shufflesOf(body)) < 2 {
		return nil, nil
	}
	if v.sees == seesMaps && !shufflesBoth(n) {
		return nil, nil
	}
	division, err := p.division(ctx, n, body, join, v.sees == seesMaps)
	if err != nil {
		return nil, err
	}
	pieces := division.Pieces
	if pieces == nil || len(pieces) > MaxPartitions {
		return nil, nil
	}
	divided := &lineage.Body{Op: ops.DividedJoin{Join: join, Pieces: pieces}, Deps: body.Deps, Reduces: make([]int, len(pieces))}
	for i, piece := range pieces {
		divided.Reduces[i] = piece.Reduce
	}
	if division.Blocks != nil {
		divided.Deps = append(slices.Clip(body.Deps), p.sliced(n, body.Deps[division.Blocks[0].Input], division))
	}
	return p.standIn(n, n.Type, len(pieces), divided), nil
}

// division finds or makes the choice of a join's pieces.
func (p *Planner) division(ctx context.Context, n *lineage.Node, body *lineage.Body, join *ops.Join, byMaps bool) (choice.Division, error) {
	if d, ok := choice.Find[choice.ByMaps](n.Choices); ok && byMaps {
		return d.Division, nil
	}
	if d, ok := choice.Find[choice.Division](n.Choices); ok && !byMaps {
		return d, nil
	}
	outputs, ok, err := p.written(ctx, n, body.Deps...)
	if !ok {
		return choice.Division{}, err
	}
	if byMaps {
		return choice.Keep(n.Choices, p.limits().DivideByMaps(join, [2]mapout.Snapshot(outputs))).Division, nil
	}
	return choice.Keep(n.Choices, p.limits().Divide(join, [2]mapout.Snapshot(outputs))), nil
}

// sliced makes the shuffle that cuts some blocks of an input into slices.
func (p *Planner) sliced(n *lineage.Node, input lineage.Dep, division choice.Division) lineage.Dep {
	blocks, reduces := slices.Clone(division.Blocks), make([]int, len(division.Blocks))
	for i := range blocks {
		blocks[i].Input, reduces[i] = 0, blocks[i].Reduce
	}
	t := input.Shuffle.Type
	reader := p.standIn(n, t, len(blocks), &lineage.Body{Op: ops.Pieces(blocks), Deps: []lineage.Dep{input}, Reduces: reduces})
	writer := tail.Write{Route: route.Slices{Starts: division.Starts, Records: division.Records}}
	return p.shuffle(reader, lineage.Shuffle{Reducers: division.Starts[len(blocks)], Site: n.Site, Type: t, Writer: writer})
}
