package dag

import (
	"cmp"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/sched/taskset"
	"github.com/iskra-go/iskra/internal/stage"
)

// Where blocks are is only a hint, for locality and for skipping parents. What keeps the answer
// right is that each task says what it found in them, and is turned down if that is out of date.

func (g *Graph) block(b ident.Block) (*dataset, *item) {
	d := g.rdds[b.RDD]
	if d == nil || b.Partition < 0 || b.Partition >= len(d.items) {
		return nil, nil
	}
	return d, &d.items[b.Partition]
}

// AddBlock notes a copy of a cached block.
func (g *Graph) AddBlock(b ident.Block, on ident.Executor) {
	d, _ := g.block(b)
	if d == nil || slices.Contains(d.holders[b.Partition], on) {
		return
	}
	g.pin(on, 0, 1)
	d.holders[b.Partition] = append(d.holders[b.Partition], on)
	if len(d.holders[b.Partition]) == 1 {
		d.held++
		if d.complete() {
			g.unsettle(d.readers...)
		}
	}
}

// RemoveBlock notes that a copy has gone.
func (g *Graph) RemoveBlock(b ident.Block, on ident.Executor) {
	if d, _ := g.block(b); d != nil {
		g.removeHolder(d, b.Partition, on)
	}
}

func (g *Graph) removeHolder(d *dataset, partition int, on ident.Executor) {
	if !slices.Contains(d.holders[partition], on) {
		return
	}
	g.pin(on, 0, -1)
	d.holders[partition] = remove(d.holders[partition], on)
	if len(d.holders[partition]) == 0 {
		if d.complete() {
			g.unsettle(d.readers...)
		}
		d.held--
	}
}

func (g *Graph) clearHolders(d *dataset) {
	for p := range d.holders {
		for len(d.holders[p]) > 0 {
			g.removeHolder(d, p, d.holders[p][0])
		}
	}
}

func (g *Graph) dropBlock(d *dataset, partition int, keep ident.Executor) {
	for _, on := range slices.Clone(d.holders[partition]) {
		if on != keep {
			g.removeHolder(d, partition, on)
		}
	}
	g.out.Add(sched.DropBlock{Block: ident.Block{RDD: d.rdd, Partition: partition}, Keep: keep})
}

func blockOrder(a, b ident.Block) int {
	return cmp.Or(cmp.Compare(a.RDD, b.RDD), cmp.Compare(a.Partition, b.Partition))
}

func (it *item) builtOn(b ident.Block) bool {
	_, found := slices.BinarySearchFunc(it.uses, b, func(u stage.BlockUse, b ident.Block) int { return blockOrder(u.Block, b) })
	return found
}

// reconcile compares what a task found in persisted partitions with what is known of them,
// and learns from it. It returns whether the task's own output may be used.
func (g *Graph) reconcile(s *stageState, a *taskset.Attempt, uses []stage.BlockUse) bool {
	// An RDD has a higher number than its ancestors, so in this order a block can only
	// have been built on those before it, and they have been found good.
	slices.SortStableFunc(uses, func(x, y stage.BlockUse) int { return blockOrder(x.Block, y.Block) })
	sound, upstream := true, 0
	for i, u := range uses {
		if u.Block.RDD != uses[upstream].Block.RDD {
			upstream = i
			if !sound {
				g.disown(uses[i:])
				break
			}
		}
		// A task that computed a random partition twice may have mixed two versions by itself.
		torn := i > 0 && u.Block == uses[i-1].Block && u.Digest != uses[i-1].Digest && !g.flaws.IgnoreDigests
		sound = g.reconcileBlock(s, a, u, uses[:upstream]) && sound && !torn
	}
	return sound
}

// disown drops the doubtful blocks of a task that is not believed. Left in the cache,
// each would cost the next reader a retry.
func (g *Graph) disown(uses []stage.BlockUse) {
	for _, u := range uses {
		switch d, it := g.block(u.Block); {
		case d == nil:
		case !it.known && d.strict:
			g.dropBlock(d, u.Block.Partition, "")
		case it.known && it.digest != u.Digest:
			g.dropBlock(d, u.Block.Partition, it.origin)
		}
	}
}

func (g *Graph) reconcileBlock(s *stageState, a *taskset.Attempt, u stage.BlockUse, builtOn []stage.BlockUse) bool {
	d, it := g.block(u.Block)
	if d == nil || it.known && (it.digest == u.Digest || g.flaws.IgnoreDigests) {
		return true
	}
	p, on := u.Block.Partition, a.Ending.Executor
	if !it.known && (u.Computed || !d.strict) {
		d.learn(p, u.Digest, builtOn)
		it.since, it.origin = g.tasks.Last(), on
		return true
	}

	if !g.tolerate(s, a, d, u.Block) {
		return false
	}
	switch raced := it.known && a.Ending.ID <= it.since; {
	case raced:
		// Two tasks computed it at once, and the first to report wins.
		g.dropBlock(d, p, it.origin)
		return false
	case !u.Computed:
		// A copy has escaped a rollback, or comes from a task that we never heard from.
		g.dropBlock(d, p, "")
		return false
	}
	// The task could not find the version that we knew, so that one is gone for good.
	g.dropBlock(d, p, on)
	d.learn(p, u.Digest, builtOn)
	it.since, it.origin = g.tasks.Last(), on
	g.rollBack(d, p)
	return !g.stale(a) // it may have read a shuffle that was built on the old version
}

type conflict struct {
	task  int
	block ident.Block
}

// maxConflicts is how often one task may disagree about one block. A block that stays cached
// causes one or two. One that is random and never fits would cause them for ever.
const maxConflicts = 10

func (g *Graph) tolerate(s *stageState, a *taskset.Attempt, d *dataset, b ident.Block) bool {
	if s.conflicts == nil {
		s.conflicts = map[conflict]int{}
	}
	c := conflict{a.Index(), b}
	s.conflicts[c]++
	if s.conflicts[c] < maxConflicts {
		return true
	}
	g.Abort(s.id, s.plan.Site.Errorf("%w, and does not stay cached: partition %d of %s; make it deterministic, let it overflow to disk, or checkpoint it",
		sched.ErrUnstable, b.Partition, d.name()))
	return false
}
