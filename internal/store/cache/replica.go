package cache

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/net/transfer/wire"
)

// spareTargets is how many peers may fail before a block makes do with fewer copies.
const spareTargets = 2

// replicate has peers copy a block until there are enough copies. They pull it as any reader
// would, so two executors that offer each other the same block cannot wait for each other.
func (m *Manager) replicate(ctx context.Context, id ident.Block, copies int) {
	if copies < 2 {
		return
	}
	holders, targets, err := m.opts.Driver.Locate(ctx, id, copies-1+spareTargets)
	have := len(holders)
	for ; have > 0 && have < copies && len(targets) > 0; targets = targets[1:] {
		if failed := Adopt(ctx, m.opts.Client, targets[0], id, transfer.Executor(m.opts.Self)); failed == nil {
			have++
		} else {
			err = failed
		}
	}
	if have < copies && err != nil && ctx.Err() == nil {
		m.opts.Logger.Warn("a cached partition has fewer copies than its level asks for",
			"rdd", id.RDD, "partition", id.Partition, "copies", have, "error", err)
	}
}

// Adopt has target copy a block from its holder, and tell the driver.
func Adopt(ctx context.Context, client *transfer.Client, target transfer.Peer, id ident.Block, holder transfer.Peer) error {
	body := appendID(wire.AppendBytes(wire.AppendBytes(nil, holder.Executor), holder.Addr), id)
	return client.Do(ctx, target, transfer.OpBlockAdopt, body, nil)
}

func (m *Manager) serveAdopt(ctx context.Context, c *transfer.Call) error {
	in := wire.NewReader(c.Body)
	holder := transfer.Peer{Executor: ident.Executor(in.Text()), Addr: in.Text()}
	src := &remote{ctx: ctx, client: m.opts.Client, m: m, at: holder, id: readID(in)}
	if err := in.Close(); err != nil {
		return err
	}
	if err := src.open(); err != nil {
		return err
	}
	defer src.close()
	w := m.Create(src.id, src.level)
	defer w.Abort()
	w.seen = min(w.seen, src.seen)
	for !w.done && m.digestOf(src.id) == nil {
		p, err := src.next(false)
		if errors.Is(err, io.EOF) {
			w.commit(ctx, src.digest, src.meta, false)
		} else if err != nil {
			return err
		} else if err := cmp.Or(w.AppendFrame(p.frame), c.Alive()); err != nil {
			return err
		}
	}
	switch d := m.digestOf(src.id); {
	case d == nil:
		return cmp.Or(w.diskErr, errors.New("the peer has no room for the block, or it has been removed"))
	case *d != src.digest:
		return errors.New("the peer has computed the block itself, with other records")
	}
	return m.awaitReports(ctx)
}

// digestOf returns nil if there is no copy here.
func (m *Manager) digestOf(id ident.Block) *ident.Digest {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e := m.lookup(id); e != nil {
		return &e.digest
	}
	return nil
}
