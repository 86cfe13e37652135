package taskset

import (
	"slices"
	"time"

	"github.com/iskra-go/iskra/internal/sched"
)

type speculation struct {
	times  []time.Duration // of the tasks that have finished
	sorted int             // how many there were when the median was taken
	median time.Duration
	copies []int // tasks with one slow attempt, which wait for a second
}

func (sp *speculation) note(cfg sched.Speculation, d time.Duration) {
	if cfg.Enabled {
		sp.times = append(sp.times, d)
	}
}

func (sp *speculation) withdraw(index int) {
	if i := slices.Index(sp.copies, index); i >= 0 {
		sp.copies = slices.Delete(sp.copies, i, i+1)
	}
}

// threshold is the age at which a task of the set is slow.
func (set *Set) threshold() time.Duration {
	cfg, sp := set.s.cfg.Speculation, &set.slow
	n := len(sp.times)
	if n == 0 || n < int(cfg.Quantile*float64(n+set.wanted)) {
		return sched.Never
	}
	if n > sp.sorted+sp.sorted/16 {
		slices.Sort(sp.times)
		sp.sorted, sp.median = n, sp.times[n/2]
	}
	return max(time.Duration(cfg.Multiplier*float64(sp.median)), cfg.MinRunTime)
}

func (s *Scheduler) findSlow() {
	s.timers.speculate = sched.Never
	if s.busy > 0 {
		s.timers.speculate = s.after(max(s.cfg.Speculation.Interval, time.Millisecond))
	}
	for _, e := range s.ordered {
		for a := e.first; a != nil; a = a.next {
			set := a.set
			if a.stopped || a.killed || !set.resumed || set.tasks[a.index].live[1] != nil || set.isSuspect(a.index) {
				continue
			}
			if s.now-a.Ending.Launched > set.threshold() && !slices.Contains(set.slow.copies, a.index) {
				set.slow.copies = append(set.slow.copies, a.index)
				set.queues.refused[tierCopy] = 0
				set.recount()
			}
		}
	}
}

// copyFor finds a slow task to copy on e. The host may be what is slow, so a copy goes to
// another; where there is only one, as in a local cluster, another executor must do.
func (set *Set) copyFor(e *executor) (int, bool) {
	for _, index := range set.slow.copies {
		original := set.tasks[index].live[0].on
		apart := original.host.name != e.host.name || len(set.s.hosts) == 1 && original != e
		if apart && !set.exclusions.covers(index, e) && !set.fullDisks.suspects(e) {
			return index, true
		}
	}
	return 0, false
}
