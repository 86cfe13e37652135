package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// runSpilled joins an input to one that did not fit in memory, and gives what [Join.Probe] would have.
//
// The left records wait on disk in their order of arrival, while their keys are dealt like the right input.
// A part at a time, each key's right records are placed at the position of every left record that has the key.
// Merged by position, they then come past just as the left records ask for them.
func (j Join) runSpilled(left Input, right *bag, out record.Sink) error {
	leftType, err := newPairType(left.Type)
	if err != nil {
		return err
	}
	lefts := spill.NewBuffer(right.space, leftType.codec)
	defer lefts.Reset()
	if err := lefts.Spill(); err != nil { // the memory is better spent on tables
		return err
	}
	err = left.Each(func(batch record.Batch) error {
		if err := right.deck.piles[1].add(batch); err != nil {
			return err
		}
		return lefts.Append(batch)
	})
	if err != nil {
		return err
	}

	placed := newPlacements(right)
	defer placed.close()
	err = right.eachPart(right.deck, func(p part) error {
		return placed.addPart(func(out record.Sink) error {
			m := matcher{Join: j, right: right.pairType, part: p, placed: placed, out: out}
			return m.run()
		})
	})
	if err != nil {
		return err
	}
	next, err := placed.sorted()
	if err != nil {
		return err
	}
	r := replayer{Join: j, left: leftType, right: right.pairType, numbered: placed.numbered, next: next, out: out}
	return r.run(lefts)
}

// afterLeft is added to the position of a key that only the right input has, so that it follows every left record.
const afterLeft = 1 << 63

// A group of more than tiny bytes is copied to no more than maxCopies positions, and then shelved.
// So the disk that a join needs grows with the sum of its inputs, and not with their product.
const tiny, maxCopies = 256, 2

// The uses of a group are counted up to maxCopies. After that it is one of these.
const (
	copied = maxCopies + 1 + iota
	shelved
)

// matcher places the right records of one part at the positions at which they are wanted.
//
// If the matches are not wanted, it places one zero record for each left record that has some.
// A placed record has its key only if the left record cannot supply that.
type matcher struct {
	Join
	right  *pairType
	part   part
	placed *placements
	out    record.Sink // for numbered right records, in order

	uses  []uint8 // of each key
	slips map[uint32]spill.Slip

	// The next records for out are the values at rights, with the keys of loneIDs if there are any.
	rights, loneIDs []uint32
	positions       []uint64
	batchLen        int
	scratch         record.Buffer
}

func (m *matcher) run() error {
	m.scratch.Type, m.batchLen = m.placed.numbered.Type, m.placed.numbered.BatchLen()
	if m.part.groups == nil {
		return m.placeHotKey()
	}
	m.uses, m.slips = make([]uint8, m.part.groups.index.Len()), map[uint32]spill.Slip{}
	var ids []uint32
	err := m.eachLeft(func(lefts record.Batch, positions []uint64) error {
		if err := m.right.keys.Load(lefts); err != nil {
			return err
		}
		ids = m.part.groups.index.Find(m.right.keys, ids)
		return m.placeMatches(ids, positions)
	})
	if err != nil || !m.LoneRight {
		return err
	}
	return m.placeLone()
}

// eachLeft gives f the keys of the part's left records, and their positions.
func (m *matcher) eachLeft(f func(keys record.Batch, positions []uint64) error) error {
	t := m.part.deck.piles[1].numbered
	var positions []uint64
	return m.part.records(1, func(keys record.Batch) error {
		positions = table.Resize(positions, keys.Len())
		t.positions(positions).Copy(t.position.Of(keys))
		return f(keys, positions)
	})
}

func (m *matcher) placeMatches(ids []uint32, positions []uint64) error {
	for i, id := range ids {
		if id == table.Missing {
			continue
		}
		if !m.Matches {
			m.uses[id] = 1
			m.add(record.None, positions[i])
			continue
		}
		if err := m.placeGroup(id, positions[i]); err != nil {
			return err
		}
	}
	return m.flush()
}

