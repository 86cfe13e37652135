// Package broadcast spreads read-only values from the driver to the executors.
package broadcast

import (
	"context"
	"errors"

	"github.com/iskra-go/iskra/internal/ident"
)

var ErrRemoved = errors.New("the broadcast has been removed")

type Ref struct {
	ID     ident.Broadcast
	Size   int64
	Inline []byte
	Sums   []uint64
}

type Manager struct{}

func (m *Manager) Put(data []byte) (Ref, error) { return Ref{}, errors.ErrUnsupported }
func (m *Manager) Value(ctx context.Context, ref Ref, decode func([]byte) (any, error)) (any, error) {
	return nil, errors.ErrUnsupported
}
func (m *Manager) Bytes(ctx context.Context, ref Ref) ([]byte, error) {
	return nil, errors.ErrUnsupported
}
func (m *Manager) BytesServed() int64 { return 0 }
