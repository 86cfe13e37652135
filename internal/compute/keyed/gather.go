package keyed

import (
	"slices"

	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Groups is keys and their values in memory. It never changes, so goroutines may share it.
type Groups[K comparable, V any] struct {
	index  table.Index[K]
	values []V
	// The values of key i are those from starts[i] up to starts[i+1]. Nil means that each key has one.
	starts []uint32
	// keys, if equal keys may differ in their zones, has the key that each value came with.
	keys []K
}

// span says where the values of a key are. They are in their order of arrival.
func (g *Groups[K, V]) span(id uint32) (from, to uint32) {
	if g.starts == nil {
		return id, id + 1
	}
	return g.starts[id], g.starts[id+1]
}

func (g *Groups[K, V]) of(id uint32) []V {
	from, to := g.span(id)
	return g.values[from:to:to]
}

// gatherer collects records for Groups.
type gatherer[K comparable, V any] struct {
	types[K, V]
	index    table.Index[K]
	keyOf    spill.List
	values   spill.List
	zoned    spill.List // of keys, for Groups.keys
	ids      []uint32
	valueBuf []V
	keyBuf   []K
}

func newGatherer[K comparable, V any]() (*gatherer[K, V], error) {
	t, err := typesOf[K, V]()
	if err != nil {
		return nil, err
	}
	ids, _ := codec.Of(record.TypeOf[uint32]()) // every number has a codec
	keys, _ := codec.Of(record.TypeOf[K]())     // as have the parts of a pair that has one
	return &gatherer[K, V]{types: t, keyOf: spill.NewList(ids), values: spill.NewList(t.values), zoned: spill.NewList(keys)}, nil
}

func (g *gatherer[K, V]) add(batch []Pair[K, V], dense bool) error {
	if err := table.Load(g.keys, batch); err != nil {
		return err
	}
	g.ids = g.index.Insert(g.keys, g.ids)
	g.keyOf.Append(record.Of(g.ids), true)
	g.valueBuf = table.Resize(g.valueBuf, len(batch))
	for i := range batch {
		g.valueBuf[i] = batch[i].Value
	}
	g.values.Append(record.Of(g.valueBuf), dense)
	if g.keys.Zoned() {
		g.keyBuf = table.Resize(g.keyBuf, len(batch))
		for i := range batch {
			g.keyBuf[i] = batch[i].Key
		}
		g.zoned.Append(record.Of(g.keyBuf), false)
	}
	return nil
}

func (g *gatherer[K, V]) size() int64 {
	return g.index.Size() + g.keyOf.Size() + g.values.Size() + g.zoned.Size()
}

// pointedTo is the part of size that the values point to.
func (g *gatherer[K, V]) pointedTo() int64 {
	return g.values.Size() - int64(g.values.Len())*table.SizeOf[V]()
}

// sortedSize is what finish will allocate.
func (g *gatherer[K, V]) sortedSize() int64 {
	return int64(g.values.Len())*table.SizeOf[V]() + int64(g.zoned.Len())*table.SizeOf[K]()
}

// finish sorts the values by key, by counting, and empties the gatherer.
func (g *gatherer[K, V]) finish() *Groups[K, V] {
	defer g.reset()
	groups := &Groups[K, V]{index: g.index}
	var starts []uint32
	if g.index.Len() < g.values.Len() {
		starts = startsOf(&g.keyOf, g.index.Len())
		groups.starts = starts[:len(starts)-1]
	}
	if g.keys.Zoned() {
		groups.keys = sortByKey[K](&g.zoned, &g.keyOf, slices.Clone(starts))
	}
	groups.values = sortByKey[V](&g.values, &g.keyOf, starts)
	return groups
}

// startsOf gives where each key's values will start, one place on: key i's start is at i+1.
func startsOf(keyOf *spill.List, keys int) []uint32 {
	starts := make([]uint32, keys+2)
	for _, page := range keyOf.Pages() {
		for _, id := range record.Slice[uint32](page) {
			starts[id+2]++
		}
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	return starts
}

// sortByKey orders a list by its items' keys. starts is from startsOf, or nil if no key has two items.
// Counting up moves each key's start into its own place.
func sortByKey[T any](list, keyOf *spill.List, starts []uint32) []T {
	sorted, at := table.Make[T](list.Len()), 0
	for p, page := range list.Pages() {
		if starts == nil {
			at += copy(sorted[at:], record.Slice[T](page))
			continue
		}
		ids := record.Slice[uint32](keyOf.Pages()[p])
		for i, v := range record.Slice[T](page) {
			id := ids[i]
			sorted[starts[id+1]] = v
			starts[id+1]++
		}
	}
	return sorted
}

// drain gives out the records in their order of arrival, and empties the gatherer.
func (g *gatherer[K, V]) drain(out func([]Pair[K, V]) error) error {
	defer g.reset()
	batch := make([]Pair[K, V], record.BatchLen(record.TypeOf[Pair[K, V]]()))
	for p, page := range g.values.Pages() {
		ids, values := record.Slice[uint32](g.keyOf.Pages()[p]), record.Slice[V](page)
		for at := 0; at < len(ids); at += len(batch) {
			n := min(len(ids)-at, len(batch))
			if g.keys.Zoned() {
				for i, key := range record.Slice[K](g.zoned.Pages()[p])[at:][:n] {
					batch[i].Key = key
				}
			} else if err := table.Restore(&g.index, g.keys, batch[:n], ids[at:][:n]); err != nil {
				return err
			}
			for i, v := range values[at:][:n] {
				batch[i].Value = v
			}
			if err := out(batch[:n]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *gatherer[K, V]) reset() {
	g.index = table.Index[K]{}
	g.keyOf.Reset()
	g.values.Reset()
	g.zoned.Reset()
}

// Gather groups records in memory, and leaves what they point to where it is. Before each step
// it tells hold how many bytes it is about to take in all, and it stops if hold fails. Up to
// borrowed bytes of what the values point to are the caller's to count.
func Gather[K comparable, V any](in Input[K, V], borrowed int64, hold func(bytes int64) error) (*Groups[K, V], error) {
	g, err := newGatherer[K, V]()
	if err != nil {
		return nil, err
	}
	owned := func() int64 { return g.size() - min(borrowed, g.pointedTo()) }
	err = in.Each(func(batch []Pair[K, V]) error {
		if err := hold(owned() + g.index.Growth(len(batch))); err != nil {
			return err
		}
		return g.add(batch, true)
	})
	if err == nil {
		err = hold(owned() + g.sortedSize())
	}
	if err != nil {
		return nil, err
	}
	size := owned()
	return g.finish(), hold(size)
}

// bag is a whole input: as groups if it fits the budget, and else in a sorter.
type bag[K comparable, V any] struct {
	types[K, V]
	budget spill.Budget
	groups *Groups[K, V]
	sorter *keySorter[K, V]
}

// fill reads the input. Only a sorter applies cmp. The bag must be closed, whatever fill returns.
func (b *bag[K, V]) fill(space *spill.Space, in Input[K, V], cmp func(a, b V) int) error {
	b.budget = space.Budget()
	g, err := newGatherer[K, V]()
	if err != nil {
		return err
	}
	b.types = g.types
	err = in.Each(func(batch []Pair[K, V]) error {
		if b.sorter != nil {
			return b.sorter.add(batch, in.Dense)
		}
		// Decoded strings pin their frames, keys and all, and only the values are counted here.
		if err := g.add(batch, in.Dense && g.keys.HashIsKey()); err != nil {
			return err
		}
		// Half of the index again is for the moment at which it doubles.
		if b.budget.Hold(g.size()+g.sortedSize()+g.index.Size()/2) && g.values.Len() < table.MaxKeys {
			return nil
		}
		defer b.budget.Free()
		sorter, err := newKeySorter[K](space, cmp)
		if err != nil {
			return err
		}
		b.sorter = sorter
		return g.drain(func(batch []Pair[K, V]) error { return sorter.add(batch, true) })
	})
	if err == nil && b.sorter == nil {
		b.groups = g.finish()
	}
	return err
}

func (b *bag[K, V]) close() {
	if b.sorter != nil {
		b.sorter.Close()
	}
	b.budget.Free()
}
