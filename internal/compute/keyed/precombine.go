package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Precombiner combines what it cheaply can before a shuffle. A key may come out of it many times,
// and how many depends on the memory. Its first time is always in its order of arrival, which is
// all that the order of [Combine] after the shuffle goes by.
type Precombiner struct {
	table *states
	out   record.Sink

	seen, nextReview int // records since the table was last empty
	bypass           int // records still to pass through uncombined
	nextBypass       int
	passed           record.Buffer
	ascending        []uint32 // 0, 1, 2 and so on
}

// firstReview is how many records the table is given to show that keys repeat.
const firstReview = 1 << 16

// NewPrecombiner makes an empty Precombiner for records of type input.
func NewPrecombiner(space *spill.Space, input *record.Type, c Combiner, out record.Sink) (*Precombiner, error) {
	s, err := newStates(space, input, c)
	if err != nil {
		return nil, err
	}
	s.budget = space.FixedBudget()
	return &Precombiner{table: s, out: out, nextReview: firstReview, nextBypass: 16 * firstReview, passed: record.Buffer{Type: c.Type}}, nil
}

// Add takes a batch.
func (p *Precombiner) Add(batch record.Batch) error {
	if p.bypass > 0 {
		return p.pass(batch)
	}
	room, err := p.table.add(batch, false)
	p.seen += batch.Len()
	if err != nil || room && p.seen < p.nextReview {
		return err
	}
	// A table costs more than it saves unless it removes a fair part of the records.
	// Later records may differ, so it is tried again, at growing intervals.
	if p.table.index.Len() > p.seen/8*7 {
		p.bypass = p.nextBypass
		p.nextBypass = min(4*p.nextBypass, 1<<28)
	} else if room {
		p.nextReview *= 2
		return nil
	}
	return p.Flush()
}

// pass makes each value a state of its own.
func (p *Precombiner) pass(batch record.Batch) error {
	n, in, out := batch.Len(), p.table.in, p.table.out
	p.bypass -= n
	for len(p.ascending) < n {
		p.ascending = append(p.ascending, uint32(len(p.ascending)))
	}
	passed := p.passed.Reuse(n)
	out.key.Of(passed).Copy(in.key.Of(batch))
	if err := p.table.fold(out.value.Of(passed), 0, p.ascending[:n], in.value.Of(batch)); err != nil {
		return err
	}
	return p.out(passed)
}

// Flush gives out all that the table holds.
func (p *Precombiner) Flush() error {
	p.seen, p.nextReview = 0, firstReview
	return p.table.drain(p.out)
}
