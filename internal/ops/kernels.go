package ops

import (
	"math/rand/v2"

	"github.com/iskra-go/iskra/internal/hashing"
	"github.com/iskra-go/iskra/internal/keyed"
)

// Kernel turns each record of in into at most one of dst, which is as long, and says how many it made.
// A kernel that calls the user looks for cancellation before each record, which may take long.
type Kernel[T, U any] = func(dst []U, in []T) (int, error)

// Apply runs a kernel over its input.
type Apply[T, U any] struct{ Kernel Func[Kernel[T, U]] }

// Compute implements Operator.
func (a Apply[T, U]) Compute(c *Call, out func([]U) error) error {
	kernel, o := a.Kernel.Open(&c.Scope), newOutlet(out)
	return read(c, 0, func(in []T) error {
		for len(in) > 0 {
			dst := o.room(len(in))
			n, err := kernel(dst, in[:len(dst)])
			if err == nil {
				err = o.advance(n)
			}
			if err != nil {
				return err
			}
			in = in[len(dst):]
		}
		return o.flush() // a few records held back would each keep a batch of the input alive
	})
}

// Map is the kernel that applies a function.
type Map[T, U any] struct{ F Func[func(T) U] }

// Open implements Func.
func (m Map[T, U]) Open(s *Scope) Kernel[T, U] {
	f, stop := m.F.Open(s), s.stop
	return func(dst []U, in []T) (int, error) {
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
type TryMap[T, U any] struct{ F Func[func(T) (U, error)] }

// Open implements Func.
func (m TryMap[T, U]) Open(s *Scope) Kernel[T, U] {
	f, stop := m.F.Open(s), s.stop
	return func(dst []U, in []T) (_ int, err error) {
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
type Filter[T any] struct{ Keep Func[func(T) bool] }

// Open implements Func.
func (f Filter[T]) Open(s *Scope) Kernel[T, T] {
	keep, stop := f.Keep.Open(s), s.stop
	return func(dst, in []T) (n int, _ error) {
		for i := range in {
			if stop.Load() {
				return 0, s.Ctx.Err()
			}
			if keep(in[i]) {
				dst[n] = in[i]
				n++
			}
		}
		return n, nil
	}
}

// MapToPair is the kernel that makes pairs.
type MapToPair[T, K, V any] struct{ F Func[func(T) (K, V)] }

// Open implements Func.
func (m MapToPair[T, K, V]) Open(s *Scope) Kernel[T, keyed.Pair[K, V]] {
	f, stop := m.F.Open(s), s.stop
	return func(dst []keyed.Pair[K, V], in []T) (int, error) {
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
type KeyBy[T, K any] struct{ F Func[func(T) K] }

// Open implements Func.
func (m KeyBy[T, K]) Open(s *Scope) Kernel[T, keyed.Pair[K, T]] {
	f, stop := m.F.Open(s), s.stop
	return func(dst []keyed.Pair[K, T], in []T) (int, error) {
		for i := range in {
			if stop.Load() {
				return 0, s.Ctx.Err()
			}
			dst[i].Key, dst[i].Value = f(in[i]), in[i]
		}
		return len(in), nil
	}
}

// MapPairs is the kernel that replaces values.
type MapPairs[K, V, W any] struct{ F Func[func(K, V) W] }

// Open implements Func.
func (m MapPairs[K, V, W]) Open(s *Scope) Kernel[keyed.Pair[K, V], keyed.Pair[K, W]] {
	f, stop := m.F.Open(s), s.stop
	return func(dst []keyed.Pair[K, W], in []keyed.Pair[K, V]) (int, error) {
		for i := range in {
			if stop.Load() {
				return 0, s.Ctx.Err()
			}
			dst[i].Key, dst[i].Value = in[i].Key, f(in[i].Key, in[i].Value)
		}
		return len(in), nil
	}
}

// IgnoreKey makes a function of values into one of pairs.
type IgnoreKey[K, V, W any] struct{ F Func[func(V) W] }

// Open implements Func.
func (m IgnoreKey[K, V, W]) Open(s *Scope) func(K, V) W {
	f := m.F.Open(s)
	return func(_ K, v V) W { return f(v) }
}

// Constant is the function that gives the same value for every pair.
type Constant[K, V, W any] struct{ Value W }

// Open implements Func.
func (c Constant[K, V, W]) Open(*Scope) func(K, V) W { return func(K, V) W { return c.Value } }

// AsKeys is the kernel that makes each record the key of the same value.
type AsKeys[K, V any] struct{ Value V }

// Open implements Func.
func (a AsKeys[K, V]) Open(*Scope) Kernel[K, keyed.Pair[K, V]] {
	return func(dst []keyed.Pair[K, V], in []K) (int, error) {
		for i := range in {
			dst[i].Key, dst[i].Value = in[i], a.Value
		}
		return len(in), nil
	}
}

// Keys is the kernel that drops values.
type Keys[K, V any] struct{}

// Open implements Func.
func (Keys[K, V]) Open(*Scope) Kernel[keyed.Pair[K, V], K] {
	return func(dst []K, in []keyed.Pair[K, V]) (int, error) {
		for i := range in {
			dst[i] = in[i].Key
		}
		return len(in), nil
	}
}

// Values is the kernel that drops keys.
type Values[K, V any] struct{}

// Open implements Func.
func (Values[K, V]) Open(*Scope) Kernel[keyed.Pair[K, V], V] {
	return func(dst []V, in []keyed.Pair[K, V]) (int, error) {
		for i := range in {
			dst[i] = in[i].Value
		}
		return len(in), nil
	}
}

// Identity is the kernel that copies.
type Identity[T any] struct{}

// Open implements Func.
func (Identity[T]) Open(*Scope) Kernel[T, T] {
	return func(dst, in []T) (int, error) { return copy(dst, in), nil }
}

// random is the same stream of numbers whenever a partition is computed with the same seed.
func random(seed uint64, partition int) *rand.PCG {
	return rand.NewPCG(hashing.Word(seed), hashing.Mix(seed, uint64(partition)))
}

// Sample is the kernel that draws a number in [0, 1) for each record, and keeps those in [From, To).
type Sample[T any] struct {
	From, To float64
	Seed     uint64
}

// Open implements Func.
func (m Sample[T]) Open(s *Scope) Kernel[T, T] {
	r := random(m.Seed, s.Partition)
	return func(dst, in []T) (n int, _ error) {
		for i := range in {
			if x := float64(r.Uint64()>>11) / (1 << 53); m.From <= x && x < m.To {
				dst[n] = in[i]
				n++
			}
		}
		return n, nil
	}
}

// Lottery is the kernel that gives each record a random key.
type Lottery[T any] struct{ Seed uint64 }

// Open implements Func.
func (m Lottery[T]) Open(s *Scope) Kernel[T, keyed.Pair[uint64, T]] {
	r := random(m.Seed, s.Partition)
	return func(dst []keyed.Pair[uint64, T], in []T) (int, error) {
		for i := range in {
			dst[i].Key, dst[i].Value = r.Uint64(), in[i]
		}
		return len(in), nil
	}
}
