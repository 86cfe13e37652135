package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Combine gives out one state for each key. A key's values are added one by one in their order of
// arrival, however much memory there is, so even a sum of floats does not depend on that.
func Combine(space *spill.Space, in Input, c Combiner, out record.Sink) error {
	table, err := newStates(space, in.Type, c)
	if err != nil {
		return err
	}
	defer table.reset()
	rest := overflow{space: space, table: table}
	defer rest.close()
	err = in.Each(func(batch record.Batch) error {
		if rest.values != nil {
			return rest.values.add(batch, in.Dense)
		}
		room, err := table.add(batch, in.Dense)
		if err != nil || room {
			return err
		}
		return rest.start()
	})
	if err != nil {
		return err
	}
	if rest.values == nil {
		return table.drain(out)
	}
	return rest.finish(out)
}

// overflow holds the states of a table that was full, and the values that came after that.
type overflow struct {
	space          *spill.Space
	table          *states
	states, values *keySorter
}

func (o *overflow) start() (err error) {
	in, out := o.table.in, o.table.out
	if o.states, err = newKeySorter(o.space, out.Type, out.keys, nil); err != nil {
		return err
	}
	if err := o.table.drain(func(batch record.Batch) error { return o.states.add(batch, true) }); err != nil {
		return err
	}
	if o.values, err = newKeySorter(o.space, in.Type, in.keys, nil); err != nil {
		return err
	}
	o.values.count = o.states.count
	return o.states.Spill()
}

func (o *overflow) close() {
	if o.states != nil {
		o.states.Close()
	}
	if o.values != nil {
		o.values.Close()
	}
}

// finish gives out the keys in their order of arrival.
func (o *overflow) finish(out record.Sink) error {
	numbered := o.states.numbered
	byPosition := spill.NewSorter(o.space, numbered.codec, spill.Order{Prefixes: func(dst []uint64, batch record.Batch) error {
		numbered.position.Type.Column(record.Of(dst[:batch.Len()])).Copy(numbered.position.Of(batch))
		return nil
	}})
	defer byPosition.Close()
	folded := newBatcher(numbered.Type, func(batch record.Batch) error { return byPosition.Add(batch, false) })
	if err := o.fold(folded); err != nil {
		return err
	}
	o.close()

	next, err := byPosition.Sorted()
	if err != nil {
		return err
	}
	pairs := record.Buffer{Type: numbered.record.Type}
	return spill.Drain(next, func(batch record.Batch) error { return out(pairs.Load(numbered.record.Of(batch))) })
}

// fold adds each key's values to its state, if it has one, and gives out the numbered states.
func (o *overflow) fold(out *batcher) error {
	states, err := o.states.stream()
	if err != nil {
		return err
	}
	values, err := o.values.stream()
	if err != nil {
		return err
	}
	numbered, from, to := o.states.numbered, o.table.in, o.table.out
	var one record.Batch // the numbered state of the current key
	var started int
	var zeros repeated
	take := func(only record.Batch) error {
		started = numbered.Copy(one, only)
		return nil
	}
	add := func(records record.Batch) error {
		if started == 0 {
			to.key.Of(one).Copy(from.key.Of(records))
			*numbered.positionOf(one, 0) = *o.values.numbered.positionOf(records, 0)
		}
		err := o.table.fold(to.value.Of(one), started, zeros.times(records.Len()), from.value.Of(records))
		started = 1
		return err
	}
	readStates, readValues := states.read, values.read
	err = union(states, values, func(hasState, hasValues bool) error {
		one, started = out.next(), 0
		if hasState {
			if err := spill.Drain(readStates, take); err != nil {
				return err
			}
		}
		if hasValues {
			if err := spill.Drain(readValues, add); err != nil {
				return err
			}
			to.keys.Unite(one.At(0), values.key.At(0))
		}
		if !hasState { // the table would have done this
			if err := to.keys.Canonicalize(one.At(0)); err != nil {
				return err
			}
		}
		return out.added(numbered.codec.Size(one))
	})
	if err != nil {
		return err
	}
	return out.flush()
}
