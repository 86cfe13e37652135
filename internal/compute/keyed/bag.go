package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// bag is a whole input: as groups if it fits the budget, and else in a sorter.
type bag struct {
	*pairType
	space  *spill.Space
	budget spill.Budget
	groups *Groups
	sorter *keySorter
}

// newBag makes an empty bag, which must be closed.
func newBag(space *spill.Space) *bag { return &bag{space: space, budget: space.Budget()} }

// fill reads the input. Only a sorter applies compare, which orders values and may be nil.
func (b *bag) fill(in Input, compare func(a, b record.Ref) int) error {
	g, err := newGatherer(in.Type)
	if err != nil {
		return err
	}
	b.pairType = g.pairType
	err = in.Each(func(batch record.Batch) error {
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
		return b.moveToSorter(g, compare)
	})
	if err == nil && b.sorter == nil {
		b.groups = g.finish()
	}
	return err
}

func (b *bag) moveToSorter(g *gatherer, compare func(a, b record.Ref) int) (err error) {
	defer b.budget.Free()
	var within func(x, y record.Ref) int
	if compare != nil {
		within = func(x, y record.Ref) int { return compare(b.value.In(x), b.value.In(y)) }
	}
	if b.sorter, err = newKeySorter(b.space, b.Type, b.keys, within); err != nil {
		return err
	}
	return g.drain(func(batch record.Batch) error { return b.sorter.add(batch, true) })
}

func (b *bag) close() {
	if b.sorter != nil {
		b.sorter.Close()
	}
	b.budget.Free()
}

// eachSpilled gives f the keys of a bag that did not fit, each with the number of its values and the way to read them.
func (b *bag) eachSpilled(f func(key record.Ref, n int, next func() (record.Batch, error)) error) error {
	groups := spill.NewGroupSorter(b.space, b.keyCodec, b.valueCodec)
	defer groups.Close()
	if err := b.placeGroups(groups); err != nil {
		return err
	}
	key, read := b.key.Type.Make(1), groups.Read
	for {
		group, err := groups.Next(key)
		if err != nil || group == nil {
			return err
		}
		if err := f(key.At(0), group.Len, read); err != nil {
			return err
		}
	}
}

// placeGroups moves each key from the sorter to groups, at the position of its first record.
func (b *bag) placeGroups(groups *spill.GroupSorter) error {
	sorted, err := b.sorter.stream()
	if err != nil {
		return err
	}
	values := record.Buffer{Type: b.value.Type}
	add := func(records record.Batch) error { return groups.Append(values.Load(b.value.Of(records))) }
	read := sorted.read
	err = sorted.each(func() error {
		if err := spill.Drain(read, add); err != nil {
			return err
		}
		if err := b.keys.Canonicalize(sorted.key.At(0)); err != nil {
			return err
		}
		if err := groups.Seal(sorted.key); err != nil {
			return err
		}
		return groups.Place(sorted.first)
	})
	if err != nil {
		return err
	}
	b.sorter.Close()
	return groups.Sort()
}
