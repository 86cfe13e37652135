package spill

import (
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/store/scratch/frames"
	"github.com/iskra-go/iskra/internal/store/shuffle"
)

// A shelf is a run whose frames are read in any order, and perhaps many times.
type shelf struct {
	*run
	// next is the frame that read gives. Its user may set it.
	next frames.Mark

	reader *shuffle.SpillReader
	at     frames.Mark // of the reader
	budget Budget
	kept   map[frames.Mark][]byte // nil if no frame is read twice
	size   int64
}

// keptOverhead is about what a frame takes in the map.
const keptOverhead = 96

func newShelf(space *Space, c *codec.Codec) (*shelf, error) {
	r, err := newRun(space, c)
	if err != nil {
		return nil, err
	}
	return &shelf{run: r, budget: space.Budget()}, nil
}

// open ends the writing. If frames will be wanted again, they are kept for as long as there is room.
func (s *shelf) open(again bool) (err error) {
	if err := s.finish(); err != nil {
		return err
	}
	if again {
		s.kept = map[frames.Mark][]byte{}
	}
	s.reader, err = s.file.Open()
	return err
}

// read gives the next frame, which must not be changed.
func (s *shelf) read() (frame []byte, err error) {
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

func (s *shelf) fetch() ([]byte, error) {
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
func (s *shelf) keep(frame []byte) {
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

func (s *shelf) close() {
	if s.reader != nil {
		s.reader.Close()
	}
	s.file.Close()
	s.kept = nil
	s.budget.Free()
}
