package ops

import (
	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/rank"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/typed"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// RankedMap is a [Map] whose records keep their ranks.
type RankedMap struct{ *Map }

// Compute implements [pipeline.Operator].
func (m RankedMap) Compute(c *pipeline.Call, out record.Sink) error {
	var held []uint64 // the ranks of the records in the outlet
	o := m.outlet(c, func(batch record.Batch) error {
		c.SetRanks(held)
		held = held[:0]
		return out(batch)
	})
	f := c.Func(m.F)
	return c.Read(0, func(in record.Batch) error {
		for ranks := c.Ranks(); in.Len() > 0; {
			room := o.Room(in.Len())
			n, before := room.Len(), len(held)
			var err error
			if held, err = m.step(f, room, in.Cut(0, n), ranks[:n], held); err != nil {
				return err
			}
			if err := o.Advance(len(held) - before); err != nil {
				return err
			}
			in, ranks = in.From(n), ranks[n:]
		}
		return o.Flush()
	})
}

// step is that of the Map, and appends the ranks of the records that it makes to made.
func (m RankedMap) step(f *pipeline.Func, to, from record.Batch, ranks, made []uint64) ([]uint64, error) {
	if !m.Drops {
		_, err := m.apply(f, to, from)
		return append(made, ranks...), err
	}
	// A loop says only how many records it has kept, so it is given one at a time.
	dst, src, kept := m.Computed.To.Of(to), m.Computed.From.Of(from), 0
	for i, rank := range ranks {
		n, err := typed.Run(m.Loop, f, dst.Cut(kept, kept+1), src.Cut(i, i+1))
		if err != nil {
			return nil, err
		}
		if n == 1 {
			made = append(made, rank)
			kept++
		}
	}
	return made, nil
}

// RankedCombine is [Combine] for a shuffle of states with places, of so many runs. It gives the keys in that order.
type RankedCombine struct {
	States pipeline.Opener[keyed.Fold]
	Runs   uint64
}

// Compute implements [pipeline.Operator].
func (r RankedCombine) Compute(c *pipeline.Call, out record.Sink) error {
	placed := rank.Places(c.Type())
	sorter := spill.NewSorter(c.Space(), pipeline.Must(codec.Of(placed.Type)), placed.Order(r.Runs))
	defer sorter.Close()
	in := keyed.Input{Type: placed.Type, Dense: true, Each: func(sink record.Sink) error { return c.ReadShuffle(0, placed.Type, sink) }}
	combiner := keyed.Combiner{Type: placed.Type, Fold: placed.Earliest(r.States.Open(&c.Scope))}
	if err := keyed.Combine(c.Space(), in, combiner, func(batch record.Batch) error { return sorter.Add(batch, false) }); err != nil {
		return err
	}
	next, err := sorter.Sorted()
	if err != nil {
		return err
	}
	return spill.Drain(next, func(batch record.Batch) error { return out(placed.Unwrap(batch)) })
}
