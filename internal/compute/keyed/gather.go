package keyed

import (
	"slices"

	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Groups is keys and their values in memory. It never changes, so goroutines may share it.
type Groups struct {
	key, value *record.Type
	index      table.Index
	values     record.Batch
	// The values of key i are those from starts[i] up to starts[i+1]. Nil means that each key has one.
	starts []uint32
	// zoned, if equal keys may differ in their zones, has the key that each value came with.
	zoned record.Batch
}

// span says where the values of a key are. They are in their order of arrival.
func (g *Groups) span(id uint32) (from, to uint32) {
	if g.starts == nil {
		return id, id + 1
	}
	return g.starts[id], g.starts[id+1]
}

func (g *Groups) of(id int) record.Batch {
	from, to := g.span(uint32(id))
	return g.values.Cut(int(from), int(to))
}

var idType = record.TypeOf[uint32]()

// gatherer collects records for Groups.
type gatherer struct {
	*pairType
	index  table.Index
	keyOf  spill.List // the number of each value's key
	values spill.List
	zoned  spill.List // of keys, for Groups.zoned

	ids              []uint32
	keyBuf, valueBuf record.Buffer
}

func newGatherer(pairs *record.Type) (*gatherer, error) {
	t, err := newPairType(pairs)
	if err != nil {
		return nil, err
	}
	ids, _ := codec.Of(idType) // every number has a codec
	return &gatherer{
		pairType: t, keyOf: spill.NewList(ids), values: spill.NewList(t.valueCodec), zoned: spill.NewList(t.keyCodec),
		keyBuf: record.Buffer{Type: t.key.Type}, valueBuf: record.Buffer{Type: t.value.Type},
	}, nil
}

func (g *gatherer) add(batch record.Batch, dense bool) error {
	if err := g.keys.Load(batch); err != nil {
		return err
	}
	g.ids = g.index.Insert(g.keys, g.ids)
	g.keyOf.Append(record.Of(g.ids), true)
	g.values.Append(g.valueBuf.Load(g.value.Of(batch)), dense)
	if g.keys.Zoned() {
		g.zoned.Append(g.keyBuf.Load(g.key.Of(batch)), false)
	}
	return nil
}

func (g *gatherer) size() int64 {
	return g.index.Size() + g.keyOf.Size() + g.values.Size() + g.zoned.Size()
}

// pointedTo is the part of size that the values point to.
func (g *gatherer) pointedTo() int64 {
	return g.values.Size() - int64(g.values.Len())*g.value.Type.Size()
}

// sortedSize is what finish will allocate.
func (g *gatherer) sortedSize() int64 {
	return int64(g.values.Len())*g.value.Type.Size() + int64(g.zoned.Len())*g.key.Type.Size()
}

// finish sorts the values by key, by counting, and empties the gatherer.
func (g *gatherer) finish() *Groups {
	defer g.reset()
	groups := &Groups{key: g.key.Type, value: g.value.Type, index: g.index}
	var starts []uint32
	if g.index.Len() < g.values.Len() {
		starts = g.starts()
		groups.starts = starts[:len(starts)-1]
	}
	if g.keys.Zoned() {
		groups.zoned = g.sortByKey(g.key.Type, &g.zoned, slices.Clone(starts))
	}
	groups.values = g.sortByKey(g.value.Type, &g.values, starts)
	return groups
}

// starts gives where each key's values will start, one place on: key i's start is at i+1.
func (g *gatherer) starts() []uint32 {
	starts := make([]uint32, g.index.Len()+2)
	for _, page := range g.keyOf.Pages() {
		for _, id := range record.Slice[uint32](page) {
			starts[id+2]++
		}
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	return starts
}

// sortByKey orders a list that has an item for each record. starts is nil if no key has two records.
// Counting up moves each key's start into its own place.
func (g *gatherer) sortByKey(t *record.Type, list *spill.List, starts []uint32) record.Batch {
	sorted := table.Make(t, list.Len())
	at := 0
	for p, page := range list.Pages() {
		if starts == nil {
			at += t.Copy(sorted.From(at), page)
			continue
		}
		places := table.Resize(g.ids, page.Len())
		for i, id := range record.Slice[uint32](g.keyOf.Pages()[p]) {
			places[i] = starts[id+1]
			starts[id+1]++
		}
		t.Column(sorted).Place(t.Column(page), places)
		g.ids = places
	}
	return sorted
}

// drain gives out the records in their order of arrival, and empties the gatherer.
func (g *gatherer) drain(out record.Sink) error {
	defer g.reset()
	room := g.Make(g.BatchLen())
	for p, values := range g.values.Pages() {
		ids := record.Slice[uint32](g.keyOf.Pages()[p])
		for at := 0; at < len(ids); at += room.Len() {
			batch := room.Cut(0, min(len(ids)-at, room.Len()))
			if g.keys.Zoned() {
				g.key.Of(batch).Copy(g.key.Type.Column(g.zoned.Pages()[p].From(at)))
			} else if err := g.index.Restore(g.keys, batch, ids[at:][:batch.Len()]); err != nil {
				return err
			}
			g.value.Of(batch).Copy(g.value.Type.Column(values.From(at)))
			if err := out(batch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *gatherer) reset() {
	g.index = table.Index{}
	g.keyOf.Reset()
	g.values.Reset()
	g.zoned.Reset()
}

// Gather groups records in memory, and leaves what they point to where it is. Before each step
// it tells hold how many bytes it is about to take in all, and it stops if hold fails. Up to
// borrowed bytes of what the values point to are the caller's to count.
func Gather(in Input, borrowed int64, hold func(bytes int64) error) (*Groups, error) {
	g, err := newGatherer(in.Type)
	if err != nil {
		return nil, err
	}
	owned := func() int64 { return g.size() - min(borrowed, g.pointedTo()) }
	err = in.Each(func(batch record.Batch) error {
		if err := hold(owned() + g.index.Growth(batch.Len())); err != nil {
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
