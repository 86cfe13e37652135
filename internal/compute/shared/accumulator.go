package shared

import (
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/encoding/closure"
	"github.com/iskra-go/iskra/internal/encoding/codec"
)

// NewAccumulator makes an accumulator. A mistake stays in the handle, for whoever captures it.
func NewAccumulator[T any](r *Registry, at site.Site, name string, zero T, merge func(T, T) T) *closure.Handle {
	t := &total[T]{registry: r, site: at, name: name, merge: merge, base: zero}
	ref := accumulatorRef[T]{id: ident.Accumulator(r.lastID.Add(1))}
	if err := ref.prepare(t); err != nil {
		t.err = at.Errorf("%w", err)
	}
	h := &closure.Handle{Ref: ref, Local: t}
	r.totals.Store(ref.id, t)
	runtime.AddCleanup(h, func(id ident.Accumulator) { r.totals.Delete(id) }, ref.id)
	return h
}

type accumulatorRef[T any] struct {
	id    ident.Accumulator
	merge closure.Value[func(T, T) T]
}

func (r *accumulatorRef[T]) prepare(t *total[T]) (err error) {
	if t.merge == nil {
		return errors.New("the merging function is nil")
	}
	if t.codec, err = codec.For[T](); err != nil {
		return fmt.Errorf("cannot send the value to the driver: %w", err)
	}
	t.base = clone(t.codec, t.base)
	if r.merge, err = closure.Capture(t.merge); err != nil {
		return fmt.Errorf("cannot ship the merging function: %w", err)
	}
	accumulates, err := t.registry.Inspect(r.merge.Handles())
	if accumulates {
		return errors.New("the merging function captures an accumulator; add to that in a transformation instead")
	}
	return err
}

func (r accumulatorRef[T]) bind(s *Scope) (_ any, err error) {
	for _, c := range s.cells {
		if c.id() == r.id {
			return c, nil
		}
	}
	c := &cell[T]{accumulator: r.id}
	if c.codec, err = codec.For[T](); err != nil {
		return nil, err
	}
	s.cells = append(s.cells, c)
	c.merge, err = r.merge.Open(s.Resolve)
	return c, err
}

// cell is what one partition has added. It starts empty and not from the zero, which counts once in all.
type cell[T any] struct {
	accumulator ident.Accumulator
	codec       *codec.Codec[T]
	merge       func(T, T) T

	mu    sync.Mutex // a function may add from goroutines of its own
	value T
	used  bool
}

type anyCell interface {
	id() ident.Accumulator
	// encode gives nil if nothing was added.
	encode() ([]byte, error)
}

func (c *cell[T]) id() ident.Accumulator { return c.accumulator }

func (c *cell[T]) add(v T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if v = clone(c.codec, v); c.used {
		v = c.merge(c.value, v)
	}
	c.value, c.used = v, true
}

func (c *cell[T]) encode() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.used {
		return nil, nil
	}
	return c.codec.Append(nil, []T{c.value})
}

// clone copies what merging could change. c is nil for an accumulator that was refused.
func clone[T any](c *codec.Codec[T], v T) T {
	if c == nil || !c.Mutable() {
		return v
	}
	one := []T{v}
	c.Clone(one, new(codec.Arena))
	return one[0]
}

// Add adds to an accumulator, in a task or in the driver.
func Add[T any](h *closure.Handle, v T) {
	if c, ok := h.Local.(*cell[T]); ok {
		c.add(v)
	} else {
		h.Local.(*total[T]).add(v)
	}
}

// Total reads an accumulator in the driver.
func Total[T any](h *closure.Handle) T {
	t, ok := h.Local.(*total[T])
	if !ok {
		panic("iskra: Accumulator.Value was called in a task, which sees only its own part; read it in the driver after the action")
	}
	return t.value()
}
