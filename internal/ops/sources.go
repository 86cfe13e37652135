package ops

import (
	"math/bits"

	"github.com/iskra-go/iskra/internal/broadcast"
	"github.com/iskra-go/iskra/internal/spill"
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
func (r Range) Compute(c *Call, out func([]int) error) error {
	at, end := Cut(r.Length, c.Partition, c.link.Partitions), Cut(r.Length, c.Partition+1, c.link.Partitions)
	for batch := make([]int, min(end-at, uint64(spill.BatchLen[int]()))); at < end; at += uint64(len(batch)) {
		batch = batch[:min(end-at, uint64(len(batch)))]
		for i := range batch {
			batch[i] = r.Start + int(at) + i
		}
		if err := out(batch); err != nil {
			return err
		}
	}
	return nil
}

// Inline holds a few encoded records in the stage's code.
type Inline[T any] struct {
	Data []byte
	// Partition p is Data[Bounds[p]:Bounds[p+1]]. It is nil if there is no data.
	Bounds []uint32
}

// Compute implements Operator.
func (s Inline[T]) Compute(c *Call, out func([]T) error) error {
	if s.Bounds == nil {
		return nil
	}
	d := newDecoder(out)
	if err := d.frame(s.Data[s.Bounds[c.Partition]:s.Bounds[c.Partition+1]]); err != nil {
		return err
	}
	return d.flush()
}

// Fetched gets each partition's encoded records from the driver.
type Fetched[T any] struct{ Frames [][]broadcast.Ref }

// Compute implements Operator.
func (s Fetched[T]) Compute(c *Call, out func([]T) error) error {
	d := newDecoder(out)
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
type Splits[S, T any] struct {
	Splits []Captured[S]
	Read   Func[func(*Call, S, func(T) bool) error]
}

// Compute implements Operator.
func (s Splits[S, T]) Compute(c *Call, out func([]T) error) error {
	o := newOutlet(out)
	return o.end(s.Read.Open(&c.Scope)(c, s.Splits[c.Partition].Open(&c.Scope), o.yielder()))
}
