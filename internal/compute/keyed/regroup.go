package keyed

import (
	"reflect"

	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// maxInline is the most bytes that a group may have and still travel with its key. A merge holds some from each run.
const maxInline = 16 << 10

// regrouper puts the groups of a bag that did not fit in the order of their first records.
//
// Each key becomes an entry, which is sorted by that position. An entry has the values in a slice,
// in their order of arrival. If they are many it has a slip instead, and they are on the shelf, in their final order.
type regrouper struct {
	*bag
	compare    func(a, b record.Ref) int // of values; may be nil
	entry      *numberedType             // starts with the key
	list, slip record.Field
	entries    *spill.Sorter
	shelf      *spill.Shelf
}

// newRegrouper makes a regrouper, which must be closed.
func newRegrouper(b *bag, compare func(a, b record.Ref) int) *regrouper {
	list := record.TypeFor(reflect.SliceOf(b.value.Type.Reflect()))
	entry := numbered(record.StructOf(b.key.Type, record.StructOf(list, record.TypeOf[*spill.Slip]())))
	values := entry.record.Field(1)
	return &regrouper{
		bag: b, compare: compare, entry: entry, list: values.Field(0), slip: values.Field(1),
		entries: entry.newSorter(b.space), shelf: spill.NewShelf(b.space, b.valueCodec),
	}
}

func (r *regrouper) slipOf(entries record.Batch, i int) **spill.Slip {
	return record.Ptr[*spill.Slip](r.slip.In(entries.At(i)))
}

// each gives f the entries, in order.
func (r *regrouper) each(f record.Sink) error {
	err := r.eachPart(r.deck, func(p part) error {
		return r.entries.AddSorted(func(out record.Sink) error {
			if p.groups == nil {
				return r.enterHotKey(p, out)
			}
			return r.enterGroups(p, out)
		})
	})
	if err != nil {
		return err
	}
	if err := r.shelf.Open(false); err != nil {
		return err
	}
	next, err := r.entries.Sorted()
	if err != nil {
		return err
	}
	return spill.Drain(next, f)
}

func (r *regrouper) enterGroups(p part, out record.Sink) error {
	reader := groupReader{compare: r.compare, sorted: record.Buffer{Type: r.value.Type}}
	return eachKey(&p.groups.index, r.keys, r.entry.Type, func(entries record.Batch, first int) error {
		r.entry.position.Of(entries).Copy(r.entry.positions(p.firsts[first:]))
		lists := r.list.Of(entries)
		for i := range entries.Len() {
			values := p.groups.of(first + i)
			var slip *spill.Slip
			if r.sizeOf(values) > maxInline {
				reader.start(values)
				put, err := r.shelf.Put(func(sink record.Sink) error { return spill.Drain(reader.next, sink) })
				if err != nil {
					return err
				}
				values, slip = record.Batch{}, &put
			}
			lists.SetSlice(i, values)
			*r.slipOf(entries, i) = slip
		}
		return out(entries)
	})
}

func (r *regrouper) enterHotKey(p part, out record.Sink) error {
	var (
		key    table.Index // so that it comes out as it would from any table
		ids    []uint32
		firsts []uint64
	)
	buffer := record.Buffer{Type: r.value.Type}
	values := func(sink record.Sink) error {
		return p.records(0, func(batch record.Batch) error {
			if err := r.keys.Load(batch); err != nil {
				return err
			}
			ids = key.Insert(r.keys, ids)
			firsts = p.deck.piles[0].numbered.appendFirsts(firsts, batch, ids)
			return sink(buffer.Load(r.value.Of(batch)))
		})
	}
	slip, err := r.shelf.Put(func(sink record.Sink) error { return r.inOrder(values, sink) })
	if err != nil {
		return err
	}
	return eachKey(&key, r.keys, r.entry.Type, func(entry record.Batch, _ int) error {
		*r.entry.positionOf(entry, 0) = firsts[0]
		*r.slipOf(entry, 0) = &slip
		return out(entry)
	})
}

// inOrder passes on any number of values in compare's order.
func (r *regrouper) inOrder(values func(record.Sink) error, out record.Sink) error {
	if r.compare == nil {
		return values(out)
	}
	noPrefixes := func(dst []uint64, _ record.Batch) error {
		clear(dst)
		return nil
	}
	sorter := spill.NewSorter(r.space, r.valueCodec, spill.Order{Prefixes: noPrefixes, Tie: r.compare})
	defer sorter.Close()
	if err := values(func(batch record.Batch) error { return sorter.Add(batch, r.keys.HashIsKey()) }); err != nil {
		return err
	}
	next, err := sorter.Sorted()
	if err != nil {
		return err
	}
	return spill.Drain(next, out)
}

// group is the rest of [Group].
func (r *regrouper) group(result *record.Type, out record.Sink) error {
	results, list := record.Buffer{Type: result}, result.Field(1)
	return r.each(func(entries record.Batch) error {
		batch := results.Reuse(entries.Len())
		r.key.Of(batch).Copy(r.key.Of(entries))
		lists, inline := list.Of(batch), r.list.Of(entries)
		given := 0
		for i := range entries.Len() {
			slip := *r.slipOf(entries, i)
			if slip == nil {
				lists.SetSlice(i, inline.Slice(i, r.value.Type))
				continue
			}
			// A large group ends a batch, so that only one is in memory.
			values, err := r.unshelve(*slip)
			if err != nil {
				return err
			}
			lists.SetSlice(i, values)
			if err := out(batch.Cut(given, i+1)); err != nil {
				return err
			}
			lists.SetSlice(i, record.Batch{})
			given = i + 1
		}
		if given == batch.Len() {
			return nil
		}
		return out(batch.From(given))
	})
}

func (r *regrouper) unshelve(slip spill.Slip) (record.Batch, error) {
	values, filled := r.value.Type.Make(slip.Len), 0
	r.shelf.Seek(slip)
	err := spill.Drain(r.shelf.Next, func(batch record.Batch) error {
		filled += r.value.Type.Copy(values.From(filled), batch)
		return nil
	})
	return values, err
}

// stream is the rest of [Stream].
func (r *regrouper) stream(f func(key record.Ref, next func() (record.Batch, error)) error) error {
	reader := groupReader{compare: r.compare, sorted: record.Buffer{Type: r.value.Type}}
	fromEntry, fromShelf := reader.next, r.shelf.Next
	return r.each(func(entries record.Batch) error {
		inline := r.list.Of(entries)
		for i := range entries.Len() {
			next := fromEntry
			if slip := *r.slipOf(entries, i); slip != nil {
				r.shelf.Seek(*slip)
				next = fromShelf
			} else {
				reader.start(inline.Slice(i, r.value.Type))
			}
			if err := f(entries.At(i), next); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *regrouper) close() {
	r.entries.Close()
	r.shelf.Close()
}
