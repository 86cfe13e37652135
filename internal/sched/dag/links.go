package dag

// Datasets form a graph of their own, along which a rollback spreads. It is coarser than the
// lineage, since it leaves out the RDDs that are not persisted, and it lasts longer: what a
// finished job cached must still be dropped when its input changes.
//
// Invariant: c is among d.consumers exactly when d is in c.inputs.

// dependence says how much of a consumer goes when one item of an input changes.
type dependence uint8

const (
	byUse  dependence = iota + 1 // the items that list it in their uses
	wholly                       // all, as when a map output changes
)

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
			if step.Persisted && &g.rdds[step.RDD].dataset != d {
				d.dependOn(&g.rdds[step.RDD].dataset, v.how)
				continue
			}
			if step.Basis != nil && step.Basis.Renewable {
				v.how = wholly
			}
			for _, n := range step.Narrow {
				todo = append(todo, visit{n.Step, v.how})
			}
			for _, p := range step.Shuffles {
				d.dependOn(&g.shuffles[p.Shuffle].dataset, wholly)
			}
		}
	}
	walk(s.output, len(steps)-1)
	for i := range steps {
		if steps[i].Persisted {
			walk(&g.rdds[steps[i].RDD].dataset, i)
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
	_, fromBlocks := input.kind.(*cachedRDD)
	if r, ok := d.kind.(*cachedRDD); ok && fromBlocks {
		r.strict = true
	}
}

// unlink takes d out of the graph. What was built on it must still follow what it was built on,
// so its consumers take over its inputs.
func (d *dataset) unlink() {
	for input := range d.inputs {
		input.consumers = remove(input.consumers, d)
		for _, c := range d.consumers {
			c.dependOn(input, wholly)
		}
	}
	for _, c := range d.consumers {
		delete(c.inputs, d)
	}
}
