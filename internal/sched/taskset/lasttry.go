package taskset

import (
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
)

// lastTries saves the last attempt of a task for another executor, if all its failures were on
// one. An executor with a broken disk fails fastest, so it is always the free one, and would spend
// the whole budget. Unlike exclusion this is always on, so it must not hold a job up: it lasts
// only lastTryWait beyond the stage's latest progress.
type lastTries struct {
	failedOn map[int]ident.Executor // by task; empty after failures on several
	until    sched.Time             // zero while no attempt is being saved
}

const lastTryWait = 3 * time.Second

func (set *Set) noteWhereFailed(index int, on ident.Executor) {
	l := &set.lastTries
	failures := int(set.tasks[index].failures)
	if l.failedOn == nil {
		l.failedOn = map[int]ident.Executor{}
	}
	if failures > 1 && l.failedOn[index] != on {
		on = ""
	}
	l.failedOn[index] = on
	if on != "" && failures == set.s.cfg.MaxTaskFailures-1 {
		l.until = set.s.after(lastTryWait)
	}
}

func (set *Set) prolongLastTries() {
	if set.lastTries.until != 0 {
		set.lastTries.until = set.s.after(lastTryWait)
	}
}

func (set *Set) expireLastTries() {
	if until := set.lastTries.until; until != 0 && set.s.now >= until {
		set.lastTries.until = 0
		set.queues.refused = [tiers]int{}
	}
}

// avoids says whether a waiting task may not run on e for now.
func (set *Set) avoids(index int, e *executor) bool {
	s, l := set.s, &set.lastTries
	saved := s.now < l.until && s.working > 1 &&
		int(set.tasks[index].failures) == s.cfg.MaxTaskFailures-1 && l.failedOn[index] == e.id
	return saved || set.backsOff(e) || set.exclusions.covers(index, e)
}
