package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Combine gives out one state for each key. A key's values are added one by one in their order of
// arrival, however much memory there is, so even a sum of floats does not depend on that.
func Combine[K comparable, V, A any](space *spill.Space, in Input[K, V], c Combiner[V, A], out func([]Pair[K, A]) error) error {
	s, err := newStates[K](space, c)
	if err != nil {
		return err
	}
	defer s.reset()
	var rest overflow[K, V, A]
	defer rest.close()
	err = in.Each(func(batch []Pair[K, V]) error {
		if rest.values != nil {
			return rest.values.add(batch, in.Dense)
		}
		if err := table.Load(s.keys, batch); err != nil || s.add(batch, in.Dense) {
			return err
		}
		return rest.start(space, s)
	})
	if err != nil {
		return err
	}
	if rest.values == nil {
		return s.drain(out)
	}
	return rest.finish(space, c, out)
}

// overflow holds the states of a table that was full, and the values that came after that.
type overflow[K comparable, V, A any] struct {
	states *keySorter[K, A]
	values *keySorter[K, V]
}

func (o *overflow[K, V, A]) start(space *spill.Space, full *states[K, V, A]) (err error) {
	if o.states, err = newKeySorter[K, A](space, nil); err != nil {
		return err
	}
	if err := full.drain(func(batch []Pair[K, A]) error { return o.states.add(batch, true) }); err != nil {
		return err
	}
	if o.values, err = newKeySorter[K, V](space, nil); err != nil {
		return err
	}
	o.values.count = o.states.count
	return o.states.Spill()
}

func (o *overflow[K, V, A]) close() {
	if o.states != nil {
		o.states.Close()
	}
	if o.values != nil {
		o.values.Close()
	}
}

// finish gives out the keys in their order of arrival.
func (o *overflow[K, V, A]) finish(space *spill.Space, c Combiner[V, A], out func([]Pair[K, A]) error) error {
	codec := o.states.codec
	byPosition := spill.NewSorter(space, codec, spill.Order{Prefixes: func(dst []uint64, batch record.Batch) error {
		records := record.Slice[numbered[K, A]](batch)
		for i := range records {
			dst[i] = records[i].Position
		}
		return nil
	}})
	defer byPosition.Close()
	folded := newBatcher(func(batch []numbered[K, A]) error { return byPosition.Add(record.Of(batch), false) })
	if err := o.fold(c, func(one []numbered[K, A]) error { return folded.add(one[0], codec.Size(record.Of(one))) }); err != nil {
		return err
	}
	if err := folded.flush(); err != nil {
		return err
	}
	o.close()

	next, err := byPosition.Sorted()
	if err != nil {
		return err
	}
	var pairs []Pair[K, A]
	return spill.Drain(next, func(batch record.Batch) error {
		pairs = table.Resize(pairs, batch.Len())
		for i, r := range record.Slice[numbered[K, A]](batch) {
			pairs[i] = Pair[K, A]{r.Key, r.Value}
		}
		return out(pairs)
	})
}

// fold adds each key's values to its state, if it has one, and gives out the keys one at a time.
func (o *overflow[K, V, A]) fold(c Combiner[V, A], out func(one []numbered[K, A]) error) error {
	states, err := o.states.stream()
	if err != nil {
		return err
	}
	values, err := o.values.stream()
	if err != nil {
		return err
	}
	one, started := make([]numbered[K, A], 1), false
	state := &one[0]
	take := func(only []numbered[K, A]) error {
		*state, started = only[0], true
		return nil
	}
	add := func(records []numbered[K, V]) error {
		for i := range records {
			if r := &records[i]; started {
				state.Value = c.Add(state.Value, r.Value)
			} else {
				*state, started = numbered[K, A]{r.Key, c.Create(r.Value), r.Position}, true
			}
		}
		return nil
	}
	readStates, readValues := states.read, values.read
	return union(states, values, func(hasState, hasValues bool) error {
		started = false
		if hasState {
			if err := drain(readStates, take); err != nil {
				return err
			}
		}
		if hasValues {
			if err := drain(readValues, add); err != nil {
				return err
			}
			state.Key = values.keys.Common(state.Key, values.key)
		}
		return out(one)
	})
}

// Precombiner combines what it cheaply can before a shuffle. A key may come out of it many times,
// and how many depends on the memory. Its first time is always in its order of arrival, which is
// all that the order of [Combine] after the shuffle goes by.
type Precombiner[K comparable, V, A any] struct {
	table *states[K, V, A]
	out   func([]Pair[K, A]) error

	seen, nextReview int // records since the table was last empty
	bypass           int // records still to pass through uncombined
	nextBypass       int
	passed           []Pair[K, A]
}

// firstReview is how many records the table is given to show that keys repeat.
const firstReview = 1 << 16

// NewPrecombiner makes an empty Precombiner.
func NewPrecombiner[K comparable, V, A any](space *spill.Space, c Combiner[V, A], out func([]Pair[K, A]) error) (*Precombiner[K, V, A], error) {
	s, err := newStates[K](space, c)
	return &Precombiner[K, V, A]{table: s, out: out, nextReview: firstReview, nextBypass: 16 * firstReview}, err
}

// Add takes a batch.
func (p *Precombiner[K, V, A]) Add(batch []Pair[K, V]) error {
	if p.bypass > 0 {
		return p.pass(batch)
	}
	if err := table.Load(p.table.keys, batch); err != nil {
		return err
	}
	room := p.table.add(batch, false)
	if p.seen += len(batch); room && p.seen < p.nextReview {
		return nil
	}
	// A table costs more than it saves unless it removes a fair part of the records.
	// Later records may differ, so it is tried again, at growing intervals.
	if p.table.index.Len() > p.seen/8*7 {
		p.bypass, p.nextBypass = p.nextBypass, min(4*p.nextBypass, 1<<28)
	} else if room {
		p.nextReview *= 2
		return nil
	}
	return p.Flush()
}

func (p *Precombiner[K, V, A]) pass(batch []Pair[K, V]) error {
	p.bypass -= len(batch)
	p.passed = table.Resize(p.passed, len(batch))
	create := p.table.Create
	for i := range batch {
		p.passed[i] = Pair[K, A]{batch[i].Key, create(batch[i].Value)}
	}
	return p.out(p.passed)
}

// Flush gives out all that the table holds.
func (p *Precombiner[K, V, A]) Flush() error {
	p.seen, p.nextReview = 0, firstReview
	return p.table.drain(p.out)
}
