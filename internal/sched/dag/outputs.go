package dag

import (
	"maps"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
)

// output says where a map output is.
type output struct {
	store   *store // nil if it is missing
	attempt ident.Task
	placed  ident.Epoch // when it came to be there
	sizes   sched.Sizes // kept only where they may guide reducers
}

// store is a directory of map outputs, all of which are lost together.
type store struct {
	ident.Location
	outputs int
}

type pins struct{ outputs, blocks int }

func (g *Graph) pin(id ident.Executor, outputs, blocks int) {
	p := g.pins[id]
	if p == nil {
		p = &pins{}
		g.pins[id] = p
	}
	p.outputs += outputs
	p.blocks += blocks
	if *p == (pins{}) {
		delete(g.pins, id)
	}
}

// Holds says whether map outputs, and whether cached blocks, would go with an executor.
func (g *Graph) Holds(id ident.Executor) (outputs, blocks bool) {
	p := g.pins[id]
	return p != nil && p.outputs > 0, p != nil && p.blocks > 0
}

func (g *Graph) place(d *dataset, index int, o output, at ident.Location) {
	o.store = g.stores[at]
	if o.store == nil {
		o.store = &store{Location: at}
		g.stores[at] = o.store
	}
	o.store.outputs++
	if o.store.outputs == 1 && at.Service == "" {
		g.pin(at.Executor, 1, 0)
	}
	o.placed = g.epoch
	d.outputs[index] = o
	d.held++
	d.bytes += d.items[index].bytes
}

func (g *Graph) unplace(d *dataset, index int) {
	st := d.outputs[index].store
	if st == nil {
		return
	}
	st.outputs--
	if st.outputs == 0 {
		delete(g.stores, st.Location)
		if st.Service == "" {
			g.pin(st.Executor, -1, 0)
		}
	}
	d.outputs[index] = output{}
	d.held--
	d.bytes -= d.items[index].bytes
}

// forget withdraws those of the given outputs that are registered. It takes over the slice.
func (g *Graph) forget(d *dataset, indexes []int) {
	indexes = slices.DeleteFunc(indexes, func(i int) bool { return !d.has(i) })
	if len(indexes) == 0 {
		return
	}
	for _, i := range indexes {
		g.unplace(d, i)
	}
	g.epoch++
	d.changed = g.epoch
	g.out.Add(sched.ForgetOutputs{Shuffle: d.shuffle, Maps: indexes, Epoch: g.epoch})
	g.redo(d, indexes)
	g.unsettle(d.readers...)
}

// redo tells the stage that writes d, if there is one, that some of its work is undone.
func (g *Graph) redo(d *dataset, indexes []int) {
	if s := d.writer; s != nil && s.set != nil {
		for _, i := range indexes {
			s.set.Want(i)
		}
		g.noteProgress(s)
	}
	g.unsettle(d.writer)
}

func (g *Graph) forgetWhere(d *dataset, lost func(*store) bool) {
	var indexes []int
	for i := range d.outputs {
		if st := d.outputs[i].store; st != nil && lost(st) {
			indexes = append(indexes, i)
		}
	}
	g.forget(d, indexes)
}

// LoseOutputs forgets the map outputs at the locations that are lost.
func (g *Graph) LoseOutputs(lost func(ident.Location) bool) {
	gone := map[*store]bool{}
	for at, st := range g.stores {
		if lost(at) {
			gone[st] = true
		}
	}
	if len(gone) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(g.shuffles)) {
		g.forgetWhere(g.shuffles[id], func(st *store) bool { return gone[st] })
	}
}

// LoseExecutor forgets all that went with an executor.
func (g *Graph) LoseExecutor(id ident.Executor) {
	outputs, blocks := g.Holds(id)
	if outputs {
		g.LoseOutputs(func(at ident.Location) bool { return at.Executor == id && at.Service == "" })
	}
	if blocks {
		for _, rdd := range slices.Sorted(maps.Keys(g.rdds)) {
			d := g.rdds[rdd]
			for p := range d.holders {
				g.removeHolder(d, p, id)
			}
		}
	}
	// Its death explains the fetch failures that came just ahead of the news, and has its own budget.
	for _, s := range g.stages {
		if s.strikes.count > 0 && s.strikes.source == id {
			s.strikes.count, s.strikes.source = s.strikes.count-1, ""
		}
	}
}

// MoveOutput records a new place for an output, unless that has been forgotten meanwhile.
func (g *Graph) MoveOutput(ev sched.OutputMoved) {
	d := g.shuffles[ev.Shuffle]
	if o := d.output(ev.Map, ev.Attempt); o != nil {
		moved := *o
		g.epoch++
		d.changed = g.epoch
		g.unplace(d, ev.Map)
		g.place(d, ev.Map, moved, ev.To)
		g.out.Add(sched.MoveOutput{OutputMoved: ev, Epoch: g.epoch})
	}
}

// output finds the registered output of a map, if that attempt wrote it. d may be nil.
func (d *dataset) output(index int, attempt ident.Task) *output {
	if d == nil || index < 0 || index >= len(d.outputs) || d.outputs[index].store == nil || d.outputs[index].attempt != attempt {
		return nil
	}
	return &d.outputs[index]
}
