package alloc

import (
	"slices"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
)

// Replacer retires the executors that have abandoned a task.
//
// A goroutine cannot be stopped from outside, so a task that ignores its cancellation keeps its
// memory and its share of the processors until its process ends. Its slot is free again, though,
// so there is no hurry, and no other job need pay. An executor with no task and no data is removed
// at once. The others take turns: each gets a replacement, and is drained once there is a peer to take
// its work and its data. Until then it works on, since a cluster may have no room for a replacement.
//
// They take turns because a cancelled job often leaves a task on every executor. Draining them
// together would leave one to do all the work and to hold all the data.
//
// An abandoned task may also hold a lock that the others on its executor wait for. Nothing tells such a wait
// from a long task, so an executor loses its place in the queue once any task has run there for too long.
type Replacer struct {
	timeout time.Duration
	fleet   ReplacerFleet
	out     *sched.Actions

	abandoned []abandonment
	waiting   []ident.Executor // not yet draining, in order of arrival
	turn      ident.Executor   // from the request for its replacement until it has gone
}

// An abandonment says when an executor first abandoned a task.
type abandonment struct {
	id    ident.Executor
	since sched.Time
}

// ReplacerFleet tells of single executors. It is consulted only while one is to be replaced.
type ReplacerFleet interface {
	Fleet
	// Status says whether an executor takes new tasks, and whether it has any.
	Status(ident.Executor) (working, busy bool)
	// RunningSince says when the oldest task that is running on an executor was launched.
	RunningSince(ident.Executor) (at sched.Time, running bool)
	// HasPeer says whether any other executor takes new tasks.
	HasPeer(ident.Executor) bool
}

// NewReplacer makes a Replacer that appends what it decides to out.
func NewReplacer(timeout time.Duration, fleet ReplacerFleet, out *sched.Actions) *Replacer {
	return &Replacer{timeout: timeout, fleet: fleet, out: out}
}

// Add notes that an executor has abandoned a task.
func (r *Replacer) Add(id ident.Executor, now sched.Time) {
	if !slices.ContainsFunc(r.abandoned, func(t abandonment) bool { return t.id == id }) {
		r.abandoned = append(r.abandoned, abandonment{id, now})
		r.waiting = append(r.waiting, id)
	}
}

// Forget notes that an executor has gone.
func (r *Replacer) Forget(id ident.Executor) {
	r.abandoned = slices.DeleteFunc(r.abandoned, func(t abandonment) bool { return t.id == id })
	if r.turn == id {
		r.turn = ""
	}
}

// Deadline is when the next executor will be overdue, or [sched.Never].
func (r *Replacer) Deadline() sched.Time {
	next := sched.Never
	for _, t := range r.abandoned {
		next = min(next, r.due(t))
	}
	return next
}

func (r *Replacer) due(t abandonment) sched.Time {
	launched, running := r.fleet.RunningSince(t.id)
	if !running {
		return sched.Never
	}
	from := max(t.since, launched)
	return from + min(r.timeout, sched.Never-from)
}

// Overdue returns the executors on which a task has run for too long beside an abandoned one. The caller drains them.
func (r *Replacer) Overdue(now sched.Time) (ids []ident.Executor) {
	r.abandoned = slices.DeleteFunc(r.abandoned, func(t abandonment) bool {
		if now < r.due(t) {
			return false
		}
		ids = append(ids, t.id)
		r.out.Add(sched.EvictExecutor{Executor: t.id})
		return true
	})
	return ids
}

// Disposable returns the executors that can go at no cost. The caller removes them.
func (r *Replacer) Disposable() (ids []ident.Executor) {
	r.waiting = slices.DeleteFunc(r.waiting, func(id ident.Executor) bool {
		working, busy := r.fleet.Status(id)
		if !working {
			return true // it is leaving anyway
		}
		outputs, blocks := r.fleet.Holds(id)
		if busy || outputs || blocks {
			return false
		}
		ids = append(ids, id)
		return true
	})
	return ids
}

// Step follows Disposable. It returns the executor that the caller is to drain, if there is one.
func (r *Replacer) Step() (id ident.Executor, drain bool) {
	if len(r.waiting) == 0 {
		return "", false
	}
	if r.turn == "" {
		r.turn = r.waiting[0]
		r.out.Add(sched.RequestReplacement{Executor: r.turn})
	}
	if r.turn != r.waiting[0] || !r.fleet.HasPeer(r.turn) {
		return "", false
	}
	r.waiting = r.waiting[1:]
	r.out.Add(sched.DrainExecutor{Executor: r.turn})
	return r.turn, true
}
