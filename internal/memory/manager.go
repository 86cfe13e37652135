// Package memory keeps one budget for an executor's work and cache, and paces the collector.
//
// Work always wins: a task that takes memory pushes cached blocks out, and the cache gets only
// what work leaves. Tasks keep to their [Task.Share], which depends on the settings alone, so
// that a rerun spills at the same records as the first run did. Nothing here waits for a task.
//
// The package counts bytes and allocates none for its callers.
package memory

import (
	"sync"
	"sync/atomic"
)

// minShare keeps a task moving when there are far too many slots for the memory.
const minShare = 256 << 10

// Manager is the budget of one executor.
type Manager struct {
	budget int64
	share  int64
	evict  func(bytes int64)
	stop   func()

	work, cache, pinned atomic.Int64
}

// New sets aside a fraction of the memory of an executor that runs slots tasks at once; the rest
// is room for garbage. Until Close, the whole also counts toward the collector's limit.
func New(total int64, fraction float64, slots int) *Manager {
	// An eighth of the fraction goes to fetch buffers and cached shuffle indexes.
	budget := int64(float64(total)*fraction) / 8 * 7
	return &Manager{
		budget: budget,
		// The last quarter is for the blocks that the tasks are reading, which cannot be evicted.
		share: max(budget/4*3/int64(max(slots, 1)), minShare),
		evict: func(int64) {},
		stop:  sync.OnceFunc(pace(total)),
	}
}

// Close gives the collector its settings back, unless another Manager is open.
func (m *Manager) Close() { m.stop() }

// Budget is what work and cache may hold together.
func (m *Manager) Budget() int64 { return m.budget }

// Usage is what they hold now. Cache includes pinned bytes.
func (m *Manager) Usage() (work, cache int64) {
	return m.work.Load(), m.cache.Load() + m.pinned.Load()
}

// OnPressure names the function that frees cache. It is called with no lock held, by whichever
// goroutine needs the room. Set it before any task runs.
func (m *Manager) OnPressure(evict func(bytes int64)) { m.evict = evict }

// excess is how far the budget is overdrawn. Pinned bytes count up to half of it: beyond that,
// giving up the whole cache for them would not save the process.
func (m *Manager) excess() int64 {
	return m.work.Load() + m.cache.Load() + min(m.pinned.Load(), m.budget/2) - m.budget
}

func (m *Manager) relieve() {
	if over := m.excess(); over > 0 && m.cache.Load() > 0 {
		m.evict(over)
	}
}

// ReserveCache takes n bytes for the cache. If they are not free it takes none, and returns
// how many are lacking.
func (m *Manager) ReserveCache(n int64) (lacking int64) {
	m.cache.Add(n)
	if over := m.excess(); over > 0 {
		m.cache.Add(-n)
		return over
	}
	return 0
}

// ReleaseCache gives back what ReserveCache took.
func (m *Manager) ReleaseCache(n int64) { m.cache.Add(-n) }

// Pin counts n bytes that belong to no task and cannot be evicted, such as a broadcast value.
func (m *Manager) Pin(n int64) {
	m.pinned.Add(n)
	m.relieve()
}

// Unpin undoes Pin.
func (m *Manager) Unpin(n int64) { m.pinned.Add(-n) }

// Task opens the account of one task.
func (m *Manager) Task() *Task { return &Task{m: m} }

// Task is the working memory of one task. It belongs to the task's goroutine.
type Task struct {
	m          *Manager
	held, peak int64
}

// Share is what the task can count on, whatever else runs. It never changes.
func (t *Task) Share() int64 { return t.m.share }

// Reserve takes n bytes, unless that would exceed the task's share.
func (t *Task) Reserve(n int64) bool {
	if t.held+n > t.m.share {
		return false
	}
	t.Force(n)
	return true
}

// Force takes n bytes, and evicts cached blocks if the budget has no room for them.
func (t *Task) Force(n int64) {
	t.held += n
	t.peak = max(t.peak, t.held)
	t.m.work.Add(n)
	t.m.relieve()
}

// Release gives back n bytes, or all that the task holds if that is less.
func (t *Task) Release(n int64) {
	if n = min(n, t.held); n != 0 {
		t.held -= n
		t.m.work.Add(-n)
	}
}

// Held is what the task holds now.
func (t *Task) Held() int64 { return t.held }

// Peak is the most that it has held.
func (t *Task) Peak() int64 { return t.peak }

// Close gives everything back.
func (t *Task) Close() { t.Release(t.held) }
