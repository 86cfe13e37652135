package tail

import (
	"fmt"

	"github.com/iskra-go/iskra/internal/compute/checkpoint"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/files/vfs"
	"github.com/iskra-go/iskra/internal/stage/task"
)

// Save writes a partition to a file in Dir, and gives its [checkpoint.File].
type Save struct{ Dir string }

// Finish implements [pipeline.Tail].
func (s Save) Finish(c *pipeline.Call) (task.Output, error) {
	records := c.InputCodec(0)
	ctx := vfs.ForTask(c.Ctx, c.Task().Memory.Share(), c.Task().Env.Dir)
	w := pipeline.Must(checkpoint.Create(ctx, vfs.Join(s.Dir, fmt.Sprintf("part-%05d-%d", c.Partition, c.Task().ID))))
	defer w.Abort()
	var frame []byte
	err := c.Read(0, func(batch record.Batch) (err error) {
		if frame, err = records.Append(frame, batch); err != nil || len(frame) < pipeline.BatchBytes {
			return err
		}
		err = w.Append(frame)
		frame = frame[:0]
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
