package keyed

import (
	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/record"
	"github.com/iskra-go/iskra/internal/spill"
	"github.com/iskra-go/iskra/internal/table"
)

// Groups is keys and their values in memory. It never changes, so goroutines may share it.
type Groups[K comparable, V any] struct {
	index  table.Index[K]
	values []V
	// The values of key i are those from starts[i] up to starts[i+1]. Nil means that each key has one.
	starts []uint32
}

// of gives the values of a key, in their order of arrival.
func (g *Groups[K, V]) of(id uint32) []V {
	from, to := id, id+1
	if g.starts != nil {
		from, to = g.starts[from], g.starts[to]
	}
	return g.values[from:to:to]
}

// gatherer collects records for Groups.
type gatherer[K comparable, V any] struct {
	types[K, V]
	index    table.Index[K]
	keyOf    spill.List
	values   spill.List
	ids      []uint32
	valueBuf []V
}

func newGatherer[K comparable, V any]() (*gatherer[K, V], error) {
	t, err := typesOf[K, V]()
	ids, _ := codec.Of(record.TypeOf[uint32]()) // every number has a codec
	return &gatherer[K, V]{types: t, keyOf: spill.NewList(ids), values: spill.NewList(t.values)}, err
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
	// Decoded strings pin their frames, keys and all, and only the values are counted here.
	g.values.Append(record.Of(g.valueBuf), dense && g.keys.HashIsKey())
	return nil
}

// size includes what finish will allocate.
func (g *gatherer[K, V]) size() int64 {
	return g.index.Size()*3/2 + g.keyOf.Size() + g.values.Size() + int64(g.values.Len())*table.SizeOf[V]()
}

// finish sorts the values by key, by counting, and empties the gatherer.
func (g *gatherer[K, V]) finish() *Groups[K, V] {
	defer g.reset()
	groups := &Groups[K, V]{index: g.index, values: table.Make[V](g.values.Len())}
	if g.index.Len() == g.values.Len() {
		at := 0
		for _, page := range g.values.Pages() {
			at += copy(groups.values[at:], record.Slice[V](page))
		}
		return groups
	}
	// Counts are kept two places on, so that filling moves each key's start into its own place.
	starts := make([]uint32, g.index.Len()+2)
	for _, page := range g.keyOf.Pages() {
		for _, id := range record.Slice[uint32](page) {
			starts[id+2]++
		}
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	values := groups.values
	for p, page := range g.values.Pages() {
		ids := record.Slice[uint32](g.keyOf.Pages()[p])
		for i, v := range record.Slice[V](page) {
			id := ids[i]
			values[starts[id+1]] = v
			starts[id+1]++
		}
	}
	groups.starts = starts[:len(starts)-1]
	return groups
}

// drain gives out the records in their order of arrival, and empties the gatherer.
func (g *gatherer[K, V]) drain(out func([]Pair[K, V]) error) error {
	defer g.reset()
	batch := make([]Pair[K, V], record.BatchLen(record.TypeOf[Pair[K, V]]()))
	for p, page := range g.values.Pages() {
		for ids, values := record.Slice[uint32](g.keyOf.Pages()[p]), record.Slice[V](page); len(ids) > 0; {
			n := min(len(ids), len(batch))
			if err := table.Restore(&g.index, g.keys, batch[:n], ids[:n]); err != nil {
				return err
			}
			for i, v := range values[:n] {
				batch[i].Value = v
			}
			if err := out(batch[:n]); err != nil {
				return err
			}
			ids, values = ids[n:], values[n:]
		}
	}
	return nil
}

func (g *gatherer[K, V]) reset() {
	g.index = table.Index[K]{}
	g.keyOf.Reset()
	g.values.Reset()
}

// Gather groups records that are known to fit in memory.
func Gather[K comparable, V any](in Input[K, V]) (*Groups[K, V], error) {
	g, err := newGatherer[K, V]()
	if err != nil {
		return nil, err
	}
	if err := in.Each(func(batch []Pair[K, V]) error { return g.add(batch, in.Dense) }); err != nil {
		return nil, err
	}
	return g.finish(), nil
}

// bag is a whole input: as groups if it fits the budget, and else in a sorter.
type bag[K comparable, V any] struct {
	types[K, V]
	budget spill.Budget
	groups *Groups[K, V]
	sorter *spill.Sorter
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
			return b.sorter.Add(record.Of(batch), in.Dense)
		}
		if err := g.add(batch, in.Dense); err != nil {
			return err
		}
		if b.budget.Hold(g.size()) && g.values.Len() < table.MaxKeys {
			return nil
		}
		defer b.budget.Free()
		b.sorter = b.newSorter(space, cmp)
		return g.drain(func(batch []Pair[K, V]) error { return b.sorter.Add(record.Of(batch), true) })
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
