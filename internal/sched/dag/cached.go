package dag

import (
	"fmt"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/stage"
)

// A cachedRDD is the dataset of a persisted RDD, whose items are blocks. This file follows where
// their copies are, which is only a hint. blocks.go follows what is in them.
type cachedRDD struct {
	dataset
	id      ident.RDD
	site    site.Site
	holders [][]ident.Executor // by partition
	origins []origin           // by partition
	// strict says that a copy may be out of date, unless a task reports having computed it.
	strict bool
}

func (d *cachedRDD) has(index int) bool { return len(d.holders[index]) > 0 }
func (d *cachedRDD) name() string       { return fmt.Sprintf("persisted RDD %d (%v)", d.id, d.site) }

// cachedRDDOf finds or makes the dataset of a persisted step.
func (g *Graph) cachedRDDOf(step *stage.Step) *cachedRDD {
	d := g.rdds[step.RDD]
	if d == nil {
		n := step.Partitions
		d = &cachedRDD{id: step.RDD, site: step.Site, holders: make([][]ident.Executor, n), origins: make([]origin, n)}
		d.dataset = dataset{kind: d, items: make([]item, n)}
		g.rdds[step.RDD] = d
	}
	d.released = false // it has been persisted again
	return d
}

// block finds a block's RDD and item. Both are nil for a block that is unknown.
func (g *Graph) block(b ident.Block) (*cachedRDD, *item) {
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

func (g *Graph) removeHolder(d *cachedRDD, partition int, on ident.Executor) {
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

func (g *Graph) clearHolders(d *cachedRDD) {
	for p := range d.holders {
		for len(d.holders[p]) > 0 {
			g.removeHolder(d, p, d.holders[p][0])
		}
	}
}

// dropBlock has the copies of a block removed, apart from the one on keep if that is set.
func (g *Graph) dropBlock(d *cachedRDD, partition int, keep ident.Executor) {
	for _, on := range slices.Clone(d.holders[partition]) {
		if on != keep {
			g.removeHolder(d, partition, on)
		}
	}
	g.out.Add(sched.DropBlock{Block: ident.Block{RDD: d.id, Partition: partition}, Keep: keep})
}
