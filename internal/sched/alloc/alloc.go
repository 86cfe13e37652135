// Package alloc decides how many executors an application should have, and when to
// replace one.
//
// The target doubles its step for as long as tasks wait, and falls as soon as the work
// does. Unlike Spark's, the manager keeps no count of tasks of its own that late or
// repeated events could skew: it is shown the scheduler's load at every step.
// It never releases an executor while a task waits, or one whose data would be lost.
package alloc

import (
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
)

// Load is the state of the application.
type Load struct {
	// Waiting and Running count tasks.
	Waiting, Running int
	// Executors counts those that take tasks, and Slots is the size of the last to register.
	Executors, Slots int
}

// Fleet tells of single executors. It is consulted only when a timer is due.
type Fleet interface {
	// Idle lists the executors with nothing to do, and since when.
	Idle() iter.Seq2[ident.Executor, sched.Time]
	// Holds says whether map outputs, and whether cached blocks, would go with an executor.
	Holds(ident.Executor) (outputs, blocks bool)
}

// Manager is the state machine. It appends what it decides to the list given to [New].
type Manager struct {
	cfg   sched.Allocation
	fleet Fleet
	out   *sched.Actions

	target, step     int
	raiseAt, sweepAt sched.Time
	worked           bool
}

// sweepEvery is how often an idle executor that must be kept is looked at again.
const sweepEvery = time.Second

// New makes a manager whose target is the initial number of executors.
func New(cfg sched.Allocation, fleet Fleet, out *sched.Actions) *Manager {
	if cfg.Max == 0 {
		cfg.Max = math.MaxInt
	}
	return &Manager{cfg: cfg, fleet: fleet, out: out, target: cfg.Initial, step: 1, raiseAt: sched.Never, sweepAt: sched.Never}
}

// Deadline is when to step again if the load stays the same.
func (m *Manager) Deadline() sched.Time { return min(m.raiseAt, m.sweepAt) }

// Step adjusts the target, and returns the executors to release. It has already
// lowered the target for them, so that the provider does not replace them.
func (m *Manager) Step(now sched.Time, l Load) (release []sched.RemoveExecutor) {
	if !m.cfg.Enabled {
		return nil
	}
	if l.Executors > 0 && m.sweepAt == sched.Never {
		m.sweepAt = now
	}
	if now >= m.sweepAt {
		release = m.sweep(now, l)
	}
	alive := l.Executors - len(release)

	slots := m.cfg.Slots
	if slots == 0 {
		slots = max(l.Slots, 1)
	}
	need := min((l.Waiting+l.Running+slots-1)/slots, m.cfg.Max)
	target := max(m.target, alive)
	// Until some work has been seen, the initial executors are given the time to arrive.
	m.worked = m.worked || need > 0 || len(release) > 0
	if m.worked {
		target = min(target, need)
	}
	target = max(target, alive, m.cfg.Min)

	if l.Waiting == 0 || target >= need {
		m.raiseAt = sched.Never
		m.step = 1
	} else {
		if m.raiseAt == sched.Never {
			m.raiseAt = now + m.cfg.Backlog
		}
		// With no executor at all, the backlog cannot clear by itself.
		if now >= m.raiseAt || target == 0 {
			target = min(target+m.step, need)
			m.raiseAt = now + m.cfg.SustainedBacklog
			m.step = 2 * m.step
		}
	}
	if target != m.target {
		m.target = target
		m.out.Add(sched.SetTarget{Executors: target})
	}
	return release
}

func (m *Manager) sweep(now sched.Time, l Load) (release []sched.RemoveExecutor) {
	m.sweepAt = sched.Never
	if l.Executors > 0 {
		m.sweepAt = now + sweepEvery
	}
	// Tasks that wait beside an idle executor are held back by locality, and will soon want it.
	if l.Waiting > 0 {
		return nil
	}
	for id, since := range m.fleet.Idle() {
		timeout := m.cfg.Idle
		outputs, blocks := m.fleet.Holds(id)
		if blocks {
			timeout = m.cfg.CachedIdle
		}
		switch idle := now - since; {
		case outputs || blocks && timeout == 0 || l.Executors-len(release) <= m.cfg.Min:
		case idle >= timeout:
			release = append(release, sched.RemoveExecutor{Executor: id, Idle: true, Reason: fmt.Sprintf("it was idle for %v", timeout)})
		case timeout-idle < sweepEvery:
			m.sweepAt = min(m.sweepAt, now+max(timeout-idle, sweepEvery/10))
		}
	}
	return release
}
