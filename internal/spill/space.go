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
// A task's collections are filled one from another, so each leaves a quarter of the task's share
// to the next, and each may have a quarter whatever the others hold.
func (b *Budget) Hold(size int64) bool {
	const grain = 32 << 10
	size = (size + grain - 1) &^ (grain - 1)
	if size > b.held {
		b.memory.Force(size - b.held)
	} else if size < b.held {
		b.memory.Release(b.held - size)
	}
	b.held = size
	quarter := b.memory.Share() / 4
	return size <= quarter || b.memory.Held() <= 3*quarter
}

// Free gives all of the budget back.
func (b *Budget) Free() { b.Hold(0) }
