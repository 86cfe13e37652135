package ops

import (
	"iter"

	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// FlatMap gives out the slice that a function returns for each record.
type FlatMap[T, U any] struct{ F Snapshot[func(T) []U] }

// Compute implements Operator.
func (m *FlatMap[T, U]) Compute(c *Call, out record.Sink) error {
	f, o, stop := Open(&c.Scope, m.F), c.outlet(out), c.stop
	return readAs(c, 0, func(in []T) error {
		for i := range in {
			if stop.Load() {
				return c.Ctx.Err()
			}
			if err := o.addAll(record.Of(f(in[i]))); err != nil {
				return err
			}
		}
		return o.flush()
	})
}

// Expand gives out what a function emits for each record.
type Expand[T, U any] struct {
	F Snapshot[func(T, func(U)) error]
}

// Compute implements Operator.
func (m *Expand[T, U]) Compute(c *Call, out record.Sink) error {
	return expand(c, out, Open(&c.Scope, m.F))
}

// FlatMapValues gives out each key with each of the values that a function makes of its own.
type FlatMapValues[K, V, W any] struct{ F Snapshot[func(V) []W] }

// Compute implements Operator.
func (m *FlatMapValues[K, V, W]) Compute(c *Call, out record.Sink) error {
	f := Open(&c.Scope, m.F)
	return expand(c, out, func(p keyed.Pair[K, V], emit func(keyed.Pair[K, W])) error {
		for _, w := range f(p.Value) {
			emit(keyed.Pair[K, W]{Key: p.Key, Value: w})
		}
		return nil
	})
}

func expand[T, U any](c *Call, out record.Sink, f func(T, func(U)) error) error {
	feed := c.feed(out)
	defer feed.end()
	emit, stop := emitter[U](feed), c.stop
	return readAs(c, 0, func(in []T) error {
		return feed.flush(feed.during(func() error {
			for i := range in {
				if stop.Load() {
					return c.Ctx.Err()
				}
				if err := f(in[i], emit); err != nil {
					return err
				}
			}
			return nil
		}))
	})
}

// Handle makes the H by which the user's function knows its task.
type Handle[H any] = func(*Call) H

// MapPartitions calls a function once for the whole partition.
type MapPartitions[H, T, U any] struct {
	Task Handle[H]
	F    Snapshot[func(H, iter.Seq[T], func(U) bool) error]
}

// Compute implements Operator.
func (m *MapPartitions[H, T, U]) Compute(c *Call, out record.Sink) error {
	f, in, feed := Open(&c.Scope, m.F), c.input(0), c.feed(out)
	return feed.produce(func() error { return f(m.Task(c), sequence[T](in), yielder[U](feed)) }, in)
}

// ZipPartitions calls a function once for the partition of both inputs.
type ZipPartitions[H, A, B, U any] struct {
	Task Handle[H]
	F    Snapshot[func(H, iter.Seq[A], iter.Seq[B], func(U) bool) error]
}

// Compute implements Operator.
func (m *ZipPartitions[H, A, B, U]) Compute(c *Call, out record.Sink) error {
	f, a, b, feed := Open(&c.Scope, m.F), c.input(0), c.input(1), c.feed(out)
	return feed.produce(func() error { return f(m.Task(c), sequence[A](a), sequence[B](b), yielder[U](feed)) }, a, b)
}
