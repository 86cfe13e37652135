package mapout

import (
	"cmp"
	"slices"

	"github.com/iskra-go/iskra/internal/ident"
)

const (
	// An executor is worth waiting for when it holds a fifth of a reducer's input.
	preferredShare = 5
	// maxPreferred bounds the maps, and the reducers, of a shuffle that has preferences at all.
	maxPreferred = 1000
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

// Preferred lists, for each reducer, the executors that hold at least a fifth of its input and
// at least minBytes of it. It is nil if no reducer has any, and for a wide shuffle.
func (m *Master) Preferred(id ident.Shuffle, minBytes int64) [][]ident.Executor {
	reducers, outputs := m.snapshot(id)
	var bytes int64
	outputs = slices.DeleteFunc(outputs, func(o output) bool { return o.status == nil })
	for _, o := range outputs {
		bytes += o.status.Bytes
	}
	if reducers > maxPreferred || len(outputs) > maxPreferred || bytes < minBytes {
		return nil
	}
	slices.SortFunc(outputs, func(a, b output) int { return cmp.Compare(a.at.Executor, b.at.Executor) })
	var preferred [][]ident.Executor
	totals, held, size := m.ReduceSizes(id), make([]int64, reducers), codeSizes()
	for i, o := range outputs {
		o.status.sizes.each(reducers, func(r int, c byte) { held[r] += size[c] })
		if i+1 < len(outputs) && outputs[i+1].at == o.at {
			continue
		}
		for r, total := range totals {
			if held[r] >= max(minBytes, 1) && held[r]*preferredShare >= total {
				if preferred == nil {
					preferred = make([][]ident.Executor, reducers)
				}
				preferred[r] = append(preferred[r], o.at.Executor)
			}
		}
		clear(held)
	}
	return preferred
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
