package shuffle

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"

	"github.com/iskra-go/iskra/internal/store/scratch/disk"
	"github.com/iskra-go/iskra/internal/store/scratch/frames"
)

const spillName = "a spill file"

// Spill is a file of checksummed frames that one task writes and reads back.
type Spill struct {
	file   *frames.File
	closed bool
}

// NewSpill creates a spill file. The caller must Close it.
func (s *Service) NewSpill() (*Spill, error) {
	f, err := frames.Create(s.fs, filepath.Join(s.self.Dir, "spill-"+strconv.FormatInt(s.spills.Add(1), 10)))
	if err != nil {
		return nil, disk.WriteError(spillName, err)
	}
	return &Spill{file: f}, nil
}

// Append adds a frame, and does not keep it.
func (s *Spill) Append(frame []byte) error {
	if err := frames.CheckSize(frame); err != nil {
		return err
	}
	return disk.WriteError(spillName, s.file.Append(frame))
}

// Mark gives the place of the next frame.
func (s *Spill) Mark() frames.Mark { return s.file.Mark() }

// Finish ends the writing and closes the descriptor.
func (s *Spill) Finish() error { return disk.WriteError(spillName, s.file.Finish()) }

// Open finishes the file if need be, and reads it from its start. It may be called again and again.
func (s *Spill) Open() (*SpillReader, error) {
	if err := s.Finish(); err != nil {
		return nil, err
	}
	r, err := s.file.Open()
	if err != nil {
		return nil, fmt.Errorf("reading back %s: %w", spillName, err)
	}
	return &SpillReader{r, s.file.Path()}, nil
}

// Close deletes the file.
func (s *Spill) Close() {
	if !s.closed {
		s.closed = true
		s.file.Remove()
	}
}

// SpillReader reads a Spill. It holds a descriptor and one frame.
type SpillReader struct {
	in   *frames.FileReader
	path string
}

// Next returns a verified frame, or io.EOF at the true end. Without keep, the next call overwrites it.
func (r *SpillReader) Next(keep bool) ([]byte, error) {
	frame, err := r.in.Next(keep)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("reading back %s: %w", r.path, err)
	}
	return frame, err
}

// MoveTo has the reader go on from a mark.
func (r *SpillReader) MoveTo(m frames.Mark) { r.in.MoveTo(m) }

// Close closes the descriptor.
func (r *SpillReader) Close() { r.in.Close() }
