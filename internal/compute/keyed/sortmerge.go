package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// afterLeft is added to the position of a key that only the right input has, so that it follows every left record.
const afterLeft = 1 << 63

// sortMerge joins an input to one that did not fit in memory, and gives what [Join.Probe] would have.
//
// The left records wait in their order of arrival while their keys are sorted and merged with the right
// input. That places each key's right records at the position of every left record that has the key.
// Sorted by position, they then come past just as the left records ask for them.
func (j Join) sortMerge(space *spill.Space, left Input, right *bag, out record.Sink) error {
	leftType, err := newPairType(left.Type)
	if err != nil {
		return err
	}
	leftKeys, err := newKeySorter(space, leftType.key.Type, leftType.keys, nil)
	if err != nil {
		return err
	}
	defer leftKeys.Close()
	lefts := spill.NewBuffer(space, leftType.codec)
	defer lefts.Reset()
	err = left.Each(func(batch record.Batch) error {
		if err := leftKeys.add(batch, false); err != nil {
			return err
		}
		return lefts.Append(batch)
	})
	if err != nil {
		return err
	}

	groups := spill.NewGroupSorter(space, right.codec, right.codec)
	defer groups.Close()
	m := matcher{Join: j, groups: groups, pairs: record.Buffer{Type: right.Type}}
	if err := m.run(leftKeys, right.sorter); err != nil {
		return err
	}
	r := replayer{Join: j, left: leftType, right: right.pairType, groups: groups, out: out, results: record.Buffer{Type: j.Type}}
	return r.run(lefts)
}

// matcher places the groups of a join's right input at the positions at which they are wanted.
type matcher struct {
	Join
	groups      *spill.GroupSorter
	left, right *stream
	pairs       record.Buffer
}

// run closes both sorters, and leaves the groups ready to be read.
func (m *matcher) run(left, right *keySorter) (err error) {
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
func (m *matcher) placeMatched() error {
	if err := m.seal(m.Matches); err != nil {
		return err
	}
	return spill.Drain(m.left.read, func(lefts record.Batch) error {
		for i := range lefts.Len() {
			if err := m.groups.Place(*m.left.numbered.positionOf(lefts, i)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m *matcher) placeLone() error {
	if !m.LoneRight {
		return nil
	}
	if err := m.seal(true); err != nil {
		return err
	}
	return m.groups.Place(afterLeft + m.right.first)
}

// seal makes the group of the right input's current key.
func (m *matcher) seal(withRecords bool) error {
	if withRecords {
		err := spill.Drain(m.right.read, func(rights record.Batch) error {
			return m.groups.Append(m.pairs.Load(m.right.numbered.record.Of(rights)))
		})
		if err != nil {
			return err
		}
	}
	return m.groups.Seal(record.Batch{})
}
