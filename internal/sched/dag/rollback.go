package dag

import (
	"fmt"
	"maps"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
)

// change is news for the consumers of a dataset: that a block, its own or one further
// upstream, is no longer what it was. With the zero block, anything in it may have changed.
type change struct {
	in    *dataset
	block ident.Block
}

// rollBack drops everything that was built on the old version of an item.
func (g *Graph) rollBack(d *dataset, index int) {
	g.rollbacks++
	d.version = g.rollbacks
	g.revisions[d.source()] = revision{g.rollbacks, d.name()}
	first := change{in: d}
	if d.kind == blocks {
		first.block = ident.Block{RDD: d.rdd, Partition: index}
	}
	cause := fmt.Sprintf("partition %d of %s", index, d.name())
	g.out.Add(sched.RolledBack{Cause: cause})

	todo, seen := []change{first}, map[change]bool{}
	spread := func(c change) {
		if !seen[c] {
			seen[c] = true
			todo = append(todo, c)
		}
	}
	for ; len(todo) > 0; todo = todo[1:] {
		for _, consumer := range todo[0].in.consumers {
			c := change{consumer, todo[0].block}
			if consumer.inputs[todo[0].in] == wholly {
				c.block = ident.Block{}
			}
			voided := g.void(consumer, c.block, cause)
			switch {
			case consumer.kind == blocks:
				// A task can read through a persisted RDD without leaving a block of it,
				// so the news goes on even if nothing was dropped here.
				spread(c)
				for i := 0; i < len(voided) && c.block != (ident.Block{}); i++ {
					spread(change{consumer, ident.Block{RDD: consumer.rdd, Partition: voided[i]}})
				}
			case len(voided) > 0:
				spread(change{in: consumer})
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(g.jobs)) {
		g.checkSeries(g.jobs[id])
		g.checkBases(g.jobs[id])
	}
}

// void forgets the items of d that were built on a block, or all of them for the zero block,
// and returns their indexes. A running task that has read the old version of a block is
// caught when it reports. It does not report which map outputs it read, so then it is killed.
func (g *Graph) void(d *dataset, b ident.Block, cause string) (voided []int) {
	all := b == ident.Block{}
	if s := d.writer; all && s != nil && s.set != nil {
		s.set.KillAll()
		g.unsettle(s)
	}
	for i := 0; i < len(d.items) && d.known > 0; i++ {
		if it := &d.items[i]; it.known && (all || it.builtOn(b)) {
			it.known, it.uses = false, nil
			d.known--
			voided = append(voided, i)
		}
	}
	switch {
	case d.kind == blocks && all:
		d.strict = true
		if len(voided) > 0 || d.held > 0 {
			g.clearHolders(d)
			g.out.Add(sched.DropRDD{RDD: d.rdd})
		}
	case d.kind == blocks:
		for _, p := range voided {
			g.dropBlock(d, p, "")
		}
	case len(voided) == 0:
	case d.kind == mapOutputs:
		d.version = g.rollbacks
		g.forget(d, slices.Clone(voided))
	default:
		d.held -= len(voided)
		for _, i := range voided {
			g.withdraw(d.job, &d.items[i])
		}
		g.redo(d, voided)
		if !d.job.Revocable {
			g.fail(d.job, tooLate(d.job, cause))
		}
	}
	return voided
}
