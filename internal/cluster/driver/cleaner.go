package driver

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// A collection is forced after this many jobs and shuffles, or as many bytesPerItem on disks.
	itemsPerCollection = 128
	bytesPerItem       = 16 << 20
	// After a collection the cleaner rests for this many times its length, which bounds its cost.
	restFactor = 20
)

// A cleaner forces collections. Shuffles, blocks and broadcasts are released when the collector
// finds their handles unreachable, and a driver with a quiet heap would otherwise let disks fill.
type cleaner struct {
	interval time.Duration
	debt     atomic.Int64
	due      chan struct{}
}

func newCleaner(interval time.Duration) *cleaner {
	return &cleaner{interval: interval, due: make(chan struct{}, 1)}
}

// made counts what may become garbage. Only items prompt a collection: they come between
// jobs and stages, which is when anything does.
func (c *cleaner) made(items, bytes int64) {
	if c.debt.Add(items*bytesPerItem+bytes) >= itemsPerCollection*bytesPerItem && items > 0 {
		select {
		case c.due <- struct{}{}:
		default:
		}
	}
}

func (c *cleaner) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.due:
			if c.debt.Load() < itemsPerCollection*bytesPerItem {
				continue
			}
		case <-time.After(c.interval):
		}
		c.debt.Store(0)
		start := time.Now()
		runtime.GC()
		select {
		case <-ctx.Done():
		case <-time.After(min(restFactor*time.Since(start), c.interval)):
		}
	}
}
