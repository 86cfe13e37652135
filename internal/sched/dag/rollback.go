package dag

import (
	"fmt"
	"maps"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/stage"
)

// Lost data is computed again from its lineage, which is right only if it comes out the same. With
// a random function it may not: a map that runs twice can send a record to reducer 0 the first time
// and to reducer 1 the second. If reducer 0 read the first run and reducer 1 reads the second, the
// record is counted twice. The old version cannot be had back, so the new one wins, and all that was
// built on the old one is dropped, to be computed again when a job needs it. That is a rollback.
//
// It starts when a map output or a block is reported with another digest than the known one, and
// spreads downstream along the links between datasets. Every reducer reads every map, so a changed
// map output takes the whole of each consumer. Tasks list the blocks that they read, so a changed
// block takes only the items that list it. What has left the graph cannot be dropped, and fails its
// job instead: results that are not revocable, a series (series.go) or a kept value (kept.go).
//
// Invariant: when a rollback returns, no known item was built on the old version, and each running
// task that may have read it has been killed, or will be rejected when it reports.

// change is news for the consumers of a dataset: that a block, its own or one further
// upstream, is no longer what it was. With the zero block, anything in it may have changed.
type change struct {
	in    *dataset
	block ident.Block
}

// rollBackOutput drops everything that was built on the old version of a map output.
func (g *Graph) rollBackOutput(d *shuffle, index int) {
	g.rollbacks++
	d.version = g.rollbacks
	g.rollBack(stage.Source{Shuffle: d.id}, index, change{in: &d.dataset})
}

// rollBackBlock drops everything that was built on the old version of a block.
func (g *Graph) rollBackBlock(d *cachedRDD, partition int) {
	g.rollbacks++
	g.rollBack(stage.Source{RDD: d.id}, partition, change{&d.dataset, ident.Block{RDD: d.id, Partition: partition}})
}

func (g *Graph) rollBack(source stage.Source, index int, first change) {
	name := first.in.kind.name()
	g.revisions[source] = revision{g.rollbacks, name}
	cause := fmt.Sprintf("partition %d of %s", index, name)
	g.out.Add(sched.RolledBack{Cause: cause})

	g.propagate(first, cause)
	for _, id := range slices.Sorted(maps.Keys(g.jobs)) {
		g.checkSeries(g.jobs[id])
		g.checkBases(g.jobs[id])
	}
}

// propagate carries a change downstream, breadth first.
func (g *Graph) propagate(first change, cause string) {
	todo := []change{first}
	seen := map[change]bool{}
	spread := func(c change) {
		if !seen[c] {
			seen[c] = true
			todo = append(todo, c)
		}
	}
	for ; len(todo) > 0; todo = todo[1:] {
		changed := todo[0]
		for _, consumer := range changed.in.consumers {
			block := changed.block
			if consumer.inputs[changed.in] == wholly {
				block = ident.Block{}
			}
			dropped := g.invalidate(consumer, block, cause)

			cached, ok := consumer.kind.(*cachedRDD)
			if !ok {
				if len(dropped) > 0 {
					spread(change{in: consumer})
				}
				continue
			}
			// A task can read through a persisted RDD without leaving a block of it,
			// so the news goes on even if nothing was dropped here.
			spread(change{consumer, block})
			if block != (ident.Block{}) {
				for _, p := range dropped {
					spread(change{consumer, ident.Block{RDD: cached.id, Partition: p}})
				}
			}
		}
	}
}

// invalidate drops the items of d that were built on a block, or all of them for the zero block,
// and returns their indexes. A running task that has read the old version of a block is
// caught when it reports. It does not report which map outputs it read, so then it is killed.
func (g *Graph) invalidate(d *dataset, b ident.Block, cause string) (dropped []int) {
	all := b == ident.Block{}
	if s := d.writer; all && s != nil && s.set != nil {
		s.set.KillAll()
		g.unsettle(s)
	}
	dropped = d.unlearn(func(it *item) bool { return all || it.builtOn(b) })
	switch d := d.kind.(type) {
	case *cachedRDD:
		g.invalidateBlocks(d, dropped, all)
	case *shuffle:
		g.invalidateOutputs(d, dropped)
	case *results:
		g.invalidateResults(d, dropped, cause)
	}
	return dropped
}

func (g *Graph) invalidateBlocks(d *cachedRDD, partitions []int, all bool) {
	if !all {
		for _, p := range partitions {
			g.dropBlock(d, p, "")
		}
		return
	}
	d.strict = true // a running task may yet cache a block of the old data
	if len(partitions) > 0 || d.held > 0 {
		g.clearHolders(d)
		g.out.Add(sched.DropRDD{RDD: d.id})
	}
}

func (g *Graph) invalidateOutputs(d *shuffle, indexes []int) {
	if len(indexes) > 0 {
		d.version = g.rollbacks
		g.forget(d, slices.Clone(indexes))
	}
}

func (g *Graph) invalidateResults(d *results, indexes []int, cause string) {
	if len(indexes) == 0 {
		return
	}
	d.held -= len(indexes)
	for _, i := range indexes {
		g.withdraw(d.job, &d.items[i])
	}
	g.redo(&d.dataset, indexes)
	if !d.job.Revocable {
		g.fail(d.job, tooLate(d.job, cause))
	}
}
