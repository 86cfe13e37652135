package dag

import (
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/stage"
)

// Some actions, such as Take, run several jobs, and must see the same data in all of them. A
// rollback cannot reach the results of a job that has ended. So each job leaves in its
// [stage.Series] what it was built on, and a later one fails if any of that has changed.

// recordSeries notes what a finished job was built on, for the later jobs of its series.
func (g *Graph) recordSeries(j *job) {
	series := j.Series
	goal := j.goal()
	if series == nil {
		return
	}
	if series.Shuffles == nil {
		series.Shuffles, series.Blocks = map[ident.Shuffle]int{}, map[ident.Block]ident.Digest{}
	}
	read := goal.parents
	if goal.shuffle != nil {
		read = []*stageState{goal}
	}
	for _, s := range read {
		series.Shuffles[s.plan.Shuffle] = s.shuffle.version
	}
	for i := range goal.output.items {
		for _, u := range goal.output.items[i].uses {
			series.Blocks[u.Block] = u.Digest
		}
	}
}

// checkSeries fails a job if the finished jobs of its series were built on data that has changed.
func (g *Graph) checkSeries(j *job) {
	series := j.Series
	if series == nil || series.Checked == g.rollbacks {
		return
	}
	var changed []string
	for id, version := range series.Shuffles {
		if d := g.shuffles[id]; d != nil && d.version != version {
			changed = append(changed, d.name())
		}
	}
	forgotten := false
	for b, digest := range series.Blocks {
		if d, it := g.block(b); it == nil {
			forgotten = true
		} else if !it.known || it.digest != digest {
			changed = append(changed, d.name())
		}
	}
	if forgotten { // so nothing says what that block was built on
		for source, version := range g.versionsSeen(j, nil) {
			if version > series.Checked {
				changed = append(changed, g.revisions[source].name)
			}
		}
	}
	if len(changed) == 0 {
		series.Checked = g.rollbacks
		return
	}
	g.fail(j, tooLate(j, slices.Min(changed)))
}

func tooLate(j *job, cause string) error {
	return j.Stage.Site.Errorf("%w: %s gave other records when it ran again, and results built on the first run have already been handed over; %s",
		stage.ErrRolledBack, cause, "make it deterministic, or checkpoint it")
}
