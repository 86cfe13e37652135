package mapout

import (
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
)

// Snapshot is the outputs of a shuffle at one moment.
type Snapshot struct {
	reducers int
	outputs  []output
}

// Snapshot gives the outputs of a shuffle as they are now.
func (m *Master) Snapshot(id ident.Shuffle) Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.shuffles[id]; s != nil {
		return Snapshot{s.reducers, slices.Clone(s.outputs)}
	}
	return Snapshot{}
}

// Complete reports whether every map had an output.
func (s Snapshot) Complete() bool {
	return !slices.ContainsFunc(s.outputs, func(o output) bool { return o.status == nil })
}

// ReduceSizes gives the approximate bytes of each reduce partition. It visits every block, so
// for a wide shuffle it does not belong on the scheduler's loop.
func (s Snapshot) ReduceSizes() []int64 {
	totals, size := make([]int64, s.reducers), codeSizes()
	for _, o := range s.outputs {
		if o.status != nil {
			o.status.sizes.each(s.reducers, func(r int, c byte) { totals[r] += size[c] })
		}
	}
	return totals
}

// BlockSizes gives the approximate bytes that each map wrote for one reduce partition.
func (s Snapshot) BlockSizes(reduce int) []int64 {
	sizes := make([]int64, len(s.outputs))
	for i, o := range s.outputs {
		if o.status != nil {
			sizes[i] = o.status.Size(reduce)
		}
	}
	return sizes
}

// HeldBy lists the outputs that an executor holds.
func (m *Master) HeldBy(e ident.Executor) (held []Output) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, s := range m.shuffles {
		at := s.holders[e]
		if at == nil {
			continue
		}
		for i, o := range s.outputs {
			if o.at == at {
				held = append(held, Output{id, i, o.status.Attempt, *at})
			}
		}
	}
	return held
}
