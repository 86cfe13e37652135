package dag

import (
	"fmt"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/sched/taskset"
	"github.com/iskra-go/iskra/internal/stage"
)

// Report judges the report of a stopped task that ran at the given location, and ends it.
func (g *Graph) Report(a *taskset.Attempt, r *sched.TaskReport, at ident.Location) {
	end := &a.Ending
	end.Outcome, end.Report = r.Outcome, r
	s := g.stages[end.Stage]
	if g.stale(a) {
		// It may have read data that has since been rolled back, so nothing that it made counts.
		g.disown(r.Blocks)
	} else {
		sound := g.reconcile(s, a, r.Blocks)
		switch {
		case r.Outcome == stage.Succeeded && sound:
			g.accept(s, a, r, at)
		case r.Outcome == stage.FetchFailed && !g.stale(a):
			g.fetchFailed(s, a, r)
		}
	}
	g.end(a, r.Err)
}

func (g *Graph) stale(a *taskset.Attempt) bool {
	if g.flaws.AcceptStaleAttempts {
		s := g.stages[a.Ending.Stage]
		return s == nil || s.set == nil || s.output.has(a.Index())
	}
	return a.Stale()
}

// Lost ends a task whose executor has gone.
func (g *Graph) Lost(a *taskset.Attempt, cause error) {
	a.Ending.Outcome = stage.Lost
	g.end(a, cause)
}

// Stored has a large result pulled, unless it is too late or too large.
func (g *Graph) Stored(a *taskset.Attempt, bytes int64) {
	if !a.Stale() {
		if d := g.stages[a.Ending.Stage].output; d.kind != results || g.admit(d.job, &d.items[a.Index()], bytes) {
			g.out.Add(sched.PullResult{Executor: a.Ending.Executor, Task: a.Ending.ID})
			return
		}
	}
	a.Ending.Outcome = stage.Succeeded
	g.end(a, nil)
}

func (g *Graph) end(a *taskset.Attempt, cause error) {
	end := &a.Ending
	s := g.stages[end.Stage]
	if s != nil {
		end.Shuffle = s.plan.Shuffle
		end.Jobs = s.jobIDs
		end.Index = -1
		if s.output.kind == results {
			end.Index = a.Index()
			if result := &s.output.items[end.Index]; !result.known && s.output.job.Streamed {
				g.withdraw(s.output.job, result) // its pull has failed, if it was counted
			}
		}
		if !end.Accepted || s.output.complete() {
			g.unsettle(s)
		}
		if o := end.Outcome; !a.Stale() && o != stage.Succeeded && o != stage.Recalled {
			s.failed++
		}
		g.noteProgress(s)
	}
	if err := g.tasks.End(a, cause); err != nil {
		g.Abort(end.Stage, err)
	}
}

func (g *Graph) accept(s *stageState, a *taskset.Attempt, r *sched.TaskReport, at ident.Location) {
	d := s.output
	index := a.Index()
	it := &d.items[index]
	if d.kind == results {
		if !g.admit(d.job, it, r.Bytes) {
			return
		}
		d.held++
	} else {
		if it.known && it.digest != r.Digest && !g.flaws.IgnoreDigests {
			g.unsettle(s) // first, so that its attempt ends before its children's begin
			g.rollBack(d, index)
		}
		it.bytes = r.Bytes
		o := output{attempt: a.Ending.ID}
		if len(d.items) < maxGuidingPartitions && s.plan.Reducers < maxGuidingPartitions {
			o.sizes = r.Sizes
		}
		g.place(d, index, o, at)
	}
	d.learn(index, r.Digest, r.Blocks)
	a.Ending.Accepted = true
	s.set.Done(a)
	// Only ground never won before counts as progress, or rollbacks could undo it for ever.
	if d.held > s.strikes.best {
		s.strikes = strikes{best: d.held}
	}
}

// strikes counts the attempts of a stage that have ended in a fetch failure since it last made progress.
type strikes struct {
	count  int
	source ident.Executor // of the last
	best   int            // the most tasks that the stage has had done
}

func (g *Graph) fetchFailed(s *stageState, a *taskset.Attempt, r *sched.TaskReport) {
	f := r.Fetch
	at := slices.IndexFunc(s.parents, func(p *stageState) bool { return p.plan.Shuffle == f.Shuffle })
	if at < 0 {
		g.Abort(s.id, s.plan.Site.Errorf("%w: %s does not read shuffle %d: %w", sched.ErrFetchFailed, describe(s), f.Shuffle, r.Err))
		return
	}
	if a.Ending.StageAttempt != s.attempt {
		return // the new attempt will find out for itself
	}
	parent := s.parents[at]
	if !slices.Contains(s.required, parent) {
		s.required = append(s.required, parent)
	}
	d := parent.output
	o := d.output(f.Map, f.Attempt)
	if o != nil && o.placed > a.Epoch {
		o = nil // it has moved, and the task may have looked in the old place
	}
	if o == nil && (!d.complete() || d.changed > a.Epoch) {
		// This is no news, and costs the stage nothing.
		if !d.complete() {
			g.endAttempt(s, errInputLost)
		}
		return
	}

	err := fmt.Errorf("%w from map %d of %s", sched.ErrFetchFailed, f.Map, d.name())
	if r.Err != nil {
		err = fmt.Errorf("%w: %w", err, r.Err)
	}
	if s.active {
		s.strikes.count++
		s.strikes.source = ""
		if o != nil {
			s.strikes.source = o.store.Executor
		}
	}
	if o != nil {
		g.discard(s, d, f, o.store)
	}
	if s.strikes.count >= g.cfg.MaxStageAttempts {
		g.Abort(s.id, s.plan.Site.Errorf("%s failed %d times in a row; check the executors' disks and the network between them: %w",
			describe(s), s.strikes.count, err))
	}
	g.endAttempt(s, err)
}

// discard forgets an output that could not be fetched, and those likely to share its fate.
// A reducer stops at the first bad file, so a wiped disk found one file an attempt would
// spend the budget, and so would several hosts that have died unnoticed. Each strike in a row
// therefore casts the net wider: the file, then its executor, then all the stage's input.
func (g *Graph) discard(s *stageState, d *dataset, f sched.FetchFailure, source *store) {
	if !f.Unreachable && s.strikes.count <= 1 {
		g.forget(d, []int{f.Map})
		return
	}
	g.LoseOutputs(func(at ident.Location) bool {
		return at == source.Location || f.Unreachable && at.Service != "" && at.Service == source.Service
	})
	if s.strikes.count > 2 {
		for _, p := range s.parents {
			g.forgetWhere(p.output, func(*store) bool { return true })
		}
	}
}
