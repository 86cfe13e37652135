// Package shuffle carries frames from map tasks to reduce tasks.
package shuffle

import (
	"context"
	"errors"

	"github.com/iskra-go/iskra/internal/ident"
	"github.com/iskra-go/iskra/internal/mapout"
	"github.com/iskra-go/iskra/internal/metrics"
)

type Service struct{}
type Writer struct{}
type Spill struct{}
type SpillReader struct{}
type Request struct {
	Shuffle          ident.Shuffle
	Reduce           int
	Epoch            ident.Epoch
	FirstMap, EndMap int
	Keep             bool
	Metrics          *metrics.Task
}

// FetchError: Attempt is 0 and From is empty if the driver knew of no output for the map.
type FetchError struct {
	Shuffle     ident.Shuffle
	Map         int
	Attempt     ident.Task
	From        ident.Location
	Unreachable bool
	Err         error
}

func (e *FetchError) Error() string { return e.Err.Error() }
func (s *Service) Create(id ident.Shuffle, mapIndex int, attempt ident.Task, reducers int) (*Writer, error) {
	return nil, errors.ErrUnsupported
}
func (w *Writer) Append(reduce int, frame []byte) error         { return errors.ErrUnsupported }
func (w *Writer) Commit(d ident.Digest) (*mapout.Status, error) { return nil, errors.ErrUnsupported }
func (w *Writer) Abort()                                        {}
func (s *Service) Read(ctx context.Context, r Request, f func(frame []byte) error) error {
	return errors.ErrUnsupported
}
func (s *Service) Size(ctx context.Context, r Request) (int64, error) {
	return 0, errors.ErrUnsupported
}
func (s *Service) NewSpill() (*Spill, error)          { return nil, errors.ErrUnsupported }
func (s *Spill) Append(frame []byte) error            { return errors.ErrUnsupported }
func (s *Spill) Finish() error                        { return errors.ErrUnsupported }
func (s *Spill) Open() (*SpillReader, error)          { return nil, errors.ErrUnsupported }
func (s *Spill) Close()                               {}
func (r *SpillReader) Next(keep bool) ([]byte, error) { return nil, errors.ErrUnsupported }
func (r *SpillReader) Close()                         {}
