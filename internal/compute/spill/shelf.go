package spill

import (
	"errors"
	"fmt"

	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/store/scratch/frames"
	"github.com/iskra-go/iskra/internal/store/shuffle"
)

// Shelf is a file of groups of records, which are read in any order and perhaps many times.
// So a group that is large, or often wanted, is written once, and only its [Slip] is sorted or copied.
//
// It is filled by Put, and after Open it is read by Seek and Next. It must be closed.
type Shelf struct {
	space *Space
	codec *codec.Codec
	run   *run // nil until a group is put

	// The group that is being read.
	unread int
	rest   []byte      // of its current frame
	next   frames.Mark // of its next frame
	batch  record.Batch

	reader *shuffle.SpillReader
	at     frames.Mark // of the reader
	budget Budget
	kept   map[frames.Mark][]byte // nil if no frame is read twice
	size   int64
}

// Slip says where a group is on a shelf.
type Slip struct {
	// Len is the number of its records.
	Len   int
	start frames.Mark
}

// keptOverhead is about what a frame takes in the map.
const keptOverhead = 96

var errEmptyFrame = errors.New("a frame has no records")

// NewShelf makes an empty shelf.
func NewShelf(space *Space, c *codec.Codec) *Shelf {
	return &Shelf{space: space, codec: c, budget: space.Budget()}
}

// Put adds the group of the records that each gives to its sink.
func (s *Shelf) Put(each func(record.Sink) error) (slip Slip, err error) {
	if s.run == nil {
		if s.run, err = newRun(s.space, s.codec); err != nil {
			return Slip{}, err
		}
	}
	slip.start = s.run.file.Mark()
	err = each(func(records record.Batch) error {
		slip.Len += records.Len()
		return s.run.write(records)
	})
	if err != nil {
		return Slip{}, err
	}
	return slip, s.run.flush() // so that the next group starts a frame
}

// Open ends the filling. If groups will be wanted again, they are kept for as long as there is room.
func (s *Shelf) Open(again bool) (err error) {
	if s.run == nil {
		return nil
	}
	if err := s.run.finish(); err != nil {
		return err
	}
	if again {
		s.kept = map[frames.Mark][]byte{}
	}
	s.batch = s.codec.Type.Make(s.codec.Type.BatchLen())
	s.reader, err = s.run.file.Open()
	return err
}

// Seek moves to the start of a group.
func (s *Shelf) Seek(slip Slip) { s.unread, s.rest, s.next = slip.Len, nil, slip.start }

// Next gives more records of the group, which are valid until the next call, or none at its end.
func (s *Shelf) Next() (_ record.Batch, err error) {
	if s.unread == 0 {
		return record.Batch{}, nil
	}
	if len(s.rest) == 0 {
		s.rest, err = s.read()
	}
	n := 0
	if err == nil {
		n, s.rest, err = s.codec.Decode(s.batch.Cut(0, min(s.unread, s.batch.Len())), s.rest)
	}
	if err == nil && n == 0 {
		err = errEmptyFrame
	}
	if err != nil {
		return record.Batch{}, fmt.Errorf("reading spilled records: %w", err)
	}
	s.unread -= n
	return s.batch.Cut(0, n), nil
}

// read gives the next frame, which must not be changed.
func (s *Shelf) read() (frame []byte, err error) {
	frame, ok := s.kept[s.next]
	if !ok {
		if frame, err = s.fetch(); err != nil {
			return nil, err
		}
		s.keep(frame)
	}
	s.next = s.next.After(len(frame))
	return frame, nil
}

func (s *Shelf) fetch() ([]byte, error) {
	if err := s.space.Ctx.Err(); err != nil {
		return nil, err
	}
	if s.at != s.next {
		s.reader.MoveTo(s.next)
	}
	frame, err := s.reader.Next(s.kept != nil || s.codec.Aliases())
	s.at = s.next.After(len(frame))
	return frame, err
}

// keep makes room by dropping frames at random, which needs no account of their use.
func (s *Shelf) keep(frame []byte) {
	if s.kept == nil {
		return
	}
	s.kept[s.next] = frame
	s.size += int64(len(frame)) + keptOverhead
	for at, old := range s.kept {
		if s.budget.Hold(s.size) {
			return
		}
		delete(s.kept, at)
		s.size -= int64(len(old)) + keptOverhead
	}
}

// Close frees the shelf's memory and file.
func (s *Shelf) Close() {
	if s.reader != nil {
		s.reader.Close()
	}
	if s.run != nil {
		s.run.file.Close()
	}
	s.kept = nil
	s.budget.Free()
}
