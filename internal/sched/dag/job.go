package dag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/stage"
)

type job struct {
	sched.JobSubmitted
	stages []*stageState // parents first, so the last is its goal
	// err is set from the moment that the job is known to fail, and it then takes no more results.
	err error
	// bytes is the size of its results so far, of which the caller has taken some.
	bytes, taken int64
	held         bool
}

func (j *job) goal() *stageState { return j.stages[len(j.stages)-1] }

var errJobEnded = errors.New("its jobs have ended")

// Submit starts a job.
func (g *Graph) Submit(ev sched.JobSubmitted) {
	if g.jobs[ev.Job] != nil {
		return
	}
	j := &job{JobSubmitted: ev}
	j.Pool = cmp.Or(j.Pool, stage.DefaultPool)
	if !g.tasks.HasPool(j.Pool) {
		g.fail(j, j.Stage.Site.Errorf("%w %q; declare it with WithPool", sched.ErrUnknownPool, j.Pool))
		j.Pool = stage.DefaultPool
	}
	g.jobs[j.Job] = j
	g.plan(j)

	infos := make([]sched.StageInfo, len(j.stages))
	for i, s := range j.stages {
		s.jobs = append(s.jobs, j)
		s.jobsChanged()
		infos[i] = sched.StageInfo{Stage: s.id, Plan: s.plan, Tasks: len(s.output.items)}
		for _, p := range s.parents {
			infos[i].Parents = append(infos[i].Parents, p.id)
		}
	}
	g.out.Add(sched.JobStarted{Job: j.Job, Stages: infos})
	goal := j.goal()
	goal.goalOf = append(goal.goalOf, j)
	g.unsettle(goal)

	g.checkSeries(j)
	g.checkBases(j)
}

// plan finds or makes the job's stages. A shuffle has one stage however many jobs need it.
func (g *Graph) plan(j *job) {
	type visit struct {
		plan    *stage.Stage
		parents []*stage.Stage
		next    int
	}
	seen := map[ident.Shuffle]bool{}
	var path []visit
	enter := func(plan *stage.Stage) {
		seen[plan.Shuffle] = true
		// A stage in use goes on with the plan that it has. That may have other parents,
		// if a checkpoint has since cut the lineage.
		if s := g.stageOf(plan.Shuffle); s != nil {
			plan = s.plan
		}
		path = append(path, visit{plan: plan, parents: parentsOf(plan)})
	}
	enter(j.Stage)
	for len(path) > 0 {
		v := &path[len(path)-1]
		if v.next < len(v.parents) {
			parent := v.parents[v.next]
			v.next++
			if !seen[parent.Shuffle] {
				enter(parent)
			}
			continue
		}
		s := g.stageOf(v.plan.Shuffle)
		if s == nil {
			s = g.newStage(v.plan, v.parents, j)
		}
		j.stages = append(j.stages, s)
		path = path[:len(path)-1]
	}
}

// parentsOf lists the map stages that a stage reads, each once.
func parentsOf(plan *stage.Stage) []*stage.Stage {
	var parents []*stage.Stage
	for i := range plan.Steps {
		parents = append(parents, plan.Steps[i].Shuffles...)
	}
	slices.SortFunc(parents, func(a, b *stage.Stage) int { return cmp.Compare(a.Shuffle, b.Shuffle) })
	return slices.CompactFunc(parents, func(a, b *stage.Stage) bool { return a.Shuffle == b.Shuffle })
}

func (g *Graph) stageOf(id ident.Shuffle) *stageState {
	if d := g.shuffles[id]; d != nil {
		return d.writer
	}
	return nil
}

// Cancel fails a job.
func (g *Graph) Cancel(id ident.Job, err error) {
	if j := g.jobs[id]; j != nil {
		g.fail(j, cmp.Or(err, errors.New("the job was cancelled")))
	}
}

// fail leaves the ending of the job to Settle, so that its callers need not expect stages to vanish.
func (g *Graph) fail(j *job, err error) {
	if j.err == nil {
		j.err = err
		g.failing = append(g.failing, j)
	}
}

func (g *Graph) endJob(j *job) {
	if j.err == nil {
		g.recordSeries(j)
		g.recordBasis(j)
	}
	delete(g.jobs, j.Job)
	goal := j.goal()
	goal.goalOf = remove(goal.goalOf, j)
	g.unsettle(goal)
	for _, s := range slices.Backward(j.stages) {
		g.tellProgress(s)
		s.jobs = remove(s.jobs, j)
		if len(s.jobs) > 0 {
			s.jobsChanged()
		} else {
			g.removeStage(s, cmp.Or(j.err, errJobEnded))
		}
	}
	g.out.Add(sched.JobEnded{Job: j.Job, Err: j.err})
}

// remove deletes the first x from list, in place.
func remove[T comparable](list []T, x T) []T {
	if i := slices.Index(list, x); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

func describe(s *stageState) string { return fmt.Sprintf("stage %d (%v)", s.id, s.plan.Site) }