func (m *matcher) placeGroup(id uint32, position uint64) error {
	if m.uses[id] < maxCopies {
		m.uses[id]++
	} else if m.uses[id] == maxCopies {
		if err := m.shelveUnlessTiny(id); err != nil {
			return err
		}
	}
	if m.uses[id] == shelved {
		return m.placed.addSlip(m.slips[id], position)
	}
	for r, end := m.part.groups.span(id); r < end; r++ {
		m.add(r, position)
		if err := m.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (m *matcher) shelveUnlessTiny(id uint32) (err error) {
	groups := m.part.groups
	from, to := groups.span(id)
	if m.right.sizeOf(groups.of(int(id)))+int64(to-from)*m.right.key.Type.Size() <= tiny {
		m.uses[id] = copied
		return nil
	}
	m.uses[id] = shelved
	m.slips[id], err = m.placed.shelf.Put(func(sink record.Sink) error {
		pairs := m.right.Make(min(int(to-from), m.right.BatchLen()))
		for at := int(from); at < int(to); at += pairs.Len() {
			pairs = pairs.Cut(0, min(pairs.Len(), int(to)-at))
			m.right.value.Of(pairs).Copy(groups.value.Column(groups.values.From(at)))
			if m.right.keys.Zoned() {
				m.right.key.Of(pairs).Copy(groups.key.Column(groups.zoned.From(at)))
			}
			if err := sink(pairs); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

func (m *matcher) placeLone() error {
	for id, uses := range m.uses {
		for r, end := m.part.groups.span(uint32(id)); uses == 0 && r < end; r++ {
			m.add(r, afterLeft+m.part.firsts[id])
			m.loneIDs = append(m.loneIDs, uint32(id))
			if err := m.flushIfFull(); err != nil {
				return err
			}
		}
	}
	return m.flush()
}

func (m *matcher) add(right uint32, position uint64) {
	m.rights, m.positions = append(m.rights, right), append(m.positions, position)
}

func (m *matcher) flushIfFull() error {
	if len(m.rights) < m.batchLen {
		return nil
	}
	return m.flush()
}

func (m *matcher) flush() error {
	groups, t := m.part.groups, m.placed.numbered
	records := m.scratch.Reuse(len(m.rights))
	t.position.Of(records).Copy(t.positions(m.positions))
	m.right.value.Of(records).Pick(groups.value.Column(groups.values), m.rights)
	if groups.values.Len() > scattered {
		table.PrefetchTargets(m.right.value.Of(records))
	}
	if m.right.keys.Zoned() {
		m.right.key.Of(records).Pick(groups.key.Column(groups.zoned), m.rights)
	} else if len(m.loneIDs) > 0 {
		if err := groups.index.Restore(m.right.keys, records, m.loneIDs); err != nil {
			return err
		}
	}
	m.rights, m.loneIDs, m.positions = m.rights[:0], m.loneIDs[:0], m.positions[:0]
	return m.out(records)
}

// placeHotKey places a key whose right records may not fit in memory.
func (m *matcher) placeHotKey() error {
	if m.part.deck.piles[1].Len(m.part.bucket) == 0 {
		return m.placeLoneHotKey()
	}
	t := m.placed.numbered
	if !m.Matches {
		return m.eachLeft(func(_ record.Batch, positions []uint64) error {
			zeros := m.scratch.Reuse(len(positions))
			t.position.Of(zeros).Copy(t.positions(positions))
			return m.out(zeros)
		})
	}
	pairs := record.Buffer{Type: m.right.Type}
	slip, err := m.placed.shelf.Put(func(sink record.Sink) error {
		return m.part.records(0, func(rights record.Batch) error { return sink(pairs.Load(t.record.Of(rights))) })
	})
	if err != nil {
		return err
	}
	return m.eachLeft(func(_ record.Batch, positions []uint64) error {
		for _, position := range positions {
			if err := m.placed.addSlip(slip, position); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m *matcher) placeLoneHotKey() error {
	if !m.LoneRight {
		return nil
	}
	t := m.placed.numbered
	var position uint64
	return m.part.records(0, func(rights record.Batch) error {
		if position == 0 {
			position = afterLeft + *t.positionOf(rights, 0)
		}
		records := m.scratch.Load(t.Column(rights))
		for i := range records.Len() {
			*t.positionOf(records, i) = position
			if m.right.keys.Zoned() {
				continue
			}
			if err := m.right.keys.Canonicalize(records.At(i)); err != nil { // a table would have done this
				return err
			}
		}
		return m.out(records)
	})
}
