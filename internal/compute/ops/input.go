package ops

import (
	"fmt"

	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/store/shuffle"
)

// read gives sink the call's own partition of one of its inputs.
func (c *Call) read(input int, sink record.Sink) error {
	return c.readPartition(input, c.Partition, sink)
}

// readAs is read for a sink that knows the type.
func readAs[T any](c *Call, input int, sink func([]T) error) error {
	return c.read(input, func(batch record.Batch) error { return sink(record.Slice[T](batch)) })
}

func (c *Call) readPartition(input, partition int, sink record.Sink) error {
	guarded := func(batch record.Batch) (err error) {
		defer c.blame(&err)
		if err := c.err(); err != nil || batch.Len() == 0 {
			return err
		}
		c.watch()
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

// partitions is how many partitions a narrow input has.
func (c *Call) partitions(input int) int {
	return c.program.Links[c.link.Inputs[input].Link].Partitions
}

func (c *Call) shuffled(input int) bool { return c.link.Inputs[input].Shuffle != 0 }

// inputCodec is the codec of an input's records, which the driver has checked for.
func (c *Call) inputCodec(input int) *codec.Untyped { return must(codec.Of(c.link.Inputs[input].Type)) }

// request names the call's part of a shuffled input.
func (c *Call) request(input int) shuffle.Request {
	r := shuffle.Request{Shuffle: c.link.Inputs[input].Shuffle, Reduce: c.Partition, Epoch: c.task.Epoch, Metrics: &c.task.Metrics}
	if p := c.piece; p != nil {
		if r.Reduce = p.Reduce; input == p.Input {
			r.FirstMap, r.EndMap = p.FirstMap, p.EndMap
		}
	}
	return r
}

func (c *Call) readShuffle(input int, sink record.Sink) error {
	d := newDecoder(c.link.Inputs[input].Type, func(batch record.Batch) error {
		c.task.Metrics.ShuffleReadRecords += int64(batch.Len())
		return sink(batch)
	})
	request := c.request(input)
	request.Keep = d.codec.Aliases()
	if err := c.task.Env.Shuffles.Read(c.Ctx, request, d.frame); err != nil {
		return err
	}
	return d.flush()
}

// batchBytes is about the most that the records of one batch point to.
const batchBytes = 256 << 10

// decoder turns frames into batches. A batch may span frames, since those of a wide shuffle are tiny.
type decoder struct {
	codec *codec.Untyped
	out   record.Sink
	batch record.Batch
	most  int // the length that the batch grows to
	n     int
	bytes int
}

func newDecoder(t record.Type, out record.Sink) *decoder {
	return &decoder{codec: must(codec.Of(t)), out: out, most: record.BatchLen(t)}
}

func (d *decoder) frame(frame []byte) error {
	for len(frame) > 0 {
		if d.batch.Len() == 0 {
			d.batch = d.codec.Type.Make(min(32, d.most))
		}
		n, rest, err := d.codec.Decode(d.batch.From(d.n), frame)
		if err != nil {
			return fmt.Errorf("decoding records: %w", err)
		}
		d.n, d.bytes, frame = d.n+n, d.bytes+len(frame)-len(rest), rest
		full := d.n == d.batch.Len()
		if full || d.bytes >= batchBytes {
			if err := d.flush(); err != nil {
				return err
			}
		}
		if full && d.batch.Len() < d.most {
			d.batch = d.codec.Type.Make(min(4*d.batch.Len(), d.most))
		}
	}
	return nil
}

func (d *decoder) flush() error {
	n := d.n
	if d.n, d.bytes = 0, 0; n == 0 {
		return nil
	}
	return d.out(d.batch.Cut(0, n))
}

// decodeFrame gives out the records of a single frame.
func decodeFrame(t record.Type, frame []byte, out record.Sink) error {
	d := newDecoder(t, out)
	if err := d.frame(frame); err != nil {
		return err
	}
	return d.flush()
}
