package pipeline

import (
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/store/shuffle"
)

// Read gives sink the call's own partition of one of its inputs.
func (c *Call) Read(input int, sink record.Sink) error {
	return c.ReadPartition(input, c.Partition, sink)
}

// ReadPartition is Read for any partition of a narrow input.
func (c *Call) ReadPartition(input, partition int, sink record.Sink) error {
	guarded := func(batch record.Batch) (err error) {
		defer c.blame(&err)
		if err := c.err(); err != nil || batch.Len() == 0 {
			return err
		}
		c.Watch()
		return sink(batch)
	}
	in := c.link.Inputs[input]
	if in.Shuffle != 0 {
		return c.readShuffle(input, guarded)
	}
	parent := c.call(&c.program.Links[in.Link], partition)
	op := parent.link.Op
	if parent.link.Cache != nil {
		op = parent.link.Cache
	}
	return parent.complete(func() error { return op.(Operator).Compute(parent, guarded) })
}

// InputPartitions is how many partitions a narrow input has.
func (c *Call) InputPartitions(input int) int {
	return c.program.Links[c.link.Inputs[input].Link].Partitions
}

// Shuffled reports whether an input comes from a shuffle. Its records are then freshly decoded, and shared with nothing.
func (c *Call) Shuffled(input int) bool { return c.link.Inputs[input].Shuffle != 0 }

// InputType is the type of an input's records.
func (c *Call) InputType(input int) *record.Type { return c.link.Inputs[input].Type }

// InputCodec is the codec of an input's records, which the driver has checked for.
func (c *Call) InputCodec(input int) *codec.Codec { return Must(codec.Of(c.InputType(input))) }

// Request names the call's part of a shuffled input.
func (c *Call) Request(input int) shuffle.Request {
	r := shuffle.Request{Shuffle: c.link.Inputs[input].Shuffle, Reduce: c.Partition, Epoch: c.task.Epoch, Metrics: &c.task.Metrics}
	if p := c.piece; p != nil {
		r.Reduce = p.Reduce
		if input == p.Input {
			r.FirstMap, r.EndMap = p.FirstMap, p.EndMap
		}
	}
	return r
}

func (c *Call) readShuffle(input int, sink record.Sink) error {
	d := NewDecoder(c.link.Inputs[input].Type, func(batch record.Batch) error {
		c.task.Metrics.ShuffleReadRecords += int64(batch.Len())
		return sink(batch)
	})
	request := c.Request(input)
	request.Keep = d.codec.Aliases()
	if err := c.task.Env.Shuffles.Read(c.Ctx, request, d.Frame); err != nil {
		return err
	}
	return d.Flush()
}
