package taskset

import (
	"fmt"
	"maps"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
)

// stageBars records where a set's tasks have failed. It is nil until one has, with exclusion on.
type stageBars struct {
	cfg       sched.Exclusion
	tasks     map[int][]failure
	failed    map[ident.Executor]int // distinct tasks
	barredOn  map[string]int         // executors, by host
	stuck     sched.Time             // since when a task has been barred everywhere
	refreshed bool                   // an executor was replaced for that task
}

type failure struct {
	executor ident.Executor
	host     string
	err      error
}

func (set *Set) ensureBars() *stageBars {
	if set.bars == nil {
		set.bars = &stageBars{
			cfg: set.s.cfg.Exclusion, stuck: sched.Never,
			tasks: map[int][]failure{}, failed: map[ident.Executor]int{}, barredOn: map[string]int{},
		}
	}
	return set.bars
}

func (s *Scheduler) noteFailure(a *Attempt, err error) {
	if !s.cfg.Exclusion.Enabled {
		return
	}
	b := a.set.ensureBars()
	e := a.on
	if here, _ := b.count(a.index, e); here == 0 {
		b.failed[e.id]++
		if b.failed[e.id] == b.cfg.StageTasksPerExecutor {
			b.barredOn[e.host.name]++
		}
	}
	b.tasks[a.index] = append(b.tasks[a.index], failure{e.id, e.host.name, err})
	s.reviewBarsSoon() // even if this task has a twin still running, others may now have nowhere to go
}

// count gives the failures of a task on e, and on its host.
func (b *stageBars) count(index int, e *executor) (here, onHost int) {
	for _, f := range b.tasks[index] {
		if f.executor == e.id {
			here++
		}
		if f.host == e.host.name {
			onHost++
		}
	}
	return here, onHost
}

func (b *stageBars) coversAll(e *executor) bool {
	return b != nil && (b.failed[e.id] >= b.cfg.StageTasksPerExecutor || b.barredOn[e.host.name] >= b.cfg.StageExecutorsPerHost)
}

func (b *stageBars) covers(index int, e *executor) bool {
	if b == nil {
		return false
	}
	here, _ := b.count(index, e)
	return here >= b.cfg.TaskAttemptsPerExecutor || b.coversAll(e) || b.coversHost(index, e)
}

func (b *stageBars) coversHost(index int, e *executor) bool {
	_, onHost := b.count(index, e)
	return onHost >= b.cfg.TaskAttemptsPerHost || b.barredOn[e.host.name] >= b.cfg.StageExecutorsPerHost
}

// appBars keeps executors and hosts from all work for a time.
type appBars struct {
	failures  map[ident.Executor][]sched.Time // when each lapses
	executors map[ident.Executor]sched.Time
	hosts     map[string]sched.Time
}

func newAppBars() appBars {
	return appBars{map[ident.Executor][]sched.Time{}, map[ident.Executor]sched.Time{}, map[string]sched.Time{}}
}

func (b *appBars) covers(e *executor) bool {
	return b.executors[e.id] != 0 || b.hosts[e.host.name] != 0
}

func (b *appBars) forget(id ident.Executor) {
	delete(b.failures, id)
	delete(b.executors, id)
}

// promoteBars holds the failures of a set that has succeeded against the executors. Had it
// failed, the code would be the likelier cause, and one bad job could bar the whole cluster.
func (s *Scheduler) promoteBars(set *Set) {
	if set.bars == nil {
		return
	}
	cfg := s.cfg.Exclusion
	b := &s.bars
	until := s.after(s.cfg.Exclusion.Timeout)
	for _, e := range s.roster {
		n := set.bars.failed[e.id]
		if n == 0 || b.covers(e) {
			continue
		}
		recent := slices.DeleteFunc(b.failures[e.id], func(lapses sched.Time) bool { return lapses <= s.now })
		b.failures[e.id] = append(recent, slices.Repeat([]sched.Time{until}, n)...)
		if len(b.failures[e.id]) < cfg.AppTasksPerExecutor {
			continue
		}
		b.executors[e.id] = until
		s.out.Add(sched.Excluded{Executor: e.id, Until: until})
		neighbours := 0
		for _, x := range s.roster {
			if x.host.name == e.host.name && b.executors[x.id] != 0 {
				neighbours++
			}
		}
		if neighbours >= cfg.AppExecutorsPerHost {
			b.hosts[e.host.name] = until
			s.out.Add(sched.Excluded{Host: e.host.name, Until: until})
		}
	}
	set.bars = nil
	s.reviewBarsSoon()
}

