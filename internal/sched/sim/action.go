package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/stage"
)

// action is what a user's program does: one job, or a series of them over parts of an RDD.
type action struct {
	rdd     *RDD
	mapOnly *Shuffle
	parts   [][]int // of the jobs still to submit
	request sched.JobSubmitted
	results map[int]value

	// derives is the RDD whose kept value the results become, with this basis.
	derives  *RDD
	basis    *stage.Basis
	renewals int

	// Partition 0 of its result stage always does this, if anything.
	kills, fails bool
	cancelled    bool
	then         func()
}

type job struct {
	*action
	partitions []int
	plan       *stage.Stage
}

var (
	errUser      = errors.New("user code failed")
	errCancelled = errors.New("cancelled")
)

// planActions makes a chain of actions, some of which overlap, with faults among them.
func (w *world) planActions() {
	actions := make([]*action, 1+w.rand.IntN(6))
	for i := range actions {
		actions[i] = w.makeAction()
	}
	w.unfinished = len(actions)
	pace := 4 * (w.conditions.taskTime + 2*w.conditions.latency)
	var begin func(i int)
	begin = func(i int) {
		a := actions[i]
		for range (w.conditions.faults + w.rand.IntN(len(actions))) / len(actions) {
			w.after(w.upTo(pick(w, pace, 4*pace)), w.fault)
		}
		if w.chance(0.1) {
			w.after(w.upTo(2*pace), func() { w.cancel(a) })
		}
		if w.chance(0.3) {
			w.after(w.upTo(4*pace), func() { w.unpersist(pick(w, w.rdds...)) })
		}
		switch next := func() { begin(i + 1) }; {
		case i == len(actions)-1:
		case w.chance(0.4):
			w.after(w.upTo(pace), next)
		default:
			a.then = func() { w.after(pick(w, 0, pace, 15*time.Second), next) }
		}
		w.prepare(a)
	}
	w.after(pick(w, 0, time.Second, time.Second), func() { begin(0) })
}

func (w *world) makeAction() *action {
	a := &action{rdd: pick(w, w.rdds[len(w.rdds)/3:]...), results: map[int]value{}, kills: w.chance(0.03), fails: w.chance(0.03)}
	a.request = sched.JobSubmitted{Pool: pick(w, "", "a", "b"), Revocable: w.chance(0.75), Watched: w.chance(0.3)}
	a.request.Streamed = !a.request.Revocable && w.chance(0.5)
	all := w.rand.Perm(a.rdd.Partitions)
	switch {
	case len(a.rdd.Shuffles) > 0 && w.chance(0.1):
		a.mapOnly = a.rdd.Shuffles[0]
		a.parts = [][]int{nil}
	// Here offsets depend on all partitions, and not just on the earlier ones that a series has read.
	case len(all) > 1 && !slices.ContainsFunc(a.rdd.upstream(), (*RDD).hasOffsets) && w.chance(0.25):
		a.request.Series = &stage.Series{}
		a.parts = slices.Collect(slices.Chunk(all, (len(all)+2)/3))
	case w.chance(0.2):
		a.parts = [][]int{all[:len(all)/2]}
	default:
		a.parts = [][]int{all}
	}
	return a
}

func (w *world) submit(a *action) {
	ev := a.request
	ev.Job = w.nextJob
	ev.Partitions = a.parts[0]
	a.parts = a.parts[1:]
	w.nextJob++
	if a.derives != nil {
		a.basis = a.derives.NewBasis()
		ev.Keeps = a.basis
	}
	if a.mapOnly != nil {
		ev.Stage = a.mapOnly.Plan()
	} else {
		ev.Stage = a.rdd.Plan()
	}
	w.jobs[ev.Job] = &job{a, ev.Partitions, ev.Stage}
	w.tell(ev)
}

func (w *world) cancel(a *action) {
	for id := range w.nextJob {
		if j := w.jobs[id]; j != nil && j.action == a {
			a.cancelled = true
			w.tell(sched.JobCancelled{Job: id, Err: errCancelled})
		}
	}
}

func (w *world) unpersist(r *RDD) {
	if r.Persisted {
		r.Persisted = false
		w.tell(sched.RDDReleased{RDD: r.ID})
	}
}

