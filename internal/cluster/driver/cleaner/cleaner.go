// Package cleaner forces garbage collections in the driver, so that executors' disks are freed.
//
// Shuffles, blocks and broadcasts are released when the collector finds their handles unreachable.
// The collector is paced by the driver's heap, in which a handle takes a few bytes, however many
// gigabytes it stands for. A driver with a quiet heap would therefore let disks fill. So the
// cleaner counts what has been made since its last collection, and starts one when that is enough.
package cleaner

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

// A Cleaner decides when to collect. Any goroutine may use it.
type Cleaner struct {
	interval time.Duration
	debt     atomic.Int64
	due      chan struct{}
}

// New returns a cleaner that collects at least once in each interval.
func New(interval time.Duration) *Cleaner {
	return &Cleaner{interval: interval, due: make(chan struct{}, 1)}
}

// Made counts what may become garbage, and never blocks. Only items prompt a collection: they come between
// jobs and stages, which is when anything does.
func (c *Cleaner) Made(items, bytes int64) {
	if c.debt.Add(items*bytesPerItem+bytes) >= itemsPerCollection*bytesPerItem && items > 0 {
		select {
		case c.due <- struct{}{}:
		default:
		}
	}
}

// Run forces collections until ctx ends.
func (c *Cleaner) Run(ctx context.Context) {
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
