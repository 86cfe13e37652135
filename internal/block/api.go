// Package block keeps the partitions of persisted RDDs.
package block

import (
	"context"
	"errors"

	"github.com/iskra-go/iskra/internal/ident"
)

type Level struct {
	Memory, Disk, Encoded bool
	Replicas              int
}
type Chunk interface {
	Size() int64
	Encode(dst []byte) ([]byte, error)
}
type LostError struct {
	Block ident.Block
	From  ident.Executor
	Err   error
}

func (e *LostError) Error() string { return e.Err.Error() }

// Copy is one executor's copy of a block. With no bytes in either place, it is gone.
type Copy struct {
	Block        ident.Block
	Executor     ident.Executor
	Digest       ident.Digest
	Memory, Disk int64
}
type Manager struct{}
type Writer struct{}
type Reader struct{}

func (m *Manager) Create(id ident.Block, l Level) *Writer { return nil }
func (w *Writer) WantsValues() bool                       { return false }
func (w *Writer) AppendChunk(Chunk) error                 { return errors.ErrUnsupported }
func (w *Writer) AppendFrame([]byte) error                { return errors.ErrUnsupported }
func (w *Writer) Commit(ctx context.Context, d ident.Digest, meta []byte) error {
	return errors.ErrUnsupported
}
func (w *Writer) Abort()                                                     {}
func (m *Manager) Open(ctx context.Context, id ident.Block) (*Reader, error) { return nil, nil }
func (r *Reader) Next() (Chunk, []byte, error)                               { return nil, nil, errors.ErrUnsupported }
func (r *Reader) Digest() ident.Digest                                       { return 0 }
func (r *Reader) Meta() []byte                                               { return nil }
func (r *Reader) Close()                                                     {}
