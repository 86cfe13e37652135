package spill

import (
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Buffer is a sequence of records that is written once and then read any number of times.
type Buffer struct {
	space  *Space
	budget Budget
	list   List
	run    *run // all of the records, once they have outgrown the budget
	sealed bool
}

// NewBuffer makes an empty buffer, which must be reset after use.
func NewBuffer(space *Space, c *codec.Codec) *Buffer {
	return &Buffer{space: space, budget: space.Budget(), list: NewList(c)}
}

// Append adds records.
func (b *Buffer) Append(records record.Batch) error {
	if b.run != nil {
		return b.run.write(records)
	}
	b.list.Append(records, false)
	if b.budget.Hold(b.list.Size()) {
		return nil
	}
	return b.Spill()
}

// Spill moves the records to disk, where later ones will go too. They must not be there yet.
func (b *Buffer) Spill() (err error) {
	if b.run, err = newRun(b.space, b.list.codec); err != nil {
		return err
	}
	if err := b.list.Each(b.run.write); err != nil {
		return err
	}
	b.list.Reset()
	b.budget.Free()
	return nil
}

// Each gives f the records, a batch at a time.
func (b *Buffer) Each(f record.Sink) error {
	if b.run == nil {
		return b.list.Each(f)
	}
	if !b.sealed {
		if err := b.run.finish(); err != nil {
			return err
		}
		b.sealed = true
	}
	return b.run.each(f)
}

// Reset empties the buffer, and frees its memory and file.
func (b *Buffer) Reset() {
	if b.run != nil {
		b.run.file.Close()
	}
	b.run, b.sealed = nil, false
	b.list.Reset()
	b.budget.Free()
}

// Drain gives f each batch that next returns, up to the empty one.
func Drain(next func() (record.Batch, error), f record.Sink) error {
	for {
		batch, err := next()
		if err != nil || batch.Len() == 0 {
			return err
		}
		if err := f(batch); err != nil {
			return err
		}
	}
}
