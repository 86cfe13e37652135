package dag

import (
	"maps"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
)

// pins counts what would be lost with an executor: its stores of map outputs, unless a shuffle
// service has them, and its copies of blocks. An executor with neither has no entry.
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
		if s.fetchFailures.count > 0 && s.fetchFailures.source == id {
			s.fetchFailures.count--
			s.fetchFailures.source = ""
		}
	}
}
