// Package rank restores the order that a join would have had, had it been shuffled.
//
// A shuffled join gives its records partition by partition, and within one in the order of the input that it
// streams. A broadcast join gives them in that input's order alone. So it gives each a rank: the partition that
// it would have been in. A stable sort by rank then makes the one order of the other. In a chain of joins each adds
// a more significant digit.
//
// Ranks travel beside the batches, in [pipeline.Call.Ranks], so that the user's functions see their own types.
// No large input is ever sorted by them: a combiner notes the [Place] of each key's first record, and only the keys are.
package rank

import (
	"cmp"
	"math/bits"

	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Tagged is a type of pair whose value has a tag behind it. It is made at run time, so it cannot ship.
type Tagged struct {
	*record.Type
	Value, Tag record.Field
	pair       *record.Type
	buffer     record.Buffer
}

// Tag gives the type of pairs with a tag.
func Tag(pair, tag *record.Type) *Tagged {
	t := record.StructOf(pair.Field(0).Type, record.StructOf(pair.Field(1).Type, tag))
	return &Tagged{Type: t, Value: t.Field(1).Field(0), Tag: t.Field(1).Field(1), pair: pair}
}

// Wrap gives copies of pairs, whose tags the caller is to set. They are valid until the next Wrap or Unwrap.
func (t *Tagged) Wrap(pairs record.Batch) record.Batch {
	tagged := t.room(t.Type, pairs.Len())
	t.Field(0).Of(tagged).Copy(t.pair.Field(0).Of(pairs))
	t.Value.Of(tagged).Copy(t.pair.Field(1).Of(pairs))
	return tagged
}

// Unwrap is the inverse of Wrap.
func (t *Tagged) Unwrap(tagged record.Batch) record.Batch {
	pairs := t.room(t.pair, tagged.Len())
	t.pair.Field(0).Of(pairs).Copy(t.Field(0).Of(tagged))
	t.pair.Field(1).Of(pairs).Copy(t.Value.Of(tagged))
	return pairs
}

func (t *Tagged) room(kind *record.Type, n int) record.Batch {
	if t.buffer.Type != kind {
		t.buffer = record.Buffer{Type: kind}
	}
	return t.buffer.Reuse(n)
}

// Place is where a record comes in the restored order.
type Place struct {
	// Run is the record's rank and then its map, as two digits. Index counts the map's records.
	Run, Index uint64
}

func (p *Place) before(q *Place) bool { return p.Run < q.Run || p.Run == q.Run && p.Index < q.Index }

// Placed is a type of pair with the [Place] of its first value.
type Placed struct {
	*Tagged
	seen uint64
}

// Places gives the type of pairs with a place.
func Places(pair *record.Type) *Placed { return &Placed{Tagged: Tag(pair, record.TypeOf[Place]())} }

// Place wraps the next pairs of one of so many maps.
func (p *Placed) Place(pairs record.Batch, ranks []uint64, index, maps int) record.Batch {
	placed := p.Wrap(pairs)
	places := p.Tag.Of(placed)
	for i, rank := range ranks {
		*record.Ptr[Place](places.At(i)) = Place{rank*uint64(maps) + uint64(index), p.seen}
		p.seen++
	}
	return placed
}

// Earliest is a fold of values with their places. It must not matter to fold in which order the values come.
func (p *Placed) Earliest(fold keyed.Fold) keyed.Fold {
	value, place := p.Field(1).Type.Field(0), p.Field(1).Type.Field(1)
	return func(states record.Column, started int, ids []uint32, values record.Column) error {
		firsts, places, next := place.Within(states), place.Within(values), started
		for i, id := range ids {
			first, this := record.Ptr[Place](firsts.At(int(id))), record.Ptr[Place](places.At(i))
			if int(id) == next {
				*first = *this
				next++
			} else if this.before(first) {
				*first = *this
			}
		}
		return fold(value.Within(states), started, ids, value.Within(values))
	}
}

// Order sorts by place, where there are so many runs.
func (p *Placed) Order(runs uint64) spill.Order {
	shift := bits.LeadingZeros64(runs)
	placeOf := func(r record.Ref) *Place { return record.Ptr[Place](p.Tag.In(r)) }
	return spill.Order{
		Prefixes: func(dst []uint64, records record.Batch) error {
			for i := range records.Len() {
				place := placeOf(records.At(i))
				dst[i] = place.Run<<shift | min(place.Index, 1<<shift-1)
			}
			return nil
		},
		Tie: func(a, b record.Ref) int { return cmp.Compare(placeOf(a).Index, placeOf(b).Index) },
	}
}
