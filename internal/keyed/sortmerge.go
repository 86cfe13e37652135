package keyed

import (
	"github.com/iskra-go/iskra/internal/record"
	"github.com/iskra-go/iskra/internal/spill"
)

// sortMerge joins an input to one that did not fit in memory.
func (j Join[K, L, R, U]) sortMerge(space *spill.Space, left Input[K, L], right *bag[K, R], out func([]Pair[K, U]) error) error {
	leftTypes, err := typesOf[K, L]()
	if err != nil {
		return err
	}
	sorter := leftTypes.newSorter(space, nil)
	defer sorter.Close()
	if err := left.Each(func(batch []Pair[K, L]) error { return sorter.Add(record.Of(batch), left.Dense) }); err != nil {
		return err
	}
	m := merger[K, L, R, U]{Join: j, results: j.results(out), rest: spill.NewBuffer(space, right.pairs)}
	defer m.rest.Reset()
	if m.left, err = newStream[K, L](sorter); err != nil {
		return err
	}
	if m.right, err = newStream[K, R](right.sorter); err != nil {
		return err
	}
	return m.run()
}

type merger[K comparable, L, R, U any] struct {
	Join[K, L, R, U]
	left    *stream[K, L]
	right   *stream[K, R]
	results *results[K, L, R, U]
	// The right side's records for the current key: the first batch, and any others, which may spill.
	first []Pair[K, R]
	rest  *spill.Buffer
}

func (m *merger[K, L, R, U]) run() error {
	moreLeft, err := m.left.advance()
	if err != nil {
		return err
	}
	moreRight, err := m.right.advance()
	for err == nil && (moreLeft || moreRight) {
		order := -1
		if !moreLeft {
			order = 1
		} else if moreRight {
			order = compareKeys(m.left, m.right)
		}
		switch {
		case order < 0 && m.LoneLeft:
			err = eachRecord(m.left, func(l *L) error { return m.results.add(m.left.key, l, nil) })
		case order > 0 && m.LoneRight:
			err = eachRecord(m.right, func(r *R) error { return m.results.add(m.right.key, nil, r) })
		case order == 0 && m.Matches:
			err = m.match()
		}
		if err == nil && order <= 0 {
			moreLeft, err = m.left.advance()
		}
		if err == nil && order >= 0 {
			moreRight, err = m.right.advance()
		}
	}
	if err != nil {
		return err
	}
	return m.results.flush()
}

// match pairs the records of the current key. The left ones pass once, and the right ones
// once for each batch of those, so a key may be too large for memory on both sides.
func (m *merger[K, L, R, U]) match() error {
	first, err := m.right.read()
	if err != nil {
		return err
	}
	m.first = append(m.first[:0], first...)
	defer m.rest.Reset()
	if err := drain(m.right.read, func(rights []Pair[K, R]) error { return m.rest.Append(record.Of(rights)) }); err != nil {
		return err
	}
	return drain(m.left.read, func(lefts []Pair[K, L]) error {
		if err := m.cross(lefts, m.first); err != nil {
			return err
		}
		return m.rest.Each(func(rights record.Batch) error { return m.cross(lefts, record.Slice[Pair[K, R]](rights)) })
	})
}

func (m *merger[K, L, R, U]) cross(lefts []Pair[K, L], rights []Pair[K, R]) error {
	for l := range lefts {
		for r := range rights {
			if err := m.results.add(lefts[l].Key, &lefts[l].Value, &rights[r].Value); err != nil {
				return err
			}
		}
	}
	return nil
}

func eachRecord[K comparable, V any](s *stream[K, V], f func(*V) error) error {
	return drain(s.read, func(records []Pair[K, V]) error {
		for i := range records {
			if err := f(&records[i].Value); err != nil {
				return err
			}
		}
		return nil
	})
}
