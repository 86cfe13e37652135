package keyed

import (
	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Precombiner combines what it cheaply can before a shuffle. A key may come out of it many times,
// and how many depends on the memory. Its first time is always in its order of arrival, which is
// all that the order of [Combine] after the shuffle goes by.
type Precombiner struct {
	table   *states
	policy  combinePolicy
	out     record.Sink
	metrics *metrics.Task

	passed    record.Buffer
	ascending []uint32 // 0, 1, 2 and so on
}

// NewPrecombiner makes an empty Precombiner for records of type input. Unless it is adaptive,
// it combines as far as memory allows, however little that removes.
func NewPrecombiner(space *spill.Space, input *record.Type, c Combiner, adaptive bool, out record.Sink) (*Precombiner, error) {
	s, err := newStates(space, input, c)
	if err != nil {
		return nil, err
	}
	s.budget = space.FixedBudget()
	p := &Precombiner{table: s, policy: always{}, out: out, metrics: space.Metrics, passed: record.Buffer{Type: c.Type}}
	if adaptive {
		p.policy = newByRepeats()
	}
	return p, nil
}

// Add takes a batch.
func (p *Precombiner) Add(batch record.Batch) error {
	p.metrics.CombinerRecords += int64(batch.Len())
	if p.policy.passes(batch.Len()) {
		return p.pass(batch)
	}
	room, err := p.table.add(batch, false)
	if err != nil {
		return err
	}
	if p.policy.keeps(p.table.ids, p.table.index.Len(), room) {
		return nil
	}
	if room && p.table.index.Len() <= windowKeys {
		defer p.table.clear() // another such table is likely to follow
		return p.table.each(p.out)
	}
	return p.Flush()
}

// pass makes each value a state of its own.
func (p *Precombiner) pass(batch record.Batch) error {
	n, in, out := batch.Len(), p.table.in, p.table.out
	p.metrics.UncombinedRecords += int64(n)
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

// Flush gives out all that the table holds. It is the last call.
func (p *Precombiner) Flush() error { return p.table.drain(p.out) }
