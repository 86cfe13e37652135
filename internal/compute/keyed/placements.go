package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// placements are the right records of a spilled join, at the positions at which they are wanted.
// A position has either copies of its records, or the slip of their group on the shelf.
type placements struct {
	numbered      *numberedType // of a right record
	copies, slips *spill.Sorter
	shelf         *spill.Shelf
	unsorted      []placedSlip
	anySlips      bool

	// What is being read. The copies and slips are empty only at their ends.
	nextCopies, nextSlips func() (record.Batch, error)
	unreadCopies          record.Batch
	unreadSlips           []placedSlip
	position              uint64 // of the group that the shelf is at
	batch                 record.Buffer
}

// placedSlip is laid out like a numbered slip.
type placedSlip struct {
	slip     spill.Slip
	position uint64
}

// newPlacements makes empty placements, which must be closed.
func newPlacements(right *bag) *placements {
	t := right.deck.piles[0].numbered
	return &placements{
		numbered: t, copies: t.newSorter(right.space), slips: numbered(record.TypeOf[spill.Slip]()).newSorter(right.space),
		shelf: spill.NewShelf(right.space, right.codec), unsorted: make([]placedSlip, 0, 512), batch: record.Buffer{Type: t.Type},
	}
}

// addPart takes the copies that place gives to its sink, in order, and the slips that it adds meanwhile.
func (p *placements) addPart(place func(record.Sink) error) error {
	if err := p.copies.AddSorted(place); err != nil {
		return err
	}
	if err := p.sortSlips(); err != nil {
		return err
	}
	return p.slips.Spill() // the next part's table needs the memory
}

func (p *placements) addSlip(slip spill.Slip, position uint64) error {
	p.anySlips = true
	p.unsorted = append(p.unsorted, placedSlip{slip, position})
	if len(p.unsorted) < cap(p.unsorted) {
		return nil
	}
	return p.sortSlips()
}

func (p *placements) sortSlips() error {
	slips := p.unsorted
	p.unsorted = slips[:0]
	return p.slips.Add(record.Of(slips), true)
}

// sorted ends the adding. Each call of next gives the next numbered records, which are valid
// until the call after, or none at the end.
func (p *placements) sorted() (next func() (record.Batch, error), err error) {
	if p.nextCopies, err = p.copies.Sorted(); err != nil || !p.anySlips {
		return p.nextCopies, err
	}
	if p.nextSlips, err = p.slips.Sorted(); err != nil {
		return nil, err
	}
	if err := p.shelf.Open(true); err != nil {
		return nil, err
	}
	return p.next, p.refill()
}

func (p *placements) refill() (err error) {
	if p.unreadCopies.Len() == 0 {
		if p.unreadCopies, err = p.nextCopies(); err != nil {
			return err
		}
	}
	if len(p.unreadSlips) > 0 {
		return nil
	}
	slips, err := p.nextSlips()
	p.unreadSlips = record.Slice[placedSlip](slips)
	return err
}

func (p *placements) next() (record.Batch, error) {
	p.batch.Truncate(0)
	for size := int64(0); size < batchBytes && p.batch.Len() < p.numbered.BatchLen(); {
		added, err := p.addShelved()
		if err != nil {
			return record.Batch{}, err
		}
		if added.Len() == 0 {
			if p.unreadCopies.Len() == 0 && len(p.unreadSlips) == 0 {
				break
			}
			added = p.addCopiesOrSeek()
		}
		size += p.numbered.codec.Size(added)
		if err := p.refill(); err != nil {
			return record.Batch{}, err
		}
	}
	return p.batch.Records(), nil
}

// addShelved adds more of the group that the shelf is at, if any is left.
func (p *placements) addShelved() (added record.Batch, err error) {
	pairs, err := p.shelf.Next()
	added = p.batch.Extend(pairs.Len())
	p.numbered.record.Of(added).Copy(p.numbered.record.Of(pairs))
	for i := range added.Len() {
		*p.numbered.positionOf(added, i) = p.position
	}
	return added, err
}

// addCopiesOrSeek adds the copies that come before the next slip. If there are none, it moves the shelf to that slip's group.
func (p *placements) addCopiesOrSeek() (added record.Batch) {
	copies, n := p.unreadCopies, 0
	for n < copies.Len() && (len(p.unreadSlips) == 0 || *p.numbered.positionOf(copies, n) < p.unreadSlips[0].position) {
		n++
	}
	if n == 0 {
		p.shelf.Seek(p.unreadSlips[0].slip)
		p.position, p.unreadSlips = p.unreadSlips[0].position, p.unreadSlips[1:]
	}
	p.unreadCopies = copies.From(n)
	return p.batch.Append(copies.Cut(0, n))
}

func (p *placements) close() {
	p.copies.Close()
	p.slips.Close()
	p.shelf.Close()
}
