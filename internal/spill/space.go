// Package spill holds collections of records that move to disk when they outgrow their memory:
// an external [Sorter] and a [Buffer].
//
// When a collection spills depends only on its records and on the executor's settings, never on
// what other tasks are doing. So a task that runs again yields the same records in the same order.
package spill

import (
	"context"

	"github.com/iskra-go/iskra/internal/memory"
	"github.com/iskra-go/iskra/internal/metrics"
	"github.com/iskra-go/iskra/internal/shuffle"
)

// Space is the memory and disk of one task.
type Space struct {
	Ctx     context.Context
	Memory  *memory.Task
	Disk    *shuffle.Service
	Metrics *metrics.Task
}

// Budget is the memory of one collection.
type Budget struct {
	memory *memory.Task
	held   int64
}

// Budget starts an empty budget.
func (s *Space) Budget() Budget { return Budget{memory: s.Memory} }

// Hold records that the collection now takes size bytes, and reports whether it may grow further.
//
// Each collection has the same limit whatever the others hold, so an RDD's records have the same
// order wherever it is computed; both sides of a Zip depend on that. The limit is half of the task's
// share, since usually one collection is being read and one filled from it. A stage that has more
// of them full at once overdraws the share, at the expense of the cache and the collector's headroom.
func (b *Budget) Hold(size int64) bool {
	const grain = 16 << 10
	size &^= grain - 1
	if size > b.held {
		b.memory.Force(size - b.held)
	} else if size < b.held {
		b.memory.Release(b.held - size)
	}
	b.held = size
	return size <= b.memory.Share()/2
}

// Free gives all of the budget back.
func (b *Budget) Free() { b.Hold(0) }