func (s *Scheduler) reviewBarsSoon() {
	if s.cfg.Exclusion.Enabled {
		s.timers.bars = s.now
	}
}

// reviewBars lifts the bars that have lapsed, and looks for tasks that can run nowhere.
func (s *Scheduler) reviewBars(x *Expired) {
	s.timers.bars = sched.Never
	lapsed := func(until sched.Time) bool {
		if until > s.now {
			s.timers.bars = min(s.timers.bars, until)
		}
		return until <= s.now
	}
	maps.DeleteFunc(s.bars.executors, func(_ ident.Executor, until sched.Time) bool { return lapsed(until) })
	maps.DeleteFunc(s.bars.hosts, func(_ string, until sched.Time) bool { return lapsed(until) })
	for _, e := range s.roster {
		if barred := s.bars.covers(e); barred != e.barred {
			e.barred = barred
			s.reoffer(e)
		}
	}
	if s.slots > 0 {
		for set := range s.runnable() {
			s.reviewSet(set, x)
		}
	}
}

func (s *Scheduler) reviewSet(set *Set, x *Expired) {
	index, stuck := s.unschedulable(set)
	if !stuck {
		if set.bars != nil {
			set.bars.stuck, set.bars.refreshed = sched.Never, false
		}
		return
	}
	b := set.ensureBars()
	b.stuck = min(b.stuck, s.now)
	if until := later(b.stuck, b.cfg.UnschedulableTimeout); s.now < until && !s.cfg.Fixed {
		s.timers.bars = min(s.timers.bars, until)
		s.refresh(b, index, x)
		return
	}
	err := fmt.Errorf("%w; add executors, or turn exclusion off", sched.ErrUnschedulable)
	var last failure
	if fs := b.tasks[index]; len(fs) > 0 {
		last = fs[len(fs)-1]
		err = fmt.Errorf("%w; its last failure: %w", err, orUnknown(last.err))
	}
	x.Sets = append(x.Sets, Abort{set.Stage, set.taskError(index, last.executor, err)})
}

// refresh has one idle executor replaced, if its successor could run the task.
func (s *Scheduler) refresh(b *stageBars, index int, x *Expired) {
	for _, e := range s.roster {
		if !b.refreshed && e.first == nil && !e.draining && !b.coversHost(index, e) && s.bars.hosts[e.host.name] == 0 {
			b.refreshed = true
			x.Executors = append(x.Executors, Removal{Executor: e.id, Planned: true, Reason: "a task is excluded from every executor"})
		}
	}
}

// unschedulable finds a waiting task that no executor may run.
func (s *Scheduler) unschedulable(set *Set) (int, bool) {
	nowhere := func(index int) bool {
		return !slices.ContainsFunc(s.roster, func(e *executor) bool { return !e.draining && !e.barred && !set.bars.covers(index, e) })
	}
	if set.bars != nil {
		for _, index := range slices.Sorted(maps.Keys(set.bars.tasks)) {
			if set.tasks[index].waiting && nowhere(index) {
				return index, true
			}
		}
	}
	// Tasks that have not failed are all alike, and no task has the index -1.
	if set.waiting > 0 && nowhere(-1) {
		return slices.IndexFunc(set.tasks, func(t task) bool { return t.waiting }), true
	}
	return 0, false
}
