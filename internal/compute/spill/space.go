// Package spill holds collections of records that move to disk when they outgrow their memory:
// an external [Sorter], a [Buffer] and a [GroupSorter].
//
// When a collection spills depends on the executor and on what else its task holds. What it gives
// back does not: the same records come in the same order, whether it has spilled or not.
package spill

import (
	"context"

	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/store/memory"
	"github.com/iskra-go/iskra/internal/store/shuffle"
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
// The collections of a task divide its share. One may take half, since usually one is being read
// and another filled from it, and no more than the others have left. Those cannot be made to spill
// for it, so it may always have a little: enough for its runs to be worth a file each.
func (b *Budget) Hold(size int64) bool {
	const grain, least = 16 << 10, 256 << 10
	size &^= grain - 1
	if size > b.held {
		b.memory.Force(size - b.held)
	} else if size < b.held {
		b.memory.Release(b.held - size)
	}
	b.held = size
	share, others := b.memory.Share(), b.memory.Held()-size
	return size <= min(share/2, max(share-others, share/16, least))
}

// Free gives all of the budget back.
func (b *Budget) Free() { b.Hold(0) }
