package ops

import (
	"fmt"

	"github.com/iskra-go/iskra/internal/compute/checkpoint"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/files/vfs"
	"github.com/iskra-go/iskra/internal/stage/task"
)

// Save writes a partition to a file in Dir, and gives its [checkpoint.File].
type Save struct{ Dir string }

// Finish implements Tail.
func (s Save) Finish(c *Call) (task.Output, error) {
	records := c.inputCodec(0)
	ctx := vfs.ForTask(c.Ctx, c.task.Memory.Share(), c.task.Env.Dir)
	w := must(checkpoint.Create(ctx, vfs.Join(s.Dir, fmt.Sprintf("part-%05d-%d", c.Partition, c.task.ID))))
	defer w.Abort()
	var frame []byte
	err := c.read(0, func(batch record.Batch) (err error) {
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
	return resultOf(w.Finish())
}

// Load reads what Save wrote.
type Load struct{ Files []checkpoint.File }

// Compute implements Operator.
func (l Load) Compute(c *Call, out record.Sink) error {
	d := newDecoder(c.link.Type, out)
	if err := l.Files[c.Partition].Read(c.Ctx, d.frame); err != nil {
		return err
	}
	return d.flush()
}