func (w *world) release(r *RDD) {
	w.unpersist(r)
	for _, s := range r.Shuffles {
		w.tell(sched.ShuffleReleased{Shuffle: s.ID})
	}
}

func (w *world) deliver(id ident.Job, index int, v value) {
	j := w.jobs[id]
	if j == nil {
		w.violate("a result for job %d, which has ended", id)
	}
	p := j.partitions[index]
	if _, again := j.results[p]; again && !j.request.Revocable {
		w.violate("wrong answer: job %d got partition %d twice", id, p)
	}
	j.results[p] = v
	if j.request.Streamed {
		w.after(w.upTo(10*w.conditions.taskTime), func() { w.tell(sched.ResultsTaken{Job: id, Bytes: resultBytes}) })
	}
	if !j.request.Revocable {
		w.checkResults(id, j) // these have left the engine, so they must agree even if the job fails
	}
}

func (w *world) jobEnded(ev sched.JobEnded) {
	j := w.jobs[ev.Job]
	if j == nil {
		w.violate("job %d ended twice", ev.Job)
	}
	delete(w.jobs, ev.Job)
	if w.renew(j, ev.Err) {
		return
	}
	if ev.Err != nil {
		w.tally["jobs failed: "+w.explain(j, ev.Err)]++
	} else {
		w.tally["jobs right"]++
		w.checkComplete(ev.Job, j)
		w.checkResults(ev.Job, j)
		if len(j.parts) > 0 {
			w.after(w.upTo(w.conditions.taskTime), func() { w.prepare(j.action) })
			return
		}
	}
	w.endAction(j.action, ev.Err == nil)
}

func (w *world) endAction(a *action, succeeded bool) {
	w.unfinished--
	if a.derives != nil {
		w.derived(a, succeeded)
	}
	if a.then != nil {
		a.then()
	}
}

func (w *world) checkComplete(id ident.Job, j *job) {
	for _, p := range j.partitions {
		if _, ok := j.results[p]; !ok {
			w.violate("wrong answer: job %d lacks partition %d", id, p)
		}
	}
	if s := j.mapOnly; s != nil && s.Parent.Partitions > 0 && !complete(w.tracker[s.ID]) {
		w.violate("wrong answer: job %d left shuffle %d incomplete", id, s.ID)
	}
}

func (w *world) checkResults(id ident.Job, j *job) {
	var all []value
	memo := serial{}
	deterministic := j.rdd.deterministic()
	for p := range j.rdd.Partitions {
		v, ok := j.results[p]
		if ok && deterministic && v.hash != memo.compute(j.rdd, p).hash {
			w.violate("wrong answer: partition %d of job %d differs from a serial run", p, id)
		}
		all = append(all, v)
	}
	if p, mixed := (value{}).with(all...).mixed(); mixed {
		w.violate("wrong answer: job %d mixes two versions of %+v", id, p)
	}
}

// explain names the cause of a job's failure, and checks that this world has that cause.
func (w *world) explain(j *job, err error) string {
	random := !j.rdd.deterministic()
	if _, outdated := errors.AsType[*stage.OutdatedError](err); outdated && random {
		return "kept value is outdated"
	}
	for _, cause := range []struct {
		err      error
		name     string
		possible bool
	}{
		{errCancelled, "cancelled", j.cancelled},
		{sched.ErrUnschedulable, "excluded everywhere", w.cfg.Exclusion.Enabled && w.userErrors > 0},
		{errUser, "user error", j.fails || w.conditions.flaky > 0},
		// Only an executor that died for another reason under a task that ran alone can fail a job whose tasks kill nothing.
		{sched.ErrCrashed, "executor crashes", j.kills || w.accidents > 0},
		{sched.ErrFetchFailed, "fetch failures", w.unreadable >= w.cfg.MaxStageAttempts},
		{stage.ErrRolledBack, "results already handed over", random && (!j.request.Revocable || j.request.Series != nil)},
		{sched.ErrUnstable, "random and never cached", random},
		{errDiskFull, "every disk full", w.everyDiskWasFull()},
		{sched.ErrNoExecutors, "no executors", w.exhausted},
	} {
		if errors.Is(err, cause.err) && cause.possible {
			return cause.name
		}
	}
	w.violate("a job failed for no good cause: %v", err)
	return ""
}
