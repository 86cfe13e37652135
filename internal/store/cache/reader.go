package cache

import (
	"context"
	"errors"
	"io"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/store/scratch/frames"
)

// Reader reads one copy of a block. It belongs to one goroutine, which must Close it.
type Reader struct {
	header
	ctx  context.Context
	m    *Manager
	id   ident.Block
	from ident.Executor
	src  source
	err  error
}

// source is a copy, here or at a peer.
type source interface {
	// next gives io.EOF at the end. Without keep, a frame may be overwritten by the next call.
	next(keep bool) (part, error)
	// withdraw keeps anyone from being sent to the copy again.
	withdraw()
	close()
}

// Open reads a block from this executor, or else from a peer. It returns nil, nil if no copy can be
// had. ctx bounds the whole reading.
func (m *Manager) Open(ctx context.Context, id ident.Block) (*Reader, error) {
	if src, h := m.openLocal(id); src != nil {
		return &Reader{header: h, ctx: ctx, m: m, id: id, from: m.opts.Self.Executor, src: src}, nil
	}
	holders, _, err := m.opts.Driver.Locate(ctx, id, 0)
	if err != nil {
		return nil, err
	}
	for _, at := range holders {
		if at.Executor == m.opts.Self.Executor {
			continue
		}
		src := &remote{ctx: ctx, client: m.opts.Client, m: m, id: id, at: at}
		if err := src.open(); err == nil {
			return &Reader{header: src.header, ctx: ctx, m: m, id: id, from: at.Executor, src: src}, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		src.withdraw()
	}
	return nil, nil
}

// Digest is the one that the block was committed with.
func (r *Reader) Digest() ident.Digest { return r.digest }

// Meta is what the block was committed with. It must not be changed.
func (r *Reader) Meta() []byte { return r.meta }

// Next returns a chunk, or else a verified frame that is never reused and must not be changed.
// It ends with io.EOF, a *LostError or the cause of the context's end.
func (r *Reader) Next() (Chunk, []byte, error) {
	if r.err != nil {
		return nil, nil, r.err
	}
	p, err := r.src.next(true)
	switch {
	case err == nil:
		return p.chunk, p.frame, nil
	case errors.Is(err, io.EOF):
	case r.ctx.Err() != nil:
		err = context.Cause(r.ctx)
	default:
		r.src.withdraw()
		_ = r.m.awaitReports(r.ctx) // so that the retry is not sent here; if cancelled, there is no retry
		err = &LostError{r.id, r.from, err}
	}
	r.src.close()
	r.err = err
	return nil, nil, err
}

// Close lets the block be evicted.
func (r *Reader) Close() {
	if r.err == nil {
		r.err = io.ErrClosedPipe
		r.src.close()
	}
}

// local reads a copy on this executor.
type local struct {
	m       *Manager
	entry   *entry
	content *content
	parts   []part
	file    *frames.FileReader
}

// openLocal returns nil if there is no copy here that can be opened.
func (m *Manager) openLocal(id ident.Block) (*local, header) {
	m.mu.Lock()
	e := m.lookup(id)
	if e == nil {
		m.mu.Unlock()
		return nil, header{}
	}
	if e.lru != nil {
		m.lru.MoveToBack(e.lru)
	}
	e.content.refs++
	l := &local{m: m, entry: e, content: e.content, parts: e.content.parts}
	h := e.header
	h.seen = m.fence.seq
	m.mu.Unlock()

	if l.content.file != nil {
		var err error
		if l.file, err = l.content.file.Open(); err != nil {
			m.warnDropped(id, err)
			l.withdraw()
			l.close()
			return nil, header{}
		}
	}
	return l, h
}

func (l *local) next(keep bool) (p part, err error) {
	switch {
	case l.file != nil:
		p.frame, err = l.file.Next(keep)
	case len(l.parts) == 0:
		err = io.EOF
	default:
		p, l.parts = l.parts[0], l.parts[1:]
	}
	return p, err
}

func (l *local) withdraw() {
	l.m.mu.Lock()
	defer l.m.mu.Unlock()
	l.m.dropAndReport(l.entry)
}

func (l *local) close() {
	if l.file != nil {
		l.file.Close()
	}
	l.m.mu.Lock()
	defer l.m.mu.Unlock()
	l.m.unref(l.content)
}
