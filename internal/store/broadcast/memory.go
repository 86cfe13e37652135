package broadcast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/iskra-go/iskra/internal/base/human"
	"github.com/iskra-go/iskra/internal/store/memory"
)

// A value can be neither spilled nor streamed, so all that it takes is pinned in the executor's memory
// before it is allocated, and a value for which there is no room is refused. While it is decoded
// that is its bytes and what they become. Afterwards the bytes go to disk, unless they are few
// or the value points into them.
//
// A value that no running task has asked for is idle. It can be dropped, and fetched again.

// ErrTooLarge is the error for a value that an executor has no room for.
var ErrTooLarge = errors.New("it does not fit in the executor's memory")

// staleAfter is how many other values are loaded before an idle one is dropped unasked.
// A loop that broadcasts in each round so keeps the values that every round uses, and no others.
const staleAfter = 8

// Loading is a value that is being decoded.
type Loading struct {
	// Ctx lasts for as long as the value is kept. Values within it are to be asked for in this context.
	Ctx context.Context
	// Data must not be changed.
	Data []byte
	// KeepsData is to be set if the decoded value points into Data.
	KeepsData bool

	m *Manager
	v *value
}

// Hold says that the decoded value now takes so many bytes, in place of [Ref.Decoded].
func (l *Loading) Hold(bytes int64) error { return l.m.pin(l.v, l.v.encoded, bytes) }

// CountAgainst gives the driver's Manager the memory of an executor in its process. The first stands.
func (m *Manager) CountAgainst(mem *memory.Manager) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.memory = cmp.Or(m.memory, mem)
}

// use notes that a value is wanted until ctx ends. It needs m.mu.
func (m *Manager) use(ctx context.Context, v *value) {
	v.used = m.loads
	if !v.idle() && v.users[len(v.users)-1] == ctx.Done() {
		return
	}
	v.users = append(v.users, ctx.Done())
}

// idle needs Manager.mu.
func (v *value) idle() bool {
	v.users = slices.DeleteFunc(v.users, closed)
	return len(v.users) == 0
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// pin sets what a value counts against the memory, until it is dropped.
func (m *Manager) pin(v *value, encoded, decoded int64) error {
	m.mu.Lock()
	mem := m.memory
	more := encoded + decoded - v.pinned
	v.encoded, v.decodedSize = encoded, decoded
	fits := mem == nil || more <= 0 || m.makeRoom(v, more)
	if mem == nil || m.values[v.ref.ID] != v {
		m.mu.Unlock()
		return nil
	}
	others := mem.Pinned() - v.pinned
	if fits {
		v.pinned += more
		mem.Pin(more)
	}
	// The collector would find what was dropped or outgrown only after a large allocation had come on top of it.
	collect := fits && more >= mem.Capacity()/16 && mem.Pinned()+m.dropped > mem.Capacity()/2
	if collect {
		m.dropped = 0
	}
	m.mu.Unlock()
	if !fits {
		return fmt.Errorf("a broadcast needs at least %s while it is decoded, and %w, which has room for %s; "+
			"raise executor.memory, or use Join, which holds neither side whole",
			human.Bytes(encoded+decoded), ErrTooLarge, human.Bytes(mem.Capacity()-others))
	}
	if collect {
		debug.FreeOSMemory()
	}
	mem.Relieve()
	return nil
}

// makeRoom reports whether v can have so many bytes more. Other values take the most while they are loaded,
// so it waits for those before it says no. It never waits for one that waits in turn. It needs m.mu.
func (m *Manager) makeRoom(v *value, bytes int64) bool {
	defer func() { v.waiting = false }()
	for {
		for m.dropIdle(bytes) {
		}
		if m.memory.Pinned()+bytes <= m.memory.Capacity() {
			return true
		}
		v.waiting = true
		if v.pinned+bytes > m.memory.Capacity() || !m.anyBusy() {
			return false
		}
		m.settled.Wait()
	}
}

// anyBusy reports whether some value is being loaded, and waits for no other. It needs m.mu.
func (m *Manager) anyBusy() bool {
	for _, v := range m.values {
		if !closed(v.done) && !v.waiting {
			return true
		}
	}
	return false
}

func (m *Manager) setWaiting(v *value, waiting bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	v.waiting = waiting
	m.settled.Broadcast()
}

// dropIdle drops the oldest idle value: a stale one while values take half of the budget, and any while
// so many bytes more would leave the tasks too little. It reports whether it did. It needs m.mu.
func (m *Manager) dropIdle(bytes int64) bool {
	mem := m.memory
	wanted := mem.Pinned() + bytes
	if wanted <= mem.Budget()/2 {
		return false
	}
	var oldest *value
	for _, v := range m.values {
		if closed(v.done) && v.idle() && (oldest == nil || v.used < oldest.used) {
			oldest = v
		}
	}
	crowded := wanted > mem.Capacity()/4*3
	if oldest == nil || !crowded && m.loads-oldest.used < staleAfter {
		return false
	}
	m.drop(oldest)
	return true
}
