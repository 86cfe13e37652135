package ops

import (
	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/spill"
	"github.com/iskra-go/iskra/internal/table"
)

// Ranking is an order of keys.
type Ranking[K any] struct {
	// Prefixes stores numbers that are in the keys' order, wherever they differ.
	Prefixes func(dst []uint64, keys []K)
	// Exact says that keys with the same prefix are equal.
	Exact   bool
	Compare func(a, b *K) int
}

// Natural is the order of numbers, strings and so on.
type Natural[K any] struct{}

// Open implements Func.
func (Natural[K]) Open(*Scope) Ranking[K] {
	o := must(codec.OrderFor[K]())
	return Ranking[K]{Prefixes: func(dst []uint64, keys []K) { codec.Prefixes(o, dst, keys) }, Exact: o.Exact(), Compare: o.Compare}
}

// Compared is the order that a function gives.
type Compared[K any] struct{ Compare Func[func(a, b K) int] }

// Open implements Func.
func (c Compared[K]) Open(s *Scope) Ranking[K] {
	compare, stop := c.Compare.Open(s), s.stop
	return Ranking[K]{Prefixes: func(dst []uint64, _ []K) { clear(dst) }, Compare: func(a, b *K) int {
		if stop.Load() {
			panic(unwind{s.Ctx.Err()})
		}
		return compare(*a, *b)
	}}
}

// Reversed is the opposite of an order.
type Reversed[K any] struct{ Ranking Func[Ranking[K]] }

// Open implements Func.
func (r Reversed[K]) Open(s *Scope) Ranking[K] {
	forward := r.Ranking.Open(s)
	return Ranking[K]{
		Prefixes: func(dst []uint64, keys []K) {
			forward.Prefixes(dst, keys)
			for i := range dst {
				dst[i] = ^dst[i]
			}
		},
		Exact:   forward.Exact,
		Compare: func(a, b *K) int { return forward.Compare(b, a) },
	}
}

// Sort sorts a partition. Keys are computed when they are needed, and neither shuffled nor kept.
type Sort[T, K any] struct {
	Key     Func[Kernel[T, K]]
	Ranking Func[Ranking[K]]
}

// Compute implements Operator.
func (s Sort[T, K]) Compute(c *Call, out func([]T) error) error {
	sorter := spill.NewSorter(&c.space, must(codec.For[T]()), s.order(&c.Scope))
	defer sorter.Close()
	if err := read(c, 0, func(batch []T) error { return sorter.Add(batch, c.shuffled(0)) }); err != nil {
		return err
	}
	next, err := sorter.Sorted()
	if err != nil {
		return err
	}
	return spill.Drain(next, out)
}

func (s Sort[T, K]) order(scope *Scope) spill.Order[T] {
	key, ranking := s.Key.Open(scope), s.Ranking.Open(scope)
	var keys []K
	order := spill.Order[T]{Prefixes: func(dst []uint64, batch []T) error {
		keys = table.Resize(keys, len(batch))
		_, err := key(keys, batch)
		ranking.Prefixes(dst, keys)
		return err
	}}
	if !ranking.Exact {
		records, keys := make([]T, 2), make([]K, 2)
		order.Tie = func(a, b *T) int {
			records[0], records[1] = *a, *b
			must(key(keys, records))
			return ranking.Compare(&keys[0], &keys[1])
		}
	}
	return order
}
