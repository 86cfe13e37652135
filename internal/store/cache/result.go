package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/transfer"
)

const (
	// resultRDD, which no lineage has, holds task results. The driver is not told of them.
	resultRDD ident.RDD = 0
	// resultFrame is the size of the frames in which a result moves.
	resultFrame = 256 << 10
)

func resultBlock(task ident.Task) ident.Block {
	return ident.Block{RDD: resultRDD, Partition: int(task)}
}

// ResultRemoval drops a task's result.
func ResultRemoval(task ident.Task) Removal { return Removal{Block: resultBlock(task)} }

// ResultWriter keeps a task's result, in free memory or else on disk, until it is removed.
// It belongs to one goroutine, which must Commit or Abort.
type ResultWriter struct {
	w    *Writer
	size int64
}

// CreateResult starts a task's result.
func (m *Manager) CreateResult(task ident.Task) *ResultWriter {
	return &ResultWriter{w: m.Create(resultBlock(task), Level{Memory: true, Disk: true, Encoded: true})}
}

// Append adds bytes, and does not keep them.
func (r *ResultWriter) Append(b []byte) error {
	r.size += int64(len(b))
	for frame := range slices.Chunk(b, resultFrame) {
		_ = r.w.AppendFrame(frame) // only a chunk can fail here
	}
	return r.w.diskErr
}

// Size is the number of bytes so far.
func (r *ResultWriter) Size() int64 { return r.size }

// Commit adds the last bytes, which it keeps, and makes the result readable.
func (r *ResultWriter) Commit(last []byte) error {
	r.size += int64(len(last))
	for frame := range slices.Chunk(last, resultFrame) {
		_ = r.w.add(part{frame: frame}, int64(len(frame)))
	}
	r.w.commit(context.Background(), 0, nil, true)
	return r.w.diskErr
}

// Abort drops the result. After Commit it does nothing.
func (r *ResultWriter) Abort() { r.w.Abort() }

// Result reads back a result of this executor.
func (m *Manager) Result(task ident.Task, size int64) ([]byte, error) {
	src, _ := m.openLocal(resultBlock(task))
	if src == nil {
		return nil, fmt.Errorf("the result of task %d is gone", task)
	}
	return readResult(src, task, size)
}

// FetchResult reads a result, whose size is known, from the executor at a location.
func FetchResult(ctx context.Context, client *transfer.Client, at ident.Location, task ident.Task, size int64) ([]byte, error) {
	return readResult(&remote{ctx: ctx, client: client, id: resultBlock(task), at: transfer.Executor(at)}, task, size)
}

func readResult(src source, task ident.Task, size int64) ([]byte, error) {
	defer src.close()
	value := make([]byte, 0, size)
	for {
		p, err := src.next(false)
		end := errors.Is(err, io.EOF)
		if end && int64(len(value)) == size {
			return value, nil
		}
		if end || int64(len(value)+len(p.frame)) > size {
			err = fmt.Errorf("it does not have the %d bytes that were announced", size)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the result of task %d: %w", task, err)
		}
		value = append(value, p.frame...)
	}
}
