// Package memory keeps one budget for an executor's work and cache, and paces the collector.
//
// Go cannot refuse an allocation, and the kernel kills a process that takes too much. So a
// [Manager] is a ledger: callers declare what they hold, and it tells them when to spill or
// evict. It allocates nothing for them. The budget is only a part of executor.memory, since a
// collected heap needs room for garbage and nobody declares what the user's functions hold.
//
// Three kinds of bytes draw on the budget. The harder a kind is to give back, the earlier it comes:
//
//   - Pinned bytes, such as a broadcast's, can be neither spilled nor evicted. They make no garbage,
//     so they may exceed the budget, and callers refuse them only beyond the [Manager.Capacity].
//   - Work is the tables and sorters of tasks, which can spill. Each slot has an equal share of what
//     the pinned bytes leave, and may borrow from the slots that are idle. See [Task.Limit].
//   - The cache can be moved to disk or recomputed. It gets what is left, and is evicted for the other two.
//
// Invariant: the cache never grows while work, cache and pinned bytes together would exceed the
// budget, and whoever takes the sum over it calls [Manager.Relieve] to evict. The sum can stay over,
// by pinned bytes, by what [Task.Force] took and by blocks that are being read. A task that
// finds no room spills. Nothing here waits for a task, so no two can deadlock on memory.
package memory

import (
	"sync"
	"sync/atomic"
)

const (
	// minShare keeps a task moving when there are far too many slots for the memory.
	minShare = 256 << 10
	// baseline is about what a process takes before it does any work.
	baseline = 32 << 20
)

// Manager is the budget of one executor.
type Manager struct {
	total, budget int64
	slots         int64
	evict         func(bytes int64)
	stop          func()
	lends         bool

	work, cache, pinned atomic.Int64
	// running counts the open Tasks, and claimed is the sum of their claims.
	running, claimed atomic.Int64
}

// New sets aside a fraction of the memory of an executor that runs slots tasks at once; the rest
// is room for garbage. Until Close, the whole also counts toward the collector's limit.
func New(total int64, fraction float64, slots int) *Manager {
	return &Manager{
		total: total,
		// An eighth of the fraction goes to fetch buffers and cached shuffle indexes.
		budget: int64(float64(total)*fraction) / 8 * 7,
		slots:  int64(max(slots, 1)),
		evict:  func(int64) {},
		stop:   sync.OnceFunc(pace(total)),
	}
}

// Capacity is the most that an executor with so much memory can hold for good.
func Capacity(total int64) int64 { return max(total-baseline, total/2) }

// Capacity is the most that may be pinned. It is more than the budget, since pinned bytes make no garbage.
func (m *Manager) Capacity() int64 { return Capacity(m.total) }

// Lend lets tasks borrow from idle slots. Call it before any task runs.
func (m *Manager) Lend() { m.lends = true }

// share is each slot's part of the budget now.
func (m *Manager) share() int64 {
	free := m.budget
	if pinned := m.pinned.Load(); pinned > 0 {
		// A pinned byte needs no room for garbage, so it costs the budget only the budget's part of a byte of the total.
		free -= int64(float64(pinned) * float64(m.budget) / float64(m.total))
	}
	// The last quarter is for the blocks that the tasks are reading, which cannot be evicted.
	return max(free/4*3/m.slots, minShare)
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

// excess is how far the budget is overdrawn.
func (m *Manager) excess() int64 { return m.work.Load() + m.cache.Load() + m.pinned.Load() - m.budget }

// Relieve evicts cached blocks while the budget is overdrawn. Call it with no lock held.
func (m *Manager) Relieve() {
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

// Pin counts n more bytes, or fewer if it is negative, that belong to no task and cannot be evicted.
// The caller keeps them within the Capacity, and follows an increase with Relieve.
func (m *Manager) Pin(n int64) {
	m.pinned.Add(n)
	pacer.pinned.Add(n)
}

// Pinned is the sum of what Pin was given.
func (m *Manager) Pinned() int64 { return m.pinned.Load() }
