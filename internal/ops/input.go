package ops

import (
	"fmt"

	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/ident"
	"github.com/iskra-go/iskra/internal/keyed"
	"github.com/iskra-go/iskra/internal/shuffle"
	"github.com/iskra-go/iskra/internal/spill"
)

// read gives sink the call's own partition of one of its inputs.
func read[T any](c *Call, input int, sink func([]T) error) error {
	return readPartition(c, input, c.Partition, sink)
}

func readPartition[T any](c *Call, input, partition int, sink func([]T) error) error {
	guarded := func(batch []T) (err error) {
		defer c.blame(&err)
		if err := c.Ctx.Err(); err != nil || len(batch) == 0 {
			return err
		}
		c.watch()
		return sink(batch)
	}
	in := c.link.Inputs[input]
	if in.Shuffle != 0 {
		return readShuffle(c, in.Shuffle, partition, guarded)
	}
	parent := c.call(&c.program.Links[in.Link], partition)
	op := parent.link.Op
	if parent.link.Cache != nil {
		op = parent.link.Cache
	}
	return parent.complete(func() error { return op.(untyped).compute(parent, erase(guarded)) })
}

// partitions is how many partitions a narrow input has.
func (c *Call) partitions(input int) int {
	return c.program.Links[c.link.Inputs[input].Link].Partitions
}

func (c *Call) shuffled(input int) bool { return c.link.Inputs[input].Shuffle != 0 }

func keyedInput[K comparable, V any](c *Call, input int) keyed.Input[K, V] {
	return keyed.Input[K, V]{
		Each:  func(sink func([]keyed.Pair[K, V]) error) error { return read(c, input, sink) },
		Dense: c.shuffled(input),
	}
}

func (c *Call) request(id ident.Shuffle, partition int) shuffle.Request {
	return shuffle.Request{Shuffle: id, Reduce: partition, Epoch: c.task.Epoch, Metrics: &c.task.Metrics}
}

func readShuffle[T any](c *Call, id ident.Shuffle, partition int, sink func([]T) error) error {
	d := newDecoder(func(batch []T) error {
		c.task.Metrics.ShuffleReadRecords += int64(len(batch))
		return sink(batch)
	})
	request := c.request(id, partition)
	request.Keep = d.codec.Aliases()
	if err := c.task.Env.Shuffles.Read(c.Ctx, request, d.frame); err != nil {
		return err
	}
	return d.flush()
}

// batchBytes is about the most that the records of one batch point to.
const batchBytes = 256 << 10

// decoder turns frames into batches. A batch may span frames, since those of a wide shuffle are tiny.
type decoder[T any] struct {
	codec *codec.Codec[T]
	out   func([]T) error
	batch []T
	n     int
	bytes int
}

func newDecoder[T any](out func([]T) error) *decoder[T] {
	return &decoder[T]{codec: must(codec.For[T]()), out: out}
}

func (d *decoder[T]) frame(frame []byte) error {
	for len(frame) > 0 {
		if d.batch == nil {
			d.batch = make([]T, min(32, spill.BatchLen[T]()))
		}
		n, rest, err := d.codec.Decode(d.batch[d.n:], frame)
		if err != nil {
			return fmt.Errorf("decoding records: %w", err)
		}
		d.n, d.bytes, frame = d.n+n, d.bytes+len(frame)-len(rest), rest
		full := d.n == len(d.batch)
		if full || d.bytes >= batchBytes {
			if err := d.flush(); err != nil {
				return err
			}
		}
		if full && len(d.batch) < spill.BatchLen[T]() {
			d.batch = make([]T, min(4*len(d.batch), spill.BatchLen[T]()))
		}
	}
	return nil
}

func (d *decoder[T]) flush() error {
	n := d.n
	if d.n, d.bytes = 0, 0; n == 0 {
		return nil
	}
	return d.out(d.batch[:n])
}
