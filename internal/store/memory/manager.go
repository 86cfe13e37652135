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
//     the pinned bytes leave, whether or not the other slots are busy.
//   - The cache can be moved to disk or recomputed. It gets what is left, and is evicted for the other two.
//
// Invariant: the cache never grows while work, cache and pinned bytes together would exceed the
// budget, and whoever takes the sum over it calls [Manager.Relieve] to evict. The sum can stay over,
// by pinned bytes, by what [Task.Force] took and by blocks that are being read. A share does not
// depend on what other tasks hold, so nothing here waits for a task, and no two can deadlock on memory.
package memory

import (
	"math"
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

	work, cache, pinned atomic.Int64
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

// share is what each task may hold now.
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

// Task opens the account of one task.
func (m *Manager) Task() *Task { return &Task{m: m} }

// Task is the working memory of one task. It is safe for the goroutines that the task's functions start.
type Task struct {
	m *Manager

	mu         sync.Mutex
	held, peak int64
}

// Share is what the task may hold, whatever other tasks do. It falls while much is pinned.
func (t *Task) Share() int64 { return t.m.share() }

// Reserve takes n bytes, unless that would exceed the task's share.
func (t *Task) Reserve(n int64) bool {
	if t.Held()+n > t.Share() {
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
	if n = max(n, -t.held); n != 0 {
		t.held += n
		t.peak = max(t.peak, t.held)
		t.m.work.Add(n)
	}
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

// Close gives everything back.
func (t *Task) Close() { t.Release(math.MaxInt64) }
