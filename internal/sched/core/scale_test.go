package core_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/sched/core"
	"github.com/iskra-go/iskra/internal/sched/sim"
	"github.com/iskra-go/iskra/internal/stage"
)

// rig is a faultless cluster that ends tasks in the order of their launch.
type rig struct {
	tb      testing.TB
	core    *core.Core
	runTime time.Duration
	batch   int // reports in one step

	jobs, ended int
	launches    int
	running     []ident.Task
	events      []sched.Event
	reports     []sched.TaskReport
}

func newRig(tb testing.TB, executors, slots int) *rig {
	r := &rig{tb: tb, core: core.New(sched.ConfigOf(conf.Default())), runTime: time.Second, batch: 1}
	for i := range executors {
		id := fmt.Sprint("e", i)
		r.step(sched.ExecutorAdded{Location: ident.Location{Executor: ident.Executor(id), Host: id}, Slots: slots})
	}
	return r
}

func (r *rig) step(events ...sched.Event) {
	for _, a := range r.core.Step(0, events...) {
		switch a := a.(type) {
		case *sched.Launch:
			r.launches++
			for _, t := range a.Tasks {
				r.running = append(r.running, t.ID)
			}
		case sched.JobEnded:
			r.ended++
			if a.Err != nil {
				r.tb.Fatal(a.Err)
			}
		}
	}
}

func (r *rig) submit(plan *stage.Stage) {
	partitions := make([]int, plan.Partitions())
	for i := range partitions {
		partitions[i] = i
	}
	r.step(sched.JobSubmitted{Job: ident.Job(r.jobs), Stage: plan, Partitions: partitions})
	r.jobs++
}

func (r *rig) run(plan *stage.Stage) {
	r.submit(plan)
	r.reports = make([]sched.TaskReport, r.batch)
	for len(r.running) > 0 {
		n := min(r.batch, len(r.running))
		r.events = r.events[:0]
		for i, id := range r.running[:n] {
			r.reports[i] = sched.TaskReport{Task: id, Outcome: stage.Succeeded, RunTime: r.runTime}
			r.events = append(r.events, &r.reports[i])
		}
		r.running = r.running[n:]
		r.step(r.events...)
	}
	if r.ended != r.jobs {
		r.tb.Fatal("no task runs, but a job has not ended")
	}
}

// chain is a stage of one source and n steps that each read the one before, parents times over.
func chain(n, parents int, span func(int) (int, int)) *stage.Stage {
	s := &stage.Stage{Steps: []stage.Step{{RDD: 1, Partitions: 2, Persisted: true}}}
	for i := range n {
		step := stage.Step{RDD: ident.RDD(i + 2), Partitions: 2}
		for range parents {
			step.Narrow = append(step.Narrow, stage.Narrow{Step: i, Span: span})
		}
		s.Steps = append(s.Steps, step)
	}
	return s
}

func TestDeepLineages(t *testing.T) {
	t.Run("100,000 maps keep their preference", func(t *testing.T) {
		r, plan := newRig(t, 4, 2), chain(100_000, 1, nil)
		r.run(plan)
		r.step(sched.BlockAdded{Block: ident.Block{RDD: 1}, Executor: "e3"})
		for _, a := range r.core.Step(0, sched.JobSubmitted{Job: 1, Stage: plan, Partitions: []int{0}}) {
			if l, ok := a.(*sched.Launch); ok && l.Executor == "e3" && l.Tasks[0].Locality == stage.ProcessLocal {
				return
			}
		}
		t.Error("the task did not go to the cached block")
	})
	t.Run("30 zips visit each RDD a few times", func(t *testing.T) {
		visits := 0
		newRig(t, 2, 1).run(chain(30, 2, func(p int) (int, int) {
			visits++
			if visits > 4*30*2 {
				t.Fatal("too many visits")
			}
			return p, p + 1
		}))
	})
	t.Run("shuffles in a row", func(t *testing.T) {
		n := 20_000
		if core.Invariants {
			n = 300 // each step walks every stage
		}
		s := &stage.Stage{Steps: []stage.Step{{RDD: 1, Partitions: 1}}}
		for i := range n {
			s.Shuffle, s.Reducers = ident.Shuffle(i+1), 1
			s = &stage.Stage{Steps: []stage.Step{{RDD: ident.RDD(i + 2), Partitions: 1, Shuffles: []*stage.Stage{s}}}}
		}
		r := newRig(t, 2, 1)
		r.run(s)
		if r.launches != n+1 {
			t.Errorf("%d launches, want %d", r.launches, n+1)
		}
	})
}

