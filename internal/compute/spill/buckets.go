package spill

import (
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Buckets are sequences of records on disk that are written side by side, and then read one by one.
type Buckets struct {
	space     *Space
	codec     *codec.Codec
	budget    Budget
	frameSize int
	frames    [][]byte
	runs      []*run // nil for a bucket that has no file
	lens      []int64
}

// NewBuckets makes n empty buckets, which must be closed.
func NewBuckets(space *Space, c *codec.Codec, n int) *Buckets {
	return &Buckets{
		space: space, codec: c, budget: space.Budget(),
		frameSize: int(min(max(space.Memory.Share()/8/int64(n), frameSize/4), frameSize)),
		frames:    make([][]byte, n), runs: make([]*run, n), lens: make([]int64, n),
	}
}

// Add appends records[i] to bucket to[i].
func (b *Buckets) Add(records record.Batch, to []uint32) error {
	b.budget.Hold(int64(2 * len(b.frames) * b.frameSize))
	for _, i := range to {
		b.lens[i]++
	}
	for records.Len() > 0 {
		next := b.codec.Prefix(records, 4*frameSize)
		if err := b.codec.Scatter(b.frames, next, to); err != nil {
			return err
		}
		if err := b.flush(b.frameSize); err != nil {
			return err
		}
		records, to = records.From(next.Len()), to[next.Len():]
	}
	return nil
}

// flush writes the frames that have at least so many bytes.
func (b *Buckets) flush(atLeast int) (err error) {
	for i, frame := range b.frames {
		if len(frame) < atLeast {
			continue
		}
		if b.runs[i] == nil {
			if b.runs[i], err = newRun(b.space, b.codec); err != nil {
				return err
			}
		}
		if err := b.runs[i].append(frame); err != nil {
			return err
		}
		b.frames[i] = frame[:0]
		if len(frame) > 2*b.frameSize {
			b.frames[i] = nil // a large record must not leave a large buffer in each bucket
		}
	}
	return nil
}

// Finish ends the adding, and gives up the memory and the descriptors that it took.
func (b *Buckets) Finish() error {
	if err := b.flush(1); err != nil {
		return err
	}
	b.frames = nil
	b.budget.Free()
	for _, r := range b.runs {
		if r == nil {
			continue
		}
		if err := r.finish(); err != nil {
			return err
		}
	}
	return nil
}

// Len is the number of records in bucket i.
func (b *Buckets) Len(i int) int64 { return b.lens[i] }

// Each gives f the records of bucket i, freshly decoded, in the order in which they were added.
func (b *Buckets) Each(i int, f record.Sink) error {
	if b.runs[i] == nil {
		return nil
	}
	return b.runs[i].each(f)
}

// Drop deletes the file of bucket i.
func (b *Buckets) Drop(i int) {
	if b.runs[i] != nil {
		b.runs[i].file.Close()
		b.runs[i] = nil
	}
}

// Close frees all memory and files.
func (b *Buckets) Close() {
	for i := range b.runs {
		b.Drop(i)
	}
	b.frames = nil
	b.budget.Free()
}
