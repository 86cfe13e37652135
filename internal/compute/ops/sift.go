package ops

import (
	"errors"

	"github.com/iskra-go/iskra/internal/compute/bloom"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/store/broadcast"
)

// FilterPart gives the words of a hash partition's part of a filter of keys.
type FilterPart struct{ Words int }

// Compute implements [pipeline.Operator].
func (f FilterPart) Compute(c *pipeline.Call, out record.Sink) error {
	keys, part := pipeline.Must(table.NewKeys(c.InputType(0).Field(0).Type)), make(bloom.Filter, f.Words)
	err := c.Read(0, func(batch record.Batch) error {
		if err := keys.Load(batch); err != nil {
			return err
		}
		part.Add(keys.Hashes(), c.Partition, c.Partitions())
		return nil
	})
	if err != nil {
		return err
	}
	return out(record.Of(part))
}

// Sift drops most of the pairs whose keys a filter lacks, and reports its [Flow].
type Sift struct {
	Filter     broadcast.Ref // its words, encoded
	Partitions int
}

// Compute implements [pipeline.Operator].
func (s Sift) Compute(c *pipeline.Call, out record.Sink) error {
	sieve := sieve{meter: newMeter(c, s.Partitions), out: out, left: trialRecords, passed: record.Buffer{Type: c.Type()}}
	filter, err := c.Broadcasts.Value(c.Ctx, s.Filter, func(l *broadcast.Loading) (any, error) {
		if err := l.Hold(int64(len(l.Data))); err != nil {
			return nil, err
		}
		words := make(bloom.Filter, len(l.Data)/8)
		_, _, err := pipeline.Must(codec.Of(record.TypeOf[uint64]())).Decode(record.Of(words), l.Data)
		return words, err
	})
	switch {
	case err == nil:
		sieve.filter = filter.(bloom.Filter)
	case !errors.Is(err, broadcast.ErrTooLarge): // the join is right without it
		return err
	}
	if err := c.Read(0, sieve.add); err != nil {
		return err
	}
	sieve.meter.report(c, sieve.dropped)
	return nil
}

// A filter that drops less than an eighth of trialRecords is given a rest.
const (
	trialRecords = 1 << 15
	restRecords  = 15 * trialRecords
)

// sieve counts its trials and rests in records and not in batches, so that every attempt at a map passes the same ones.
type sieve struct {
	meter   *meter
	filter  bloom.Filter
	out     record.Sink
	dropped int64

	resting bool
	left    int   // records until the trial or the rest ends
	before  int64 // what had been dropped when the trial began

	indexes []uint32
	passed  record.Buffer
}

func (s *sieve) add(batch record.Batch) error {
	for batch.Len() > 0 {
		n := min(batch.Len(), s.left)
		if err := s.sift(batch.Cut(0, n)); err != nil {
			return err
		}
		batch = batch.From(n)
		s.left -= n
		if s.left == 0 {
			s.review()
		}
	}
	return nil
}

func (s *sieve) review() {
	s.resting = !s.resting && s.dropped-s.before < trialRecords/8
	s.left, s.before = trialRecords, s.dropped
	if s.resting {
		s.left = restRecords
	}
}

func (s *sieve) sift(batch record.Batch) error {
	if err := s.meter.see(batch); err != nil {
		return err
	}
	if s.resting || s.filter == nil {
		return s.out(batch)
	}
	s.indexes = s.filter.Select(table.Resize(s.indexes, batch.Len()), s.meter.keys.Hashes())
	s.dropped += int64(batch.Len() - len(s.indexes))
	t, passed := s.passed.Type, s.passed.Reuse(len(s.indexes))
	t.Column(passed).Pick(t.Column(batch), s.indexes)
	return s.out(passed)
}
