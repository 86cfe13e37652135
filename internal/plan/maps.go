package plan

import (
	"context"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/compute/tail"
	"github.com/iskra-go/iskra/internal/plan/choice"
	"github.com/iskra-go/iskra/internal/plan/lineage"
	"github.com/iskra-go/iskra/internal/stage"
	"github.com/iskra-go/iskra/internal/store/mapout"
)

// runMaps runs the map stages of some of n's shuffles, ahead of the job that will read them. flows may be nil.
func (p *Planner) runMaps(ctx context.Context, n *lineage.Node, flows flows, shuffles ...lineage.Dep) error {
	if len(shuffles) == 0 {
		return nil
	}
	idle := p.standIn(n, n.Type, 1, &lineage.Body{Op: ops.Concat{}, Deps: shuffles, Whole: true})
	idle.Choices = new(choice.Book)
	_, err := p.gather(ctx, n.Site, idle, tail.Nothing{}, stage.Job{Updates: flows.add})
	return err
}

// runMapsOf is runMaps for all the shuffles that n's stage is sure to read.
func (p *Planner) runMapsOf(ctx context.Context, n *lineage.Node) error {
	var shuffles []lineage.Dep
	for _, a := range lineage.Stage(n) {
		if a.Storage().Cache == nil || a == n {
			shuffles = append(shuffles, shufflesOf(a.Body())...)
		}
	}
	return p.runMaps(ctx, n, nil, shuffles...)
}

func shufflesOf(body *lineage.Body) []lineage.Dep {
	return slices.DeleteFunc(slices.Clone(body.Deps), func(d lineage.Dep) bool { return d.Shuffle == nil })
}

// written is runMaps that gives what the maps wrote. Choices follow from that, so if an executor is lost
// before it is read, the maps run again. Should that keep happening, it is not ok, and the caller does without.
func (p *Planner) written(ctx context.Context, n *lineage.Node, shuffles ...lineage.Dep) (_ []mapout.Snapshot, ok bool, _ error) {
	outputs := make([]mapout.Snapshot, len(shuffles))
	for range p.conf.TaskMaxFailures {
		if err := p.runMaps(ctx, n, nil, shuffles...); err != nil {
			return nil, false, err
		}
		complete := true
		for i, d := range shuffles {
			outputs[i] = p.driver.Outputs(d.Shuffle.ID)
			complete = complete && outputs[i].Complete()
		}
		if complete {
			return outputs, true, nil
		}
	}
	return nil, false, nil
}

// flows holds what the partitions of some stand-ins have reported, each as of its last attempt.
type flows map[ident.Block]ops.Flow

// add is a [stage.Job.Updates].
func (f flows) add(_ int, updates []stage.Update) error {
	for _, u := range updates {
		if flow, ok := ops.ParseFlow(u); ok && f != nil {
			f[ident.Block{RDD: u.RDD, Partition: u.Partition}] = flow
		}
	}
	return nil
}

// of adds up the flows of one stand-in.
func (f flows) of(rdd ident.RDD) (total choice.Filtered, unfiltered mapout.Snapshot) {
	var statuses []*mapout.Status
	for block, flow := range f {
		if block.RDD != rdd {
			continue
		}
		total.Records += flow.Status.Records
		total.Dropped += flow.Dropped
		statuses = append(statuses, flow.Status)
	}
	return total, mapout.SnapshotOf(statuses)
}
