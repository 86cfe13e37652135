package keyed

import (
	"slices"

	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Group gives out each key with all its values, in their order of arrival.
func Group[K comparable, V any](space *spill.Space, in Input[K, V], out func([]Pair[K, []V]) error) error {
	var b bag[K, V]
	defer b.close()
	if err := b.fill(space, in, nil); err != nil {
		return err
	}
	if b.groups != nil {
		return b.groups.each(b.keys, out)
	}
	batches := newBatcher(out)
	err := b.eachSpilled(space, func(key K, n int, next func() (record.Batch, error)) error {
		values := make([]V, 0, n)
		err := spill.Drain(next, func(batch record.Batch) error {
			values = append(values, record.Slice[V](batch)...)
			return nil
		})
		if err != nil {
			return err
		}
		return batches.add(Pair[K, []V]{key, values}, int64(n)*table.SizeOf[V]()+b.values.Size(record.Of(values)))
	})
	if err != nil {
		return err
	}
	return batches.flush()
}

func (g *Groups[K, V]) each(keys *table.Keys[K], out func([]Pair[K, []V]) error) error {
	return eachKey(&g.index, keys, func(batch []Pair[K, []V], first int) {
		for i := range batch {
			batch[i].Value = g.of(uint32(first + i))
		}
	}, out)
}

// Stream calls f once for each key. Each call of next gives more of the key's values, which are valid
// until the call after, or none at their end. They are in cmp's order, unless that is nil, and
// otherwise in their order of arrival.
func Stream[K comparable, V any](space *spill.Space, in Input[K, V], cmp func(a, b V) int, f func(key K, next func() (record.Batch, error)) error) error {
	var b bag[K, V]
	defer b.close()
	if err := b.fill(space, in, cmp); err != nil {
		return err
	}
	if b.groups == nil {
		return b.eachSpilled(space, func(key K, _ int, next func() (record.Batch, error)) error { return f(key, next) })
	}
	var values []V
	next := func() (record.Batch, error) {
		all := values
		values = nil
		return record.Of(all), nil
	}
	return b.groups.each(b.keys, func(batch []Pair[K, []V]) error {
		for _, group := range batch {
			values = group.Value
			if cmp != nil {
				slices.SortStableFunc(values, cmp)
			}
			if err := f(group.Key, next); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachSpilled gives f the keys of a bag that did not fit, each with the number of its values and the way to read them.
func (b *bag[K, V]) eachSpilled(space *spill.Space, f func(key K, n int, next func() (record.Batch, error)) error) error {
	keys, err := codec.Of(record.TypeOf[K]())
	if err != nil {
		return err
	}
	groups := spill.NewGroupSorter(space, keys, b.values)
	defer groups.Close()
	if err := b.placeGroups(groups); err != nil {
		return err
	}
	key, read := make([]K, 1), groups.Read
	for {
		group, err := groups.Next(record.Of(key))
		if err != nil || group == nil {
			return err
		}
		if err := f(key[0], group.Len, read); err != nil {
			return err
		}
	}
}

// placeGroups moves each key from the sorter to groups, at the position of its first record.
func (b *bag[K, V]) placeGroups(groups *spill.GroupSorter) error {
	sorted, err := b.sorter.stream()
	if err != nil {
		return err
	}
	var values []V
	add := func(records []numbered[K, V]) error {
		values = table.Resize(values, len(records))
		for i := range records {
			values[i] = records[i].Value
		}
		return groups.Append(record.Of(values))
	}
	key, read := make([]K, 1), sorted.read
	err = sorted.each(func() (err error) {
		if err := drain(read, add); err != nil {
			return err
		}
		if key[0], err = b.keys.Canonical(sorted.key); err != nil {
			return err
		}
		if err := groups.Seal(record.Of(key)); err != nil {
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
