package keyed

import (
	"errors"

	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// bag is a whole input: as groups if it fits the budget, and else as the first pile of a deck.
// The second pile is for keys that are to be looked up in it.
type bag struct {
	*pairType
	space  *spill.Space
	budget spill.Budget
	groups *Groups
	deck   *deck
}

// newBag makes an empty bag, which must be closed.
func newBag(space *spill.Space) *bag { return &bag{space: space, budget: space.Budget()} }

// fill reads the input.
func (b *bag) fill(in Input) error {
	g, err := newGatherer(in.Type)
	if err != nil {
		return err
	}
	b.pairType = g.pairType
	err = in.Each(func(batch record.Batch) error {
		if b.deck != nil {
			return b.deck.piles[0].add(batch)
		}
		room, err := b.gather(g, batch, in.Dense)
		if err != nil || room {
			return err
		}
		return b.moveToDeck(g)
	})
	if err != nil {
		return err
	}
	if b.deck != nil {
		return b.deck.piles[0].Finish()
	}
	size := g.size()
	b.groups = g.finish()
	b.budget.Hold(size)
	return nil
}

// gather adds a batch, and reports whether there is room for more.
func (b *bag) gather(g *gatherer, batch record.Batch, dense bool) (room bool, err error) {
	// Decoded strings pin their frames, keys and all, and only the values are counted here.
	if err := g.add(batch, dense && g.keys.HashIsKey()); err != nil {
		return false, err
	}
	// Half of the index again is for the moment at which it doubles.
	return b.budget.Hold(g.size()+g.sortedSize()+g.index.Size()/2) && g.values.Len() < table.MaxKeys, nil
}

func (b *bag) moveToDeck(g *gatherer) error {
	defer b.budget.Free()
	hot, err := hotKeys(g)
	if err != nil {
		return err
	}
	b.deck = newDeck(b.space, b.keys, numbered(b.Type), numbered(b.key.Type), hot)
	return g.drain(b.deck.piles[0].add)
}

// hotKeys are those that have an eighth of the records of a full table. No dealing would make such a key fit.
func hotKeys(g *gatherer) (hot table.Index, err error) {
	counts := make([]uint32, g.index.Len())
	for _, page := range g.keyOf.Pages() {
		for _, id := range record.Slice[uint32](page) {
			counts[id]++
		}
	}
	var ids []uint32
	for id, n := range counts {
		if 8*int64(n) >= int64(g.values.Len()) {
			ids = append(ids, uint32(id))
		}
	}
	if len(ids) == 0 {
		return hot, nil
	}
	keys := g.key.Type.Make(len(ids))
	if err := g.index.Restore(g.keys, keys, ids); err != nil {
		return hot, err
	}
	if err := g.keys.Load(keys); err != nil {
		return hot, err
	}
	hot.Insert(g.keys, ids)
	return hot, nil
}

func (b *bag) close() {
	b.deck.close()
	b.budget.Free()
}

// A part is some of the keys of a bag that did not fit.
type part struct {
	// groups is nil for a hot key, whose records are in the first pile of the deck.
	groups *Groups
	firsts []uint64 // the position of each key of groups
	deck   *deck
	bucket int
}

// records gives the numbered records of the part in a pile.
func (p part) records(pile int, f record.Sink) error { return p.deck.piles[pile].Each(p.bucket, f) }

// eachPart gives f all keys of a deck, in parts that either fit in memory or have just one.
func (b *bag) eachPart(d *deck, f func(part) error) error {
	return d.each(func(bucket int) error {
		p := part{deck: d, bucket: bucket}
		if d.isHot(bucket) {
			return f(p)
		}
		below, err := b.load(&p)
		defer below.close()
		defer b.budget.Free()
		if err != nil {
			return err
		}
		if below == nil {
			return f(p)
		}
		b.budget.Free()
		for i := range below.piles {
			if err := p.records(i, below.piles[i].deal); err != nil {
				return err
			}
			if err := below.piles[i].Finish(); err != nil {
				return err
			}
		}
		d.drop(bucket)
		return b.eachPart(below, f)
	})
}

var errFull = errors.New("the table is full")

// load sets the groups of a part. If they do not fit, it gives an empty deck to divide the part.
func (b *bag) load(p *part) (below *deck, err error) {
	g, err := newGatherer(b.Type)
	if err != nil {
		return nil, err
	}
	pile := &p.deck.piles[0]
	all := pile.Len(p.bucket)
	var firsts []uint64
	err = p.records(0, func(batch record.Batch) error {
		room, err := b.gather(g, batch, true)
		if err != nil {
			return err
		}
		firsts = pile.numbered.appendFirsts(firsts, batch, g.ids)
		if !room && int64(g.values.Len()) < all {
			return errFull
		}
		return nil
	})
	if errors.Is(err, errFull) {
		hot, err := hotKeys(g)
		return p.deck.below(int64(g.values.Len()), all, hot), err
	}
	if err != nil {
		return nil, err
	}
	p.groups, p.firsts = g.finish(), firsts
	return nil, nil
}
