package broadcast

import (
	"context"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/net/transfer/wire"
)

var errNoPiece = fmt.Errorf("the piece was %w", transfer.ErrNotFound)

// Handlers serve this process's pieces.
func (m *Manager) Handlers() transfer.Handlers {
	return transfer.Handlers{transfer.OpBroadcastPiece: m.servePiece}
}

func (m *Manager) servePiece(ctx context.Context, c *transfer.Call) error {
	in := wire.NewReader(c.Body)
	id := ident.Broadcast(in.Int())
	piece := in.Index(math.MaxInt32)
	if err := in.Close(); err != nil {
		return err
	}
	if m.origin != nil {
		s, err := m.origin.source(id)
		if err != nil || piece >= len(s.ref.Sums) {
			return errNoPiece
		}
		start, end := s.ref.span(piece)
		return m.send(c, s.data[start:end])
	}
	v, err := m.await(ctx, id, piece)
	if err != nil {
		return err
	}
	m.mu.Lock()
	data, path := v.data, v.path
	m.mu.Unlock()
	start, end := v.ref.span(piece)
	if data != nil {
		return m.send(c, data[start:end])
	}
	f, err := m.opts.FS.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	n, err := io.Copy(c, io.NewSectionReader(f, start, end-start))
	m.served.Add(n)
	return err
}

func (m *Manager) send(c *transfer.Call, piece []byte) error {
	m.served.Add(int64(len(piece)))
	_, err := c.Write(piece)
	return err
}

// await waits for a piece that may still be on its way here, but not for so long that the client gives up.
func (m *Manager) await(ctx context.Context, id ident.Broadcast, piece int) (*value, error) {
	m.mu.Lock()
	v := m.values[id]
	m.mu.Unlock()
	if v == nil || piece >= len(v.arrived) {
		return nil, errNoPiece
	}
	select {
	case <-v.arrived[piece]:
		return v, nil
	case <-v.done:
		if v.err == nil {
			return v, nil
		}
	case <-ctx.Done():
	case <-time.After(m.opts.Client.Timeout() / 2):
	}
	return nil, errNoPiece
}
