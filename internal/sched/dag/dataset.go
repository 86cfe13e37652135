package dag

import (
	"fmt"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/stage"
)

type kind uint8

const (
	mapOutputs kind = iota // of a shuffle
	blocks                 // of a persisted RDD
	results                // of a job
)

// dataset is anything that outlasts the task that computed it. Datasets and the links
// between them outlast jobs too, so they hold nothing of a plan.
type dataset struct {
	kind  kind
	site  site.Site
	items []item
	known int // items
	held  int // items whose data is to be had

	// inputs are the nearest datasets upstream, and consumers those downstream.
	inputs    map[*dataset]dependence
	consumers []*dataset

	writer   *stageState
	readers  []*stageState
	released bool

	job *job // of results

	shuffle ident.Shuffle
	stageID ident.Stage // the last to write the shuffle
	outputs []output
	bytes   int64
	version int         // changes with any of the shuffle's digests
	changed ident.Epoch // when an output was last forgotten or moved

	rdd     ident.RDD
	holders [][]ident.Executor
	// strict says that a cached block may be out of date, unless we saw it computed.
	strict bool
}

// item is what is known of one partition's content. That stays known when the data is lost,
// since things built on it live on.
type item struct {
	known  bool
	digest ident.Digest
	uses   []stage.BlockUse // the blocks that it was built on, in order
	since  ident.Task       // of a block: the last task to be launched before we knew
	origin ident.Executor   // of a block: where the task that told us ran
	bytes  int64            // of a result or a map output
}

// dependence says how much of a consumer goes when one item of an input changes.
type dependence uint8

const (
	byUse  dependence = iota + 1 // the items that list it in their uses
	wholly                       // all, as when a map output changes
)

func (d *dataset) missing() int   { return len(d.items) - d.held }
func (d *dataset) complete() bool { return d.held == len(d.items) }

// has says whether a stage's task need not run.
func (d *dataset) has(index int) bool {
	if d.kind == mapOutputs {
		return d.outputs[index].store != nil
	}
	return d.items[index].known
}

func (d *dataset) learn(index int, digest ident.Digest, uses []stage.BlockUse) {
	it := &d.items[index]
	if !it.known {
		d.known++
	}
	it.known, it.digest, it.uses = true, digest, uses
}

func (d *dataset) name() string {
	if d.kind == blocks {
		return fmt.Sprintf("persisted RDD %d (%v)", d.rdd, d.site)
	}
	return fmt.Sprintf("stage %d (%v)", d.stageID, d.site)
}

func (g *Graph) shuffle(plan *stage.Stage) *dataset {
	d := g.shuffles[plan.Shuffle]
	if d == nil {
		n := plan.Partitions()
		d = &dataset{kind: mapOutputs, site: plan.Site, shuffle: plan.Shuffle, items: make([]item, n), outputs: make([]output, n)}
		g.shuffles[plan.Shuffle] = d
	}
	return d
}

func (g *Graph) rdd(step *stage.Step) *dataset {
	d := g.rdds[step.RDD]
	if d == nil {
		n := step.Partitions
		d = &dataset{kind: blocks, site: step.Site, rdd: step.RDD, items: make([]item, n), holders: make([][]ident.Executor, n)}
		g.rdds[step.RDD] = d
	}
	d.released = false // it has been persisted again
	return d
}

// link joins a stage's output, and each of its persisted RDDs, to the nearest datasets upstream.
func (g *Graph) link(s *stageState) {
	steps := s.plan.Steps
	if len(s.cached) == 0 {
		for _, p := range s.parents {
			s.output.dependOn(p.output, wholly)
		}
		return
	}
	// A renewable value is computed from all of its input, so what is built on it depends on all of that.
	type visit struct {
		step int
		how  dependence
	}
	visitedBy := make([][wholly + 1]*dataset, len(steps))
	var todo []visit
	walk := func(d *dataset, from int) {
		for todo = append(todo, visit{from, byUse}); len(todo) > 0; {
			v := todo[len(todo)-1]
			todo = todo[:len(todo)-1]
			step := &steps[v.step]
			if visitedBy[v.step][v.how] == d {
				continue
			}
			visitedBy[v.step][v.how] = d
			if step.Persisted && step.RDD != d.rdd {
				d.dependOn(g.rdds[step.RDD], v.how)
				continue
			}
			if step.Basis != nil && step.Basis.Renewable {
				v.how = wholly
			}
			for _, n := range step.Narrow {
				todo = append(todo, visit{n.Step, v.how})
			}
			for _, p := range step.Shuffles {
				d.dependOn(g.shuffles[p.Shuffle], wholly)
			}
		}
	}
	walk(s.output, len(steps)-1)
	for i := range steps {
		if steps[i].Persisted {
			walk(g.rdds[steps[i].RDD], i)
		}
	}
}

func (d *dataset) dependOn(input *dataset, how dependence) {
	if d.inputs == nil {
		d.inputs = map[*dataset]dependence{}
	}
	if d.inputs[input] == 0 {
		input.consumers = append(input.consumers, d)
	}
	d.inputs[input] = max(d.inputs[input], how)
	// A block that turns up unannounced may have been built on any version of the input's blocks.
	d.strict = d.strict || input.kind == blocks
}

// ReleaseShuffle forgets a shuffle, once no job needs it.
func (g *Graph) ReleaseShuffle(id ident.Shuffle) {
	if d := g.shuffles[id]; d != nil {
		d.released = true
		g.collect(d)
	}
}

// ReleaseRDD drops an RDD's blocks, and forgets their digests once no job can read them.
func (g *Graph) ReleaseRDD(id ident.RDD) {
	d := g.rdds[id]
	if d == nil || len(d.readers) > 0 {
		g.out.Add(sched.DropRDD{RDD: id})
	}
	if d != nil {
		d.released = true
		g.clearHolders(d)
		g.collect(d)
	}
}

// collect forgets a dataset if nothing can read or write it again.
func (g *Graph) collect(d *dataset) {
	if d.writer != nil || len(d.readers) > 0 || !d.released && d.kind != results {
		return
	}
	// What was built on it must still follow what it was built on.
	for input := range d.inputs {
		input.consumers = remove(input.consumers, d)
		for _, c := range d.consumers {
			c.dependOn(input, wholly)
		}
	}
	for _, c := range d.consumers {
		delete(c.inputs, d)
	}
	switch d.kind {
	case mapOutputs:
		for i := range d.outputs {
			g.unplace(d, i)
		}
		delete(g.shuffles, d.shuffle)
		g.out.Add(sched.DropShuffle{Shuffle: d.shuffle})
	case blocks:
		g.clearHolders(d)
		delete(g.rdds, d.rdd)
		g.out.Add(sched.DropRDD{RDD: d.rdd})
	}
}
