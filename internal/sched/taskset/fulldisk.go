package taskset

import (
	"slices"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
)

// fullDisks keeps a set's tasks away from the executors that had no room for their files.
//
// Such an executor fails fastest, so it is always the free one. Its failures say nothing against a
// task, and are not charged to it. Instead they are counted for the executor, and the set backs off from
// it for a pause that doubles with each failure in a row. The set fails when every executor has reached the limit.
//
// The record belongs to a set and not to the application. So stages that need no disk go on using
// the executor, one stage's outsize files hold up no other, and the next job finds room at once if there is any.
type fullDisks struct {
	on map[ident.Executor]fullDisk
	// wake is when the first pause ends. It is zero while there is none.
	wake sched.Time
}

type fullDisk struct {
	failures int
	until    sched.Time
	// last is the latest task at the time of the failure. Those up to it were under way already,
	// so their failures are no news.
	last ident.Task
}

const (
	maxFullDiskFailures = 3
	// maxElasticFailures gives dynamic allocation the time to add executors, which may have room.
	maxElasticFailures = 5
	fullDiskPause      = 500 * time.Millisecond
	maxFullDiskPause   = 30 * time.Second
)

// noteFullDisk records an attempt that ended on a full disk, and reports whether the set must give up.
func (set *Set) noteFullDisk(a *Attempt, cause error) (giveUp bool) {
	s, f := set.s, &set.fullDisks
	set.tasks[a.index].displaced = true
	d := f.on[a.on.id]
	if a.Ending.ID <= d.last {
		return false
	}
	pause := min(fullDiskPause<<min(d.failures, 10), maxFullDiskPause)
	d = fullDisk{failures: d.failures + 1, until: s.after(pause), last: s.last}
	if f.on == nil {
		f.on = map[ident.Executor]fullDisk{}
	}
	f.on[a.on.id] = d
	f.wakeBy(d.until)

	limit := maxFullDiskFailures
	if s.cfg.Allocation.Enabled {
		limit = maxElasticFailures
	}
	mayHaveRoom := func(e *executor) bool {
		return !e.draining && !e.excluded && !set.exclusions.covers(a.index, e) && f.on[e.id].failures < limit
	}
	// While the last executor drains no other may have room, but its replacement may.
	if d.failures >= limit && !a.on.draining && !slices.ContainsFunc(s.ordered, mayHaveRoom) {
		return true
	}
	s.out.Add(sched.BackedOff{Executor: a.on.id, Stage: set.Stage, Until: d.until, Err: orUnknown(cause)})
	return false
}

// noteRoom forgets an executor's failures, since a task has succeeded there.
func (set *Set) noteRoom(e *executor) {
	if set.fullDisks.suspects(e) {
		delete(set.fullDisks.on, e.id)
		set.queues.refused = [tiers]int{}
	}
}

// expireFullDisks has the set look again at the offers of executors whose pause has ended.
func (set *Set) expireFullDisks() {
	f, now := &set.fullDisks, set.s.now
	if f.wake == 0 || now < f.wake {
		return
	}
	f.wake = 0
	set.queues.refused = [tiers]int{}
	for _, d := range f.on {
		if d.until > now {
			f.wakeBy(d.until)
		}
	}
}

func (f *fullDisks) wakeBy(t sched.Time) {
	if f.wake == 0 || t < f.wake {
		f.wake = t
	}
}

// suspects says whether the last news of e was a full disk.
func (f *fullDisks) suspects(e *executor) bool { return f.on[e.id].failures > 0 }

// backsOff says whether the set is leaving e alone for now.
func (set *Set) backsOff(e *executor) bool { return set.s.now < set.fullDisks.on[e.id].until }
