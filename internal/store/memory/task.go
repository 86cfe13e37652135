package memory

import (
	"math"
	"sync"
)

// Task is the working memory of one task. It is safe for the goroutines that the task's functions start.
//
// A slot's share has two parts. A quarter, its floor, is never lent. The rest is common to all slots,
// and what a task holds above its floor is its claim on that.
//
// A loan cannot be called in: the borrower may be reading its table, or be in the user's code for hours.
// So nobody waits for one. A borrower's limit falls when another task starts, and it spills when it next
// asks for room. Until then the newcomer has what is unclaimed, and its floor at the least.
//
// Invariant: while tasks keep to their limits, they hold no more together than the shares of all slots.
type Task struct {
	m *Manager

	mu             sync.Mutex
	held, claim    int64
	peak, borrowed int64
	closed         bool
}

// floorOf is the part of a share that is never lent.
func floorOf(share int64) int64 { return share / 4 }

// Task opens the account of one task, whose slot is busy until Close.
func (m *Manager) Task() *Task {
	m.running.Add(1)
	return &Task{m: m}
}

// Share is the slot's part of the budget, from which buffers are sized. It does not depend on
// other tasks, and falls while much is pinned.
func (t *Task) Share() int64 { return t.m.share() }

// Limit is what the task may hold now. It is more than the share while slots are idle, and may be
// less while another task has yet to give back what it borrowed.
func (t *Task) Limit() int64 {
	m, share := t.m, t.m.share()
	if !m.lends {
		return share
	}
	floor := floorOf(share)
	common := (share - floor) * m.slots
	// Tasks that were abandoned run on without a slot.
	fair := common / min(max(m.running.Load(), 1), m.slots)

	t.mu.Lock()
	defer t.mu.Unlock()
	unclaimed := common - (m.claimed.Load() - t.claim)
	limit := floor + max(min(fair, unclaimed), 0)
	t.borrowed = max(t.borrowed, min(t.held, limit)-share)
	return limit
}

// Reserve takes n bytes, unless that would exceed the task's limit.
func (t *Task) Reserve(n int64) bool {
	if t.Held()+n > t.Limit() {
		return false
	}
	t.Force(n)
	return true
}

// Force takes n bytes, and evicts cached blocks if the budget has no room for them.
func (t *Task) Force(n int64) {
	t.add(n)
	t.m.Relieve()
}

// Release gives back n bytes, or all that the task holds if that is less.
func (t *Task) Release(n int64) { t.add(-n) }

func (t *Task) add(n int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n = max(n, -t.held)
	if n == 0 {
		return
	}
	t.held += n
	t.peak = max(t.peak, t.held)
	t.m.work.Add(n)

	claim := max(t.held-floorOf(t.m.share()), 0)
	t.m.claimed.Add(claim - t.claim)
	t.claim = claim
}

// Held is what the task holds now.
func (t *Task) Held() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.held
}

// Peak is the most that it has held.
func (t *Task) Peak() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.peak
}

// Borrowed is the most that it has held above its share and within its limit.
func (t *Task) Borrowed() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.borrowed
}

// Close gives everything back, and leaves the slot idle.
func (t *Task) Close() {
	t.Release(math.MaxInt64)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		t.closed = true
		t.m.running.Add(-1)
	}
}
