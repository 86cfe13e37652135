package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// afterLeft is added to the position of a key that only the right input has, so that it follows every left record.
const afterLeft = 1 << 63

// sortMerge joins an input to one that did not fit in memory, and gives what [Join.Probe] would have.
//
// The left records wait in their order of arrival while their keys are sorted and merged with the right
// input. That places each key's right records at the position of every left record that has the key.
// Sorted by position, they then come past just as the left records ask for them.
func (j Join[K, L, R, U]) sortMerge(space *spill.Space, left Input[K, L], right *bag[K, R], out func([]Pair[K, U]) error) error {
	leftTypes, err := typesOf[K, L]()
	if err != nil {
		return err
	}
	leftKeys, err := newKeySorter[K, struct{}](space, nil)
	if err != nil {
		return err
	}
	defer leftKeys.Close()
	lefts := spill.NewBuffer(space, leftTypes.pairs)
	defer lefts.Reset()
	err = left.Each(func(batch []Pair[K, L]) error {
		keys := leftKeys.number(len(batch))
		for i := range batch {
			keys[i].Key = batch[i].Key
		}
		if err := leftKeys.Add(record.Of(keys), false); err != nil {
			return err
		}
		return lefts.Append(record.Of(batch))
	})
	if err != nil {
		return err
	}

	m := matcher[K, R]{matches: j.Matches, loneRight: j.LoneRight, groups: spill.NewGroupSorter(space, right.pairs, right.pairs)}
	defer m.groups.Close()
	if err := m.run(leftKeys, right.sorter); err != nil {
		return err
	}
	return j.replay(lefts, m.groups, right.types, out)
}

// matcher places the groups of a join's right input at the positions at which they are wanted.
type matcher[K comparable, R any] struct {
	matches, loneRight bool
	groups             *spill.GroupSorter
	left               *stream[K, struct{}]
	right              *stream[K, R]
	pairs              []Pair[K, R]
}

// run closes both sorters, and leaves the groups ready to be read.
func (m *matcher[K, R]) run(left *keySorter[K, struct{}], right *keySorter[K, R]) (err error) {
	if m.left, err = left.stream(); err != nil {
		return err
	}
	if m.right, err = right.stream(); err != nil {
		return err
	}
	err = union(m.left, m.right, func(inLeft, inRight bool) error {
		switch {
		case !inRight:
			return nil
		case inLeft:
			return m.placeMatched()
		}
		return m.placeLone()
	})
	if err != nil {
		return err
	}
	left.Close()
	right.Close()
	return m.groups.Sort()
}

// placeMatched places an empty group if the matches are not wanted, which still tells that there are some.
func (m *matcher[K, R]) placeMatched() error {
	if err := m.seal(m.matches); err != nil {
		return err
	}
	return drain(m.left.read, func(lefts []numbered[K, struct{}]) error {
		for i := range lefts {
			if err := m.groups.Place(lefts[i].Position); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m *matcher[K, R]) placeLone() error {
	if !m.loneRight {
		return nil
	}
	if err := m.seal(true); err != nil {
		return err
	}
	return m.groups.Place(afterLeft + m.right.first)
}

// seal makes the group of the right input's current key.
func (m *matcher[K, R]) seal(withRecords bool) error {
	if withRecords {
		err := drain(m.right.read, func(rights []numbered[K, R]) error {
			m.pairs = table.Resize(m.pairs, len(rights))
			for i := range rights {
				m.pairs[i] = Pair[K, R]{rights[i].Key, rights[i].Value}
			}
			return m.groups.Append(record.Of(m.pairs))
		})
		if err != nil {
			return err
		}
	}
	return m.groups.Seal(record.Batch{})
}

// replay pairs the left records with the groups at their positions.
func (j Join[K, L, R, U]) replay(lefts *spill.Buffer, groups *spill.GroupSorter, t types[K, R], out func([]Pair[K, U]) error) error {
	results := j.results(out)
	group, err := groups.Next(record.Batch{})
	if err != nil {
		return err
	}
	var held int64 // by the results, in decoded right records
	// pair gives the results of the current group, and moves to the next. l is nil for a lone one.
	pair := func(l *Pair[K, L]) error {
		err := spill.Drain(groups.Read, func(batch record.Batch) (err error) {
			rights := record.Slice[Pair[K, R]](batch)
			for i := 0; i < len(rights) && err == nil; i++ {
				if r := &rights[i]; l == nil {
					err = results.add(r.Key, nil, &r.Value)
				} else {
					err = results.add(t.keys.Common(l.Key, r.Key), &l.Value, &r.Value)
				}
			}
			held += t.pairs.Size(batch)
			if err != nil || held < batchBytes {
				return err
			}
			held = 0
			return results.flush()
		})
		if err == nil {
			group, err = groups.Next(record.Batch{})
		}
		return err
	}

	var position uint64
	err = lefts.Each(func(batch record.Batch) (err error) {
		records := record.Slice[Pair[K, L]](batch)
		for i := range records {
			if l := &records[i]; group != nil && group.Position == position {
				err = pair(l)
			} else if j.LoneLeft {
				err = results.add(l.Key, &l.Value, nil)
			}
			if err != nil {
				return err
			}
			position++
		}
		return results.flush()
	})
	for err == nil && group != nil {
		err = pair(nil)
	}
	if err != nil {
		return err
	}
	return results.flush()
}
