package ops

import (
	"fmt"

	"github.com/iskra-go/iskra/internal/checkpoint"
	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/task"
	"github.com/iskra-go/iskra/internal/vfs"
)

// Save writes a partition to a file in Dir, and gives its [checkpoint.File].
type Save[T any] struct{ Dir string }

// Finish implements Tail.
func (s Save[T]) Finish(c *Call) (task.Output, error) {
	records := must(codec.For[T]())
	w := must(checkpoint.Create(c.Ctx, vfs.Join(s.Dir, fmt.Sprintf("part-%05d-%d", c.Partition, c.task.ID))))
	defer w.Abort()
	var frame []byte
	err := read(c, 0, func(batch []T) (err error) {
		if frame, err = records.Append(frame, batch); err != nil || len(frame) < batchBytes {
			return err
		}
		err, frame = w.Append(frame), frame[:0]
		return err
	})
	if err == nil {
		err = w.Append(frame)
	}
	if err != nil {
		return task.Output{}, err
	}
	file, err := w.Finish()
	return result([]checkpoint.File{file}, err)
}

// Load reads what Save wrote.
type Load[T any] struct{ Files []checkpoint.File }

// Compute implements Operator.
func (l Load[T]) Compute(c *Call, out func([]T) error) error {
	d := newDecoder(out)
	if err := l.Files[c.Partition].Read(c.Ctx, d.frame); err != nil {
		return err
	}
	return d.flush()
}
