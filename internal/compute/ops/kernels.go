package ops

import (
	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Kernel turns each record of from into at most one of to, which is as long, and says how many it made.
// A kernel that calls the user looks for cancellation before each record, which may take long.
type Kernel = func(to, from record.Batch) (int, error)

// Apply runs a kernel over its input.
type Apply struct{ Kernel Func[Kernel] }

// Compute implements Operator.
func (a Apply) Compute(c *Call, out record.Sink) error {
	kernel, o := a.Kernel.Open(&c.Scope), c.outlet(out)
	return c.read(0, func(in record.Batch) error {
		for in.Len() > 0 {
			dst := o.room(in.Len())
			n, err := kernel(dst, in.Cut(0, dst.Len()))
			if err == nil {
				err = o.advance(n)
			}
			if err != nil {
				return err
			}
			in = in.From(dst.Len())
		}
		return o.flush() // a few records held back would each keep a batch of the input alive
	})
}

// Map is the kernel that applies a function.
type Map[T, U any] struct{ F Snapshot[func(T) U] }

// Open implements Func.
func (k *Map[T, U]) Open(s *Scope) Kernel {
	f, stop := Open(s, k.F), s.stop
	return func(to, from record.Batch) (int, error) {
		dst, in := record.Slice[U](to)[:from.Len()], record.Slice[T](from)
		for i := range in {
			if stop.Load() {
				return 0, s.Ctx.Err()
			}
			dst[i] = f(in[i])
		}
		return len(in), nil
	}
}

// TryMap is the kernel that applies a function that may fail.
type TryMap[T, U any] struct{ F Snapshot[func(T) (U, error)] }

// Open implements Func.
func (k *TryMap[T, U]) Open(s *Scope) Kernel {
	f, stop := Open(s, k.F), s.stop
	return func(to, from record.Batch) (_ int, err error) {
		dst, in := record.Slice[U](to)[:from.Len()], record.Slice[T](from)
		for i := range in {
			if stop.Load() {
				return 0, s.Ctx.Err()
			}
			if dst[i], err = f(in[i]); err != nil {
				return 0, err
			}
		}
		return len(in), nil
	}
}

// Filter is the kernel that keeps some records.
type Filter[T any] struct{ Keep Snapshot[func(T) bool] }

// Open implements Func.
func (k *Filter[T]) Open(s *Scope) Kernel {
	f, stop := Open(s, k.Keep), s.stop
	return func(to, from record.Batch) (n int, _ error) {
		dst, in := record.Slice[T](to)[:from.Len()], record.Slice[T](from)
		for i := range in {
			if stop.Load() {
				return 0, s.Ctx.Err()
			}
			if f(in[i]) {
				dst[n] = in[i]
				n++
			}
		}
		return n, nil
	}
}

// MapToPair is the kernel that makes pairs.
type MapToPair[T, K, V any] struct{ F Snapshot[func(T) (K, V)] }

// Open implements Func.
func (k *MapToPair[T, K, V]) Open(s *Scope) Kernel {
	f, stop := Open(s, k.F), s.stop
	return func(to, from record.Batch) (int, error) {
		dst, in := record.Slice[keyed.Pair[K, V]](to)[:from.Len()], record.Slice[T](from)
		for i := range in {
			if stop.Load() {
				return 0, s.Ctx.Err()
			}
			dst[i].Key, dst[i].Value = f(in[i])
		}
		return len(in), nil
	}
}

// KeyBy is the kernel that gives each record a key.
type KeyBy[T, K any] struct{ F Snapshot[func(T) K] }

// Open implements Func.
func (k *KeyBy[T, K]) Open(s *Scope) Kernel {
	f, stop := Open(s, k.F), s.stop
	return func(to, from record.Batch) (int, error) {
		dst, in := record.Slice[keyed.Pair[K, T]](to)[:from.Len()], record.Slice[T](from)
		for i := range in {
			if stop.Load() {
				return 0, s.Ctx.Err()
			}
			dst[i].Key, dst[i].Value = f(in[i]), in[i]
		}
		return len(in), nil
	}
}

// MapPairs is the kernel that replaces values, knowing their keys.
type MapPairs[K, V, W any] struct{ F Snapshot[func(K, V) W] }

// Open implements Func.
func (k *MapPairs[K, V, W]) Open(s *Scope) Kernel {
	f, stop := Open(s, k.F), s.stop
	return func(to, from record.Batch) (int, error) {
		dst, in := record.Slice[keyed.Pair[K, W]](to)[:from.Len()], record.Slice[keyed.Pair[K, V]](from)
		for i := range in {
			if stop.Load() {
				return 0, s.Ctx.Err()
			}
			dst[i].Key, dst[i].Value = in[i].Key, f(in[i].Key, in[i].Value)
		}
		return len(in), nil
	}
}

// MapValues is the kernel that replaces values.
type MapValues[K, V, W any] struct{ F Snapshot[func(V) W] }

// Open implements Func.
func (k *MapValues[K, V, W]) Open(s *Scope) Kernel {
	f, stop := Open(s, k.F), s.stop
	return func(to, from record.Batch) (int, error) {
		dst, in := record.Slice[keyed.Pair[K, W]](to)[:from.Len()], record.Slice[keyed.Pair[K, V]](from)
		for i := range in {
			if stop.Load() {
				return 0, s.Ctx.Err()
			}
			dst[i].Key, dst[i].Value = in[i].Key, f(in[i].Value)
		}
		return len(in), nil
	}
}

// SetValues is the kernel that gives every key the same value.
type SetValues[K, V, W any] struct{ Value W }

// Open implements Func.
func (k *SetValues[K, V, W]) Open(*Scope) Kernel {
	return func(to, from record.Batch) (int, error) {
		dst, in := record.Slice[keyed.Pair[K, W]](to)[:from.Len()], record.Slice[keyed.Pair[K, V]](from)
		for i := range in {
			dst[i].Key, dst[i].Value = in[i].Key, k.Value
		}
		return len(in), nil
	}
}

// AsKeys is the kernel that makes each record the key of the same value.
type AsKeys[K, V any] struct{ Value V }

// Open implements Func.
func (k *AsKeys[K, V]) Open(*Scope) Kernel {
	return func(to, from record.Batch) (int, error) {
		dst, in := record.Slice[keyed.Pair[K, V]](to)[:from.Len()], record.Slice[K](from)
		for i := range in {
			dst[i].Key, dst[i].Value = in[i], k.Value
		}
		return len(in), nil
	}
}

// Keys is the kernel that drops values.
type Keys[K, V any] struct{}

// Open implements Func.
func (*Keys[K, V]) Open(*Scope) Kernel {
	return func(to, from record.Batch) (int, error) {
		dst, in := record.Slice[K](to)[:from.Len()], record.Slice[keyed.Pair[K, V]](from)
		for i := range in {
			dst[i] = in[i].Key
		}
		return len(in), nil
	}
}

// Values is the kernel that drops keys.
type Values[K, V any] struct{}

// Open implements Func.
func (*Values[K, V]) Open(*Scope) Kernel {
	return func(to, from record.Batch) (int, error) {
		dst, in := record.Slice[V](to)[:from.Len()], record.Slice[keyed.Pair[K, V]](from)
		for i := range in {
			dst[i] = in[i].Value
		}
		return len(in), nil
	}
}
