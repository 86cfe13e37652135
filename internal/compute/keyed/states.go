package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Combiner folds a key's values into a state. Add and Merge may change and return their first argument.
type Combiner[V, A any] struct {
	Create func(V) A
	Add    func(A, V) A
	Merge  func(A, A) A
}

// Merging is the combiner for states that c has made.
func (c Combiner[V, A]) Merging() Combiner[A, A] {
	return Combiner[A, A]{Create: func(a A) A { return a }, Add: c.Merge, Merge: c.Merge}
}

// states is a table of keys and their states.
type states[K comparable, V, A any] struct {
	Combiner[V, A]
	types[K, A]
	budget spill.Budget
	index  table.Index[K]
	states []A
	ids    []uint32

	// States that hold pointers are measured by walking them, which is done when they may have doubled.
	inputs   *codec.Untyped
	owned    []V
	arena    codec.Arena
	measured int64
	added    int64   // bytes of input since then
	growth   float64 // bytes of state for each byte of input, as last seen
}

func newStates[K comparable, V, A any](space *spill.Space, c Combiner[V, A]) (*states[K, V, A], error) {
	t, err := typesOf[K, A]()
	if err != nil {
		return nil, err
	}
	inputs, err := codec.Of(record.TypeOf[V]())
	return &states[K, V, A]{Combiner: c, types: t, inputs: inputs, budget: space.Budget(), growth: 2}, err
}

// add folds in a batch whose keys are loaded, and reports whether there is room for more.
func (s *states[K, V, A]) add(batch []Pair[K, V], dense bool) bool {
	s.ids = s.index.Insert(s.keys, s.ids)
	if n := s.index.Len(); n > cap(s.states) {
		s.states = append(table.Make[A](2 * n)[:0], s.states...)
	}
	table.Prefetch(s.states, s.ids)
	if s.values.Flat() {
		s.addFlat(batch)
	} else {
		s.addDeep(batch, dense)
	}
	// Half as much again is for the moment at which the table doubles.
	size := (s.index.Size() + int64(cap(s.states))*table.SizeOf[A]()) * 3 / 2
	return s.budget.Hold(size+s.measured+s.unmeasured()) && s.index.Len() < table.MaxKeys
}

func (s *states[K, V, A]) addFlat(batch []Pair[K, V]) {
	states, create, add := s.states, s.Create, s.Add
	for i, id := range s.ids[:len(batch)] {
		if int(id) < len(states) {
			states[id] = add(states[id], batch[i].Value)
		} else {
			states = append(states, create(batch[i].Value))
		}
	}
	s.states = states
}

// addDeep copies the values first. Any of them may become part of a state, and be changed there
// while a cache still holds it, or pin the buffer that it was cut from.
func (s *states[K, V, A]) addDeep(batch []Pair[K, V], dense bool) {
	s.owned = table.Resize(s.owned, len(batch))
	for i := range batch {
		s.owned[i] = batch[i].Value
	}
	s.added += int64(len(batch))*max(table.SizeOf[V](), 8) + s.inputs.Size(record.Of(s.owned))
	if !dense {
		s.inputs.Clone(record.Of(s.owned), &s.arena)
	}
	before := len(s.states)
	for i, id := range s.ids[:len(batch)] {
		if int(id) < len(s.states) {
			s.states[id] = s.Add(s.states[id], s.owned[i])
		} else {
			s.states = append(s.states, s.Create(s.owned[i]))
		}
	}
	s.measured += s.values.Size(record.Of(s.states[before:])) // a new state may be far larger than its value
	if s.unmeasured() > max(s.measured, 8*int64(len(s.states)), 64<<10) {
		s.measure()
	}
}

func (s *states[K, V, A]) unmeasured() int64 { return int64(float64(s.added) * s.growth) }

func (s *states[K, V, A]) measure() {
	s.values.Clone(record.Of(s.states), &s.arena) // lets go of the values that were not kept, between those that were
	size := s.values.Size(record.Of(s.states))
	s.growth = max(float64(size-s.measured)/float64(s.added), 1)
	s.measured, s.added = size, 0
}

// drain gives out every key with its state, and empties the table.
func (s *states[K, V, A]) drain(out func([]Pair[K, A]) error) error {
	defer s.reset()
	return eachKey(&s.index, s.keys, func(batch []Pair[K, A], first int) {
		for i, state := range s.states[first:][:len(batch)] {
			batch[i].Value = state
		}
	}, out)
}

func (s *states[K, V, A]) reset() {
	s.index, s.states, s.measured, s.added = table.Index[K]{}, nil, 0, 0
	s.budget.Free()
}
