package keyed

import (
	"slices"

	"github.com/iskra-go/iskra/internal/record"
	"github.com/iskra-go/iskra/internal/spill"
	"github.com/iskra-go/iskra/internal/table"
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
	groups, err := newStream[K, V](b.sorter)
	if err != nil {
		return err
	}
	overflow := spill.NewBuffer(space, b.values)
	batches := newBatcher(out)
	err = groups.each(func() error {
		values, err := valuesOf(groups, overflow)
		if err != nil {
			return err
		}
		size := int64(len(values))*table.SizeOf[V]() + b.values.Size(record.Of(values))
		return batches.add(Pair[K, []V]{groups.key, slices.Clip(values)}, size)
	})
	if err != nil {
		return err
	}
	return batches.flush()
}

// maxGrowth is how many bytes of a key's values are gathered by growing their slice.
const maxGrowth = 1 << 20

// valuesOf gives all values of the current key. Many values wait in overflow until their number
// is known, because a slice that grew to hold them would leave several times its size as garbage.
func valuesOf[K comparable, V any](s *stream[K, V], overflow *spill.Buffer) ([]V, error) {
	defer overflow.Reset()
	var values []V
	waiting := 0
	err := drain(s.read, func(records []Pair[K, V]) error {
		if int64(len(values))*table.SizeOf[V]() >= maxGrowth {
			if err := overflow.Append(record.Of(values)); err != nil {
				return err
			}
			waiting, values = waiting+len(values), values[:0]
		}
		values = slices.Grow(values, len(records))
		for i := range records {
			values = append(values, records[i].Value)
		}
		return nil
	})
	if err != nil || waiting == 0 {
		return values, err
	}
	all := make([]V, 0, waiting+len(values))
	err = overflow.Each(func(batch record.Batch) error {
		all = append(all, record.Slice[V](batch)...)
		return nil
	})
	return append(all, values...), err
}

func (g *Groups[K, V]) each(keys *table.Keys[K], out func([]Pair[K, []V]) error) error {
	return eachKey(&g.index, keys, func(batch []Pair[K, []V], first int) {
		for i := range batch {
			batch[i].Value = g.of(uint32(first + i))
		}
	}, out)
}

// Stream calls f once for each key. Each call of next gives more of the key's values, which are
// valid until the call after, or none at their end. They are in cmp's order, unless that is nil.
func Stream[K comparable, V any](space *spill.Space, in Input[K, V], cmp func(a, b V) int, f func(key K, next func() ([]V, error)) error) error {
	var b bag[K, V]
	defer b.close()
	if err := b.fill(space, in, cmp); err != nil {
		return err
	}
	var values []V
	if b.groups != nil {
		next := func() (all []V, _ error) {
			all, values = values, nil
			return all, nil
		}
		return b.groups.each(b.keys, func(batch []Pair[K, []V]) error {
			for _, group := range batch {
				if values = group.Value; cmp != nil {
					slices.SortFunc(values, cmp)
				}
				if err := f(group.Key, next); err != nil {
					return err
				}
			}
			return nil
		})
	}
	groups, err := newStream[K, V](b.sorter)
	if err != nil {
		return err
	}
	next := func() ([]V, error) {
		records, err := groups.read()
		values = table.Resize(values, len(records))
		for i := range records {
			values[i] = records[i].Value
		}
		return values, err
	}
	return groups.each(func() error { return f(groups.key, next) })
}
