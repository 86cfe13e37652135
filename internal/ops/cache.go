package ops

import (
	"errors"
	"io"
	"slices"

	"github.com/iskra-go/iskra/internal/block"
	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/ident"
	"github.com/iskra-go/iskra/internal/spill"
	"github.com/iskra-go/iskra/internal/table"
	"github.com/iskra-go/iskra/internal/task"
)

// Cache stands in front of a persisted RDD's operator. It reads the partition from the block
// manager if that has it, and otherwise stores the records as the operator makes them.
type Cache[T any] struct{ Level block.Level }

// Compute implements Operator.
func (k Cache[T]) Compute(c *Call, out func([]T) error) error {
	id := ident.Block{RDD: c.link.RDD, Partition: c.Partition}
	r, err := c.task.Env.Blocks.Open(c.Ctx, id)
	if err != nil {
		return err
	}
	if r != nil {
		// A copy that proves bad before any of it was used costs no more than a miss.
		var lost *block.LostError
		if started, err := serve(c, id, r, out); started || !errors.As(err, &lost) {
			return err
		}
	}
	return k.fill(c, id, out)
}

func serve[T any](c *Call, id ident.Block, r *block.Reader, out func([]T) error) (started bool, err error) {
	defer r.Close()
	d := newDecoder(out)
	for {
		chunk, frame, err := r.Next()
		if err != nil && !errors.Is(err, io.EOF) {
			return started, err
		}
		if !started {
			started = true
			c.task.Blocks = append(c.task.Blocks, task.BlockUse{Block: id, Digest: r.Digest()})
			if err := replay(c, r.Meta()); err != nil {
				return true, err
			}
		}
		switch {
		case err != nil:
			return true, d.flush()
		case chunk == nil:
			err = d.frame(frame)
		default:
			if err = d.flush(); err == nil {
				err = chunk.(*cached[T]).each(out)
			}
		}
		if err != nil {
			return true, err
		}
	}
}

// replay adds the accumulator updates that were stored with a block. The task that computed it may
// have failed later, and the driver counts a partition once however often it hears of it.
func replay(c *Call, meta []byte) (err error) {
	if len(meta) > 0 {
		c.task.Updates, err = DecodeAll(c.task.Updates, meta)
	}
	return err
}

func (k Cache[T]) fill(c *Call, id ident.Block, out func([]T) error) error {
	w := filler[T]{codec: must(codec.For[T]()), block: c.task.Env.Blocks.Create(id, k.Level)}
	defer w.block.Abort()
	before := len(c.task.Updates)
	inner := c.call(c.link, c.Partition)
	err := inner.complete(func() error {
		return c.link.Op.(untyped).compute(inner, erase(func(batch []T) error {
			if err := w.add(batch); err != nil {
				return err
			}
			return out(batch)
		}))
	})
	if err == nil {
		err = w.flush()
	}
	var meta []byte
	if updates := c.task.Updates[before:]; err == nil && len(updates) > 0 {
		meta, err = EncodeAll(nil, updates)
	}
	if err != nil {
		return err
	}
	c.task.Blocks = append(c.task.Blocks, task.BlockUse{Block: id, Digest: w.digest, Computed: true})
	return w.block.Commit(c.Ctx, w.digest, meta)
}

// filler gathers batches into the chunks or frames of a block.
type filler[T any] struct {
	codec  *codec.Codec[T]
	block  *block.Writer
	digest ident.Digest

	records []T
	size    int64
	arena   codec.Arena
	frame   []byte
}

func (f *filler[T]) add(batch []T) (err error) {
	f.digest += f.codec.Digest(batch, nil)
	if f.block.WantsValues() {
		f.records = append(f.records, batch...)
		f.codec.Clone(f.records[len(f.records)-len(batch):], &f.arena)
		f.size += int64(len(batch))*max(table.SizeOf[T](), 1) + f.codec.Size(batch)
	} else if f.frame, err = f.codec.Append(f.frame, batch); err != nil {
		return err
	}
	if f.size+int64(len(f.frame)) < batchBytes {
		return nil
	}
	return f.flush()
}

func (f *filler[T]) flush() error {
	if len(f.records) > 0 {
		chunk := &cached[T]{codec: f.codec, records: append(make([]T, 0, len(f.records)), f.records...), size: f.size}
		clear(f.records)
		f.records, f.size = f.records[:0], 0
		if err := f.block.AppendChunk(chunk); err != nil {
			return err
		}
	}
	frame := f.frame
	if f.frame = frame[:0]; len(frame) == 0 {
		return nil
	}
	return f.block.AppendFrame(frame)
}

// cached is a [block.Chunk].
type cached[T any] struct {
	codec   *codec.Codec[T]
	records []T
	size    int64
}

func (k *cached[T]) Size() int64 { return k.size }

func (k *cached[T]) Encode(dst []byte) ([]byte, error) { return k.codec.Append(dst, k.records) }

func (k *cached[T]) each(out func([]T) error) error {
	for batch := range slices.Chunk(k.records, spill.BatchLen[T]()) {
		if err := out(batch); err != nil {
			return err
		}
	}
	return nil
}
