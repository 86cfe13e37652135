package ops

import (
	"iter"

	"github.com/iskra-go/iskra/internal/keyed"
	"github.com/iskra-go/iskra/internal/record"
)

// FlatMap gives out the slice that a function returns for each record.
type FlatMap[T, U any] struct{ F Snapshot[func(T) []U] }

// Compute implements Operator.
func (m *FlatMap[T, U]) Compute(c *Call, out record.Sink) error {
	f, o := Open(&c.Scope, m.F), c.outlet(out)
	return expand(c, o, func(v T, _ func(U)) error { return o.addAll(record.Of(f(v))) })
}

// Expand gives out what a function emits for each record.
type Expand[T, U any] struct {
	F Snapshot[func(T, func(U)) error]
}

// Compute implements Operator.
func (m *Expand[T, U]) Compute(c *Call, out record.Sink) error {
	return expand(c, c.outlet(out), Open(&c.Scope, m.F))
}

// FlatMapValues gives out each key with each of the values that a function makes of its own.
type FlatMapValues[K, V, W any] struct{ F Snapshot[func(V) []W] }

// Compute implements Operator.
func (m *FlatMapValues[K, V, W]) Compute(c *Call, out record.Sink) error {
	f := Open(&c.Scope, m.F)
	return expand(c, c.outlet(out), func(p keyed.Pair[K, V], emit func(keyed.Pair[K, W])) error {
		for _, w := range f(p.Value) {
			emit(keyed.Pair[K, W]{Key: p.Key, Value: w})
		}
		return nil
	})
}

func expand[T, U any](c *Call, o *outlet, f func(T, func(U)) error) error {
	emit, stop := emitter[U](o), c.stop
	return c.read(0, func(batch record.Batch) error {
		in := record.Slice[T](batch)
		for i := range in {
			if stop.Load() {
				return c.Ctx.Err()
			}
			if err := f(in[i], emit); err != nil || o.err != nil {
				return o.end(err)
			}
		}
		return o.flush()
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
	var failed error
	o := c.outlet(out)
	return o.end(Open(&c.Scope, m.F)(m.Task(c), sequence[T](c, &failed, c.source(0)), yielder[U](o)), &failed)
}

// ZipPartitions calls a function once for the partition of both inputs.
type ZipPartitions[H, A, B, U any] struct {
	Task Handle[H]
	F    Snapshot[func(H, iter.Seq[A], iter.Seq[B], func(U) bool) error]
}

// Compute implements Operator.
func (m *ZipPartitions[H, A, B, U]) Compute(c *Call, out record.Sink) error {
	var failedA, failedB error
	o := c.outlet(out)
	a, b := sequence[A](c, &failedA, c.source(0)), sequence[B](c, &failedB, c.source(1))
	return o.end(Open(&c.Scope, m.F)(m.Task(c), a, b, yielder[U](o)), &failedA, &failedB)
}
