package keyed

import (
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Steady regroups records into batches that end where the records alone decide.
//
// A [Precombiner] empties its table between batches, and so brackets a sum of floats by them. An operator
// before it ends its batches elsewhere once it has spilled, and whether it spills depends on what other tasks lend.
type Steady struct {
	codec *codec.Codec
	out   record.Sink
	held  record.Buffer
	arena codec.Arena
	bytes int64 // that the held records point to
}

// NewSteady makes an empty Steady.
func NewSteady(c *codec.Codec, out record.Sink) *Steady {
	return &Steady{codec: c, out: out, held: record.Buffer{Type: c.Type}}
}

// Add takes a batch, and may hold some of it back.
func (s *Steady) Add(batch record.Batch) error {
	most := s.codec.Type.BatchLen()
	for batch.Len() > 0 {
		taken := batch.Cut(0, min(batch.Len(), most-s.held.Len()))
		size := s.codec.Size(taken)
		for s.bytes+size >= batchBytes && taken.Len() > 1 { // the batch ends with the very record that fills it
			taken = taken.Cut(0, taken.Len()/2)
			size = s.codec.Size(taken)
		}
		s.codec.Clone(s.held.Append(taken), &s.arena)
		s.bytes += size
		batch = batch.From(taken.Len())
		if s.held.Len() < most && s.bytes < batchBytes {
			continue
		}
		if err := s.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// Flush gives out what is held back.
func (s *Steady) Flush() error {
	batch := s.held.Records()
	s.held.Truncate(0)
	s.bytes = 0
	if batch.Len() == 0 {
		return nil
	}
	return s.out(batch)
}
