package mapout

import (
	"slices"

	"github.com/iskra-go/iskra/internal/ident"
)

func (m *Master) snapshot(id ident.Shuffle) (reducers int, outputs []output) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.shuffles[id]; s != nil {
		return s.reducers, slices.Clone(s.outputs)
	}
	return 0, nil
}

// ReduceSizes gives the approximate bytes of each reduce partition. It visits every block, so
// for a wide shuffle it does not belong on the scheduler's loop.
func (m *Master) ReduceSizes(id ident.Shuffle) []int64 {
	reducers, outputs := m.snapshot(id)
	totals, size := make([]int64, reducers), codeSizes()
	for _, o := range outputs {
		if o.status != nil {
			o.status.sizes.each(reducers, func(r int, c byte) { totals[r] += size[c] })
		}
	}
	return totals
}

// BlockSizes gives the approximate bytes that each map wrote for one reduce partition.
func (m *Master) BlockSizes(id ident.Shuffle, reduce int) []int64 {
	_, outputs := m.snapshot(id)
	sizes := make([]int64, len(outputs))
	for i, o := range outputs {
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