func TestReleasedStateIsForgotten(t *testing.T) {
	r := newRig(t, 2, 1)
	shared := &sim.RDD{ID: 1, Partitions: 2, Persisted: true}
	r.run(shared.Plan())
	baseline := r.core.Size()
	for i := range 1000 {
		shuffle := &sim.Shuffle{ID: ident.Shuffle(i + 1), Parent: shared, Reducers: 2}
		cached := &sim.RDD{ID: ident.RDD(i + 2), Partitions: 2, Persisted: true, Shuffles: []*sim.Shuffle{shuffle}}
		r.run(cached.Plan())
		block := sched.BlockAdded{Block: ident.Block{RDD: cached.ID}, Executor: "e0"}
		r.step(block, sched.ShuffleReleased{Shuffle: shuffle.ID}, sched.RDDReleased{RDD: cached.ID}, block)
	}
	if got := r.core.Size(); got != baseline {
		t.Errorf("%d records, want %d", got, baseline)
	}
}

// A plan keeps its RDDs from being cleaned, so not even a task that will not die may hold it.
func TestEndedJobLetsGoOfItsPlan(t *testing.T) {
	r := newRig(t, 2, 1)
	source := &sim.RDD{ID: 1, Partitions: 2, Persisted: true}
	plan := (&sim.RDD{ID: 2, Partitions: 2, Shuffles: []*sim.Shuffle{{ID: 1, Parent: source, Reducers: 2}}}).Plan()
	plans := []weak.Pointer[stage.Stage]{weak.Make(plan), weak.Make(plan.Steps[0].Shuffles[0])}
	r.submit(plan)
	r.step(&sched.TaskReport{Task: 1, Outcome: stage.Succeeded}, &sched.TaskReport{Task: 2, Outcome: stage.Succeeded})
	r.core.Step(0, sched.JobCancelled{})
	r.step()
	runtime.GC()
	for i, p := range plans {
		if p.Value() != nil {
			t.Errorf("plan %d is still held", i)
		}
	}
	runtime.KeepAlive(r)
}

func TestShortTasksGoInBatches(t *testing.T) {
	r := newRig(t, 2, 1)
	r.runTime = time.Microsecond
	r.run((&sim.RDD{ID: 1, Partitions: 5000}).Plan())
	if r.launches > 250 {
		t.Errorf("5000 short tasks took %d launches", r.launches)
	}
}

func benchmark(b *testing.B, r *rig, plan *stage.Stage) {
	b.ReportAllocs()
	for b.Loop() {
		r.run(plan)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*plan.Partitions()), "ns/task")
}

func BenchmarkShortTasks(b *testing.B) {
	r := newRig(b, 2, 1)
	r.runTime, r.batch = time.Microsecond, 32
	benchmark(b, r, (&sim.RDD{ID: 1, Partitions: 100_000}).Plan())
}

func BenchmarkSmallJobs(b *testing.B) {
	benchmark(b, newRig(b, 2, 1), (&sim.RDD{ID: 1, Partitions: 1}).Plan())
}

// BenchmarkEvent takes one step for each task, which ends it and launches the next.
func BenchmarkEvent(b *testing.B) {
	// Preferring only ten hosts leaves the others idle and on offer, which must cost nothing.
	for _, preferred := range []string{"none", "all", "ten"} {
		for _, executors := range []int{20, 200, 2000} {
			b.Run(fmt.Sprintf("prefer=%s/executors=%d", preferred, executors), func(b *testing.B) {
				rdd := &sim.RDD{ID: 1, Partitions: 100_000}
				if hosts := map[string]int{"all": executors, "ten": 10}[preferred]; hosts > 0 {
					for p := range rdd.Partitions {
						rdd.Hosts = append(rdd.Hosts, []string{fmt.Sprint("e", p%hosts)})
					}
				}
				benchmark(b, newRig(b, executors, 4), rdd.Plan())
			})
		}
	}
}
