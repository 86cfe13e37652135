package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
)

const (
	// maxHeadroom is the garbage allowed on top of a small live heap. More would save few
	// collections, and cost page faults and cache misses.
	maxHeadroom = 64 << 20
	// minLimit is about what a Go process with a few connections needs to collect at a sane rate.
	minLimit = 96 << 20
	// binaryPages is about how much of a large binary comes to be resident.
	binaryPages = 24 << 20
	// minHeap is the heap that the runtime allows at GOGC=100 however little is live.
	minHeap = 4 << 20
)

// pacer tunes the process's collector after each cycle, for the sum of the open Managers.
//
// By default Go collects when the heap has doubled. That is too often for a small heap, and too
// late for one above half of the executor's memory. So the pacer raises GOGC while little is live,
// and sets a soft limit that forces a cycle before the total is reached. Both are settings of the
// whole process, which under a local master may hold several Managers and the user's own program.
var pacer struct {
	sync.Mutex
	total  int64
	pinned atomic.Int64
	// live is what the last cycle found.
	live int64
	// round tells the hook of an earlier use of the pacer that it is no longer wanted.
	round int
	// The pacer leaves alone what the environment has set, and restores the rest.
	setsPercent, setsLimit bool
	percent                int
	limit                  int64
}

// pace adds total bytes to what the process may use, until stop is called.
func pace(total int64) (stop func()) {
	pacer.Lock()
	defer pacer.Unlock()
	if pacer.total == 0 {
		pacer.setsPercent = os.Getenv("GOGC") == ""
		pacer.setsLimit = os.Getenv("GOMEMLIMIT") == ""
		pacer.limit = debug.SetMemoryLimit(-1)
		if pacer.setsPercent {
			pacer.percent = debug.SetGCPercent(100)
		}
		afterNextCycle(pacer.round)
	}
	pacer.total += total
	retune(0)
	return func() {
		pacer.Lock()
		defer pacer.Unlock()
		pacer.total -= total
		if pacer.total > 0 {
			return
		}
		pacer.round++
		if pacer.setsPercent {
			debug.SetGCPercent(pacer.percent)
		}
		debug.SetMemoryLimit(pacer.limit)
	}
}

// afterNextCycle retunes the collector when the next cycle ends, and after each one from then on. The runtime
// has no hook for that, so it makes an object that is garbage at once, whose cleanup runs when a cycle finds it.
func afterNextCycle(round int) {
	// The pointer keeps the object out of the allocator's shared blocks for tiny objects, which are freed only as a whole.
	runtime.AddCleanup(new(struct{ _ *byte }), func(round int) {
		pacer.Lock()
		defer pacer.Unlock()
		if round != pacer.round {
			return
		}
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		retune(int64(live[0].Value.Uint64()))
		afterNextCycle(round)
	}, round)
}

func retune(live int64) {
	if pacer.setsPercent {
		debug.SetGCPercent(gcPercent(pacer.total, live))
	}
	if pacer.setsLimit {
		// What is allocated during a cycle counts as live, so one high reading may be mostly garbage.
		limit := softLimit(pacer.total, min(live, pacer.live), pacer.pinned.Load())
		debug.SetMemoryLimit(min(limit, pacer.limit))
	}
	pacer.live = live
}

// gcPercent gives GOGC for a process that may use total bytes.
func gcPercent(total, live int64) int {
	headroom := min(max(total/4, 4*minHeap), maxHeadroom)
	return int(max(100, 100*headroom/max(live, minHeap)))
}

// softLimit does not cover the binary's own pages, so it is below the total. When user code holds
// more than it should, a limit that stood still would only make the collector run without pause.
// Pinned bytes have been admitted to fit, so they earn no such room.
func softLimit(total, live, pinned int64) int64 {
	garbage := max(live-pinned, 0)/4 + min(max(total/32, 4*minHeap), 8*minHeap)
	return max(total-max(total/16, binaryPages), minLimit, live+garbage)
}
