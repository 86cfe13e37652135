package ops

import (
	"math/bits"

	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/store/broadcast"
)

// Cut says where part i of n starts, when length items are cut as Spark cuts them.
func Cut(length uint64, i, n int) uint64 {
	hi, lo := bits.Mul64(length, uint64(i))
	at, _ := bits.Div64(hi, lo, uint64(n))
	return at
}

// Range counts from Start.
type Range struct {
	Start  int
	Length uint64
}

// Compute implements Operator.
func (r Range) Compute(c *Call, out record.Sink) error {
	at, end := Cut(r.Length, c.Partition, c.link.Partitions), Cut(r.Length, c.Partition+1, c.link.Partitions)
	for batch := make([]int, min(end-at, uint64(record.BatchLen(c.link.Type)))); at < end; at += uint64(len(batch)) {
		batch = batch[:min(end-at, uint64(len(batch)))]
		for i := range batch {
			batch[i] = r.Start + int(at) + i
		}
		if err := out(record.Of(batch)); err != nil {
			return err
		}
	}
	return nil
}

// Inline holds a few encoded records in the stage's code.
type Inline struct {
	Data []byte
	// Partition p is Data[Bounds[p]:Bounds[p+1]]. It is nil if there is no data.
	Bounds []uint32
}

// Compute implements Operator.
func (s Inline) Compute(c *Call, out record.Sink) error {
	if s.Bounds == nil {
		return nil
	}
	return decodeFrame(c.link.Type, s.Data[s.Bounds[c.Partition]:s.Bounds[c.Partition+1]], out)
}

// Fetched gets each partition's encoded records from the driver.
type Fetched struct{ Frames [][]broadcast.Ref }

// Compute implements Operator.
func (s Fetched) Compute(c *Call, out record.Sink) error {
	d := newDecoder(c.link.Type, out)
	for _, ref := range s.Frames[c.Partition] {
		frame, err := c.Broadcasts.Bytes(c.Ctx, ref)
		if err == nil {
			err = d.frame(frame)
		}
		if err != nil {
			return err
		}
	}
	return d.flush()
}

// Splits reads one split for each partition.
type Splits[H, S, T any] struct {
	Task   Handle[H]
	Read   Snapshot[func(H, S, func(T) bool) error]
	Splits []Snapshot[S]
}

// Compute implements Operator.
func (s *Splits[H, S, T]) Compute(c *Call, out record.Sink) error {
	read, split, feed := Open(&c.Scope, s.Read), Open(&c.Scope, s.Splits[c.Partition]), c.feed(out)
	return feed.produce(func() error { return read(s.Task(c), split, yielder[T](feed)) })
}
