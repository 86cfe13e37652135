package spill

import "github.com/iskra-go/iskra/internal/codec"

// Buffer is a sequence of records that is written once and then read any number of times.
type Buffer[T any] struct {
	space  *Space
	budget Budget
	list   List[T]
	run    *run[T] // all of the records, once they have outgrown the budget
	sealed bool
}

// NewBuffer makes an empty buffer, which must be reset after use.
func NewBuffer[T any](space *Space, c *codec.Codec[T]) *Buffer[T] {
	return &Buffer[T]{space: space, budget: space.Budget(), list: NewList(c)}
}

// Append adds records.
func (b *Buffer[T]) Append(records []T) (err error) {
	if b.run != nil {
		return b.run.write(records)
	}
	if b.list.Append(records, false); b.budget.Hold(b.list.Size()) {
		return nil
	}
	if b.run, err = newRun(b.space, b.list.codec); err != nil {
		return err
	}
	for _, page := range b.list.Pages() {
		if err := b.run.write(page); err != nil {
			return err
		}
	}
	b.list.Reset()
	b.budget.Free()
	return nil
}

// Each gives f the records, a batch at a time.
func (b *Buffer[T]) Each(f func([]T) error) error {
	if b.run == nil {
		for _, page := range b.list.Pages() {
			if err := f(page); err != nil {
				return err
			}
		}
		return nil
	}
	if !b.sealed {
		if err := b.run.finish(); err != nil {
			return err
		}
		b.sealed = true
	}
	r, err := b.run.open()
	if err != nil {
		return err
	}
	defer r.file.Close()
	return Drain(r.next, f)
}

// Reset empties the buffer, and frees its memory and file.
func (b *Buffer[T]) Reset() {
	if b.run != nil {
		b.run.file.Close()
	}
	b.run, b.sealed = nil, false
	b.list.Reset()
	b.budget.Free()
}

// Drain gives f each batch that next returns, up to the empty one.
func Drain[T any](next func() ([]T, error), f func([]T) error) error {
	for {
		batch, err := next()
		if err != nil || len(batch) == 0 {
			return err
		}
		if err := f(batch); err != nil {
			return err
		}
	}
}
