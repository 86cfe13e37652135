package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Combine gives out one state for each key. A key's values are added one by one in their order of
// arrival, however much memory there is, so even a sum of floats does not depend on that.
func Combine(space *spill.Space, in Input, c Combiner, out record.Sink) error {
	held, err := newStates(space, in.Type, c)
	if err != nil {
		return err
	}
	defer held.reset()
	var rest *deck // the states of the table when it was full, and the values that came after that
	defer func() { rest.close() }()
	err = in.Each(func(batch record.Batch) error {
		if rest != nil {
			return rest.piles[1].add(batch)
		}
		room, err := held.add(batch, in.Dense)
		if err != nil || room {
			return err
		}
		rest = newDeck(space, held.in.keys, numbered(c.Type), numbered(in.Type), table.Index{})
		rest.piles[1].next = uint64(held.index.Len())
		if err := held.drain(rest.piles[0].add); err != nil {
			return err
		}
		return rest.piles[0].Finish()
	})
	if err != nil {
		return err
	}
	if rest == nil {
		return held.drain(out)
	}
	return combineDeck(rest, held, out)
}

// combineDeck gives out the keys of a deck of states and values, in their order of arrival.
func combineDeck(d *deck, empty *states, out record.Sink) error {
	t := d.piles[0].numbered
	f := folder{table: empty, numbered: t, results: t.newSorter(d.space), scratch: record.Buffer{Type: t.Type}}
	defer f.results.Close()
	if err := f.foldDeck(d); err != nil {
		return err
	}
	empty.reset()
	next, err := f.results.Sorted()
	if err != nil {
		return err
	}
	pairs := record.Buffer{Type: t.record.Type}
	return spill.Drain(next, func(batch record.Batch) error { return out(pairs.Load(t.record.Of(batch))) })
}

// folder combines the buckets of a deck, one at a time.
type folder struct {
	table    *states
	firsts   []uint64      // the position of each key of the table
	numbered *numberedType // of a key and its state
	results  *spill.Sorter
	scratch  record.Buffer
}

func (f *folder) foldDeck(d *deck) error {
	return d.each(func(bucket int) error { return f.foldBucket(d, bucket) })
}

// foldBucket never starts a bucket afresh, since the user's function must see each value once.
// If the table fills, its states are dealt again along with what is unread.
func (f *folder) foldBucket(d *deck, bucket int) error {
	var rest *deck
	defer func() { rest.close() }()
	var read int64
	addValues := func(batch record.Batch) (bool, error) { return f.table.add(batch, true) }
	for i, add := range []func(record.Batch) (room bool, err error){f.table.restore, addValues} {
		from := &d.piles[i]
		err := from.Each(bucket, func(batch record.Batch) error {
			if rest != nil {
				return rest.piles[i].deal(batch)
			}
			room, err := add(batch)
			if err != nil {
				return err
			}
			f.firsts = from.numbered.appendFirsts(f.firsts, batch, f.table.ids)
			read += int64(batch.Len())
			// One state cannot be divided, however large it is.
			if room || read == d.len(bucket) || f.table.index.Len() == 1 {
				return nil
			}
			rest = d.below(read, d.len(bucket), table.Index{})
			defer f.table.reset()
			return f.give(rest.piles[0].deal)
		})
		if err != nil {
			return err
		}
	}
	if rest != nil {
		d.drop(bucket)
		return f.foldDeck(rest)
	}
	if err := f.results.AddSorted(f.give); err != nil {
		return err
	}
	// The next bucket is about as large, so a table that is kept will not have to grow.
	f.table.clear()
	if !f.table.hold() {
		f.table.reset()
	}
	return nil
}

// give gives out the table's keys with their states and positions, and forgets the positions.
func (f *folder) give(out record.Sink) error {
	firsts := f.firsts
	f.firsts = f.firsts[:0]
	return f.table.each(func(batch record.Batch) error {
		records := f.scratch.Reuse(batch.Len())
		f.numbered.record.Of(records).Copy(f.numbered.record.Of(batch))
		f.numbered.position.Of(records).Copy(f.numbered.positions(firsts))
		firsts = firsts[batch.Len():]
		defer f.numbered.release(records)
		return out(records)
	})
}
