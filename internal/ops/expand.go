package ops

import (
	"iter"

	"github.com/iskra-go/iskra/internal/keyed"
)

// FlatMap gives out the slice that a function returns for each record.
type FlatMap[T, U any] struct{ F Func[func(T) []U] }

// Compute implements Operator.
func (m FlatMap[T, U]) Compute(c *Call, out func([]U) error) error {
	f, o, stop := m.F.Open(&c.Scope), newOutlet(out), c.stop
	return read(c, 0, func(in []T) error {
		for i := range in {
			if stop.Load() {
				return c.Ctx.Err()
			}
			if err := o.addAll(f(in[i])); err != nil {
				return err
			}
		}
		return o.flush()
	})
}

// Expand gives out what a function emits for each record.
type Expand[T, U any] struct{ F Func[func(T, func(U)) error] }

// Compute implements Operator.
func (m Expand[T, U]) Compute(c *Call, out func([]U) error) error {
	f, o, stop := m.F.Open(&c.Scope), newOutlet(out), c.stop
	emit := o.emitter()
	return read(c, 0, func(in []T) error {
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

// EachValue is the function for [Expand] that gives a key with each of the values made from its own.
type EachValue[K, V, W any] struct{ F Func[func(V) []W] }

// Open implements Func.
func (m EachValue[K, V, W]) Open(s *Scope) func(keyed.Pair[K, V], func(keyed.Pair[K, W])) error {
	f := m.F.Open(s)
	return func(p keyed.Pair[K, V], emit func(keyed.Pair[K, W])) error {
		for _, w := range f(p.Value) {
			emit(keyed.Pair[K, W]{Key: p.Key, Value: w})
		}
		return nil
	}
}

// MapPartitions calls a function once for the whole partition.
type MapPartitions[T, U any] struct {
	F Func[func(*Call, iter.Seq[T], func(U) bool) error]
}

// Compute implements Operator.
func (m MapPartitions[T, U]) Compute(c *Call, out func([]U) error) error {
	var failed error
	o := newOutlet(out)
	return o.end(m.F.Open(&c.Scope)(c, inputSequence[T](c, 0, &failed), o.yielder()), &failed)
}

// ZipPartitions calls a function once for the partition of both inputs.
type ZipPartitions[A, B, U any] struct {
	F Func[func(*Call, iter.Seq[A], iter.Seq[B], func(U) bool) error]
}

// Compute implements Operator.
func (m ZipPartitions[A, B, U]) Compute(c *Call, out func([]U) error) error {
	var failedA, failedB error
	o := newOutlet(out)
	a, b := inputSequence[A](c, 0, &failedA), inputSequence[B](c, 1, &failedB)
	return o.end(m.F.Open(&c.Scope)(c, a, b, o.yielder()), &failedA, &failedB)
}
