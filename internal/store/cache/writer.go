package cache

import (
	"bytes"
	"context"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/store/scratch/frames"
)

// About what a block, and each of its parts, takes besides its data.
const (
	blockOverhead = 256
	partOverhead  = 48
)

// Writer builds one block. It belongs to one goroutine, which must Commit or Abort.
//
// A block that outgrows the free memory moves to disk as a whole, if its level allows. Otherwise,
// or if the disk fails, it is dropped, and the Writer ignores the rest: the task has the records.
type Writer struct {
	m     *Manager
	id    ident.Block
	level Level
	seen  int64

	parts   []part
	memory  int64
	file    *frames.File
	buf     []byte
	done    bool
	diskErr error
}

// Create starts a block. It never waits for another writer of the same one; the last to commit wins.
func (m *Manager) Create(id ident.Block, l Level) *Writer {
	refused := id.RDD != resultRDD && !m.opts.Admitted()
	m.mu.Lock()
	defer m.mu.Unlock()
	return &Writer{m: m, id: id, level: l, seen: m.fence.seq, done: refused}
}

// WantsValues reports whether AppendChunk would spare the caller an encoding. Either kind of
// Append is accepted at any time.
func (w *Writer) WantsValues() bool {
	return w.done || w.level.Memory && !w.level.Encoded && w.file == nil
}

// AppendChunk adds a chunk, and may keep it. It fails only if the chunk cannot be encoded.
func (w *Writer) AppendChunk(c Chunk) error {
	if w.done {
		return nil
	}
	if !w.level.Encoded {
		return w.add(part{chunk: c}, c.Size())
	}
	frame, err := part{chunk: c}.encode(&w.buf)
	if err != nil {
		w.Abort()
		return err
	}
	return w.AppendFrame(frame)
}

// AppendFrame adds a frame, and does not keep it.
func (w *Writer) AppendFrame(frame []byte) error {
	if !w.done && w.inMemory(int64(len(frame))) {
		w.parts = append(w.parts, part{frame: bytes.Clone(frame)})
		return nil
	}
	return w.overflow(part{frame: frame})
}

// add keeps p.
func (w *Writer) add(p part, size int64) error {
	if !w.done && w.inMemory(size) {
		w.parts = append(w.parts, p)
		return nil
	}
	return w.overflow(p)
}

// inMemory reserves room for a part, if the block is to stay in memory.
func (w *Writer) inMemory(size int64) bool {
	size += partOverhead
	if w.memory == 0 {
		size += blockOverhead
	}
	if !w.level.Memory || w.file != nil || w.memory+size > w.m.opts.Memory.Budget() || !w.m.reserve(w.id.RDD, size) {
		return false
	}
	w.memory += size
	return true
}

func (w *Writer) overflow(more ...part) error {
	if w.done || !w.level.Disk {
		w.Abort()
		return nil
	}
	err := w.spill(append(w.parts, more...))
	w.release()
	return err
}

// spill appends parts to the block's file, which it creates if need be.
func (w *Writer) spill(parts []part) error {
	if w.file == nil {
		var err error
		w.file, err = w.m.newFile(w.id)
		w.failDisk(err)
	}
	for i := 0; i < len(parts) && !w.done; i++ {
		frame, err := parts[i].encode(&w.buf)
		if err != nil {
			w.Abort()
			return err
		}
		w.failDisk(w.file.Append(frame))
	}
	return nil
}

func (w *Writer) release() {
	w.m.opts.Memory.ReleaseCache(w.memory)
	w.parts, w.memory = nil, 0
}

// Abort drops the block. After Commit it does nothing.
func (w *Writer) Abort() {
	w.release()
	if w.file != nil {
		w.file.Remove()
	}
	w.file, w.done = nil, true
}

// Commit makes the block readable, tells the driver, and has peers take the copies that the level
// asks for. It keeps meta. It fails only if ctx ends; a block that was dropped is no error.
func (w *Writer) Commit(ctx context.Context, d ident.Digest, meta []byte) error {
	kept := w.commit(ctx, d, meta, true)
	if w.diskErr != nil {
		w.m.warnDropped(w.id, w.diskErr)
	}
	if !kept {
		return context.Cause(ctx)
	}
	if err := w.m.awaitReports(ctx); err != nil {
		return err
	}
	w.m.replicate(ctx, w.id, w.level.Replicas)
	return context.Cause(ctx)
}

func (w *Writer) commit(ctx context.Context, d ident.Digest, meta []byte, replace bool) (kept bool) {
	defer w.Abort()
	if !w.done && w.memory == 0 && w.file == nil && !w.inMemory(0) {
		_ = w.overflow() // an empty block has nothing to encode
	}
	if w.file != nil {
		w.failDisk(w.file.Finish())
	}
	m := w.m
	m.mu.Lock()
	defer m.mu.Unlock()
	// In a rollback the driver cancels tasks before it removes blocks. So a task that has read what
	// was rolled back is caught by its context if it began this block late, and else by the fence.
	stale := ctx.Err() != nil || w.id.RDD != resultRDD && m.fence.crossed(w.id, w.seen)
	if w.done || stale || m.ctx.Err() != nil || !replace && m.lookup(w.id) != nil {
		return false
	}
	m.install(&entry{
		id: w.id, header: header{level: w.level, digest: d, meta: meta},
		content: &content{parts: w.parts, memory: w.memory, file: w.file, refs: 1},
	})
	w.memory, w.file = 0, nil
	return true
}
