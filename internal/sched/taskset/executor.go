package taskset

import (
	"fmt"
	"iter"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
)

type executor struct {
	id    ident.Executor
	host  *host
	slots int

	first, last *Attempt // all that have not ended, in order of launch
	busy        int      // those of them that are running or queued
	offer       int      // its place in the offers, or notOffered

	draining  bool
	exclusive bool // runs a suspect, and so nothing else
	excluded  bool

	heard, idleSince sched.Time
	recallAt         sched.Time
	refill           bool // it is in Scheduler.refill

	batch *sched.Launch // open to more tasks until the round ends
}

type host struct {
	name, rack string
	executors  int // that are not draining
}

// AddExecutor offers the slots of a new executor.
func (s *Scheduler) AddExecutor(id ident.Executor, hostName, rack string, slots int) {
	h := s.hosts[hostName]
	if h == nil {
		h = &host{name: hostName, rack: rack}
		s.hosts[hostName] = h
	}
	h.executors++
	e := &executor{id: id, host: h, slots: max(slots, 1), offer: notOffered, heard: s.now, idleSince: s.now, recallAt: sched.Never}
	e.excluded = s.exclusions.covers(e)
	s.executors[id] = e
	s.ordered = append(s.ordered, e)
	s.slots += e.slots
	s.working++
	s.reoffer(e)
	s.reviewExclusionsSoon()
	if !s.cfg.Fixed {
		s.timers.silence = min(s.timers.silence, s.after(s.cfg.ExecutorTimeout))
	}
}

// Drain stops new tasks from going to an executor.
func (s *Scheduler) Drain(id ident.Executor) {
	e := s.executors[id]
	if e == nil || e.draining {
		return
	}
	s.retire(e)
	switch {
	case e.first == nil:
		s.out.Add(sched.ExecutorDrained{Executor: id})
	case e.busy > e.slots:
		s.out.Add(sched.Recall{Executor: id})
	}
}

// retire takes an executor's slots away, and frees the tasks that waited for them.
func (s *Scheduler) retire(e *executor) {
	e.draining = true
	s.slots -= e.slots
	s.working--
	s.reoffer(e)
	e.host.executors--
	if e.host.executors == 0 {
		delete(s.hosts, e.host.name)
	}
	for set := range s.runnable() {
		set.refileFrom(e)
	}
	s.reviewExclusionsSoon()
}

// RemoveExecutor forgets an executor and returns its attempts, which the caller must [Scheduler.End].
// Unless the removal was planned, those that were running are suspected of causing it.
func (s *Scheduler) RemoveExecutor(id ident.Executor, planned bool) []*Attempt {
	e := s.executors[id]
	if !e.draining {
		s.retire(e)
	}
	delete(s.executors, id)
	s.ordered = slices.DeleteFunc(s.ordered, func(x *executor) bool { return x == e })
	s.exclusions.forget(id)

	var lost []*Attempt
	alone := e.busy == 1
	for a := e.first; a != nil; a = a.next {
		a.suspected = !planned && !a.stopped
		a.alone = alone
		lost = append(lost, a)
	}
	for _, a := range lost {
		s.stop(a)
	}
	return lost
}

// Executors is the number of executors that are not draining.
func (s *Scheduler) Executors() int { return s.working }

// Status says whether an executor is there and not draining, and whether it has a task or a result to pull.
func (s *Scheduler) Status(id ident.Executor) (working, busy bool) {
	e := s.executors[id]
	if e == nil {
		return false, false
	}
	return !e.draining, e.first != nil
}

// RunningSince says when the oldest task that holds or awaits a slot on an executor was launched.
func (s *Scheduler) RunningSince(id ident.Executor) (at sched.Time, running bool) {
	for a := s.executors[id].first; a != nil; a = a.next {
		if !a.stopped {
			return a.Ending.Launched, true
		}
	}
	return 0, false
}

// HasPeer says whether any other executor is neither draining nor excluded.
func (s *Scheduler) HasPeer(id ident.Executor) bool {
	return slices.ContainsFunc(s.ordered, func(e *executor) bool { return e.id != id && !e.draining && !e.excluded })
}

// Idle lists the executors with no task and no result to pull, and since when.
func (s *Scheduler) Idle() iter.Seq2[ident.Executor, sched.Time] {
	return func(yield func(ident.Executor, sched.Time) bool) {
		for _, e := range s.ordered {
			if e.first == nil && !e.draining && !yield(e.id, e.idleSince) {
				return
			}
		}
	}
}

// Heard notes a sign of life.
func (s *Scheduler) Heard(id ident.Executor) {
	if e := s.executors[id]; e != nil {
		e.heard = s.now
	}
}

func (s *Scheduler) findSilent(x *Expired) {
	timeout := s.cfg.ExecutorTimeout
	s.timers.silence = sched.Never
	for _, e := range s.ordered {
		if expires := later(e.heard, timeout); s.now < expires {
			s.timers.silence = min(s.timers.silence, expires)
		} else {
			x.Executors = append(x.Executors, Removal{Executor: e.id, Reason: fmt.Sprintf("it was silent for %v (executor.timeout)", timeout)})
		}
	}
}

// available says whether e may be given anything, to run now or to queue.
func (s *Scheduler) available(e *executor) bool {
	return !e.draining && !e.excluded && !e.exclusive && e != s.reserved
}

// reoffer moves e to the back of the offers, or out of them. Tasks thus go round the
// executors in turn, which spreads them as Spark's shuffled offers do, but without chance.
func (s *Scheduler) reoffer(e *executor) {
	s.offers.withdraw(e)
	if e.busy < e.slots && s.available(e) {
		s.offers.add(e)
	}
}
