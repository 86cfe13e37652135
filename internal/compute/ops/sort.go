package ops

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Ranking is an order of keys.
type Ranking struct {
	// Prefixes stores numbers that are in the keys' order, wherever they differ.
	Prefixes func(dst []uint64, keys record.Batch)
	// Exact says that keys with the same prefix are equal.
	Exact   bool
	Compare func(a, b record.Ref) int
}

// Natural is the order of numbers, strings and so on.
type Natural[K any] struct{}

// Open implements Func.
func (*Natural[K]) Open(*Scope) Ranking {
	o := must(codec.OrderFor[K]())
	return Ranking{
		Prefixes: func(dst []uint64, keys record.Batch) { codec.Prefixes(o, dst, record.Slice[K](keys)) },
		Exact:    o.Exact(),
		Compare:  func(a, b record.Ref) int { return o.Compare(record.Ptr[K](a), record.Ptr[K](b)) },
	}
}

// Compared is the order that a function gives.
type Compared[K any] struct{ Compare Snapshot[func(a, b K) int] }

// Open implements Func.
func (c *Compared[K]) Open(s *Scope) Ranking {
	compare, stop := Open(s, c.Compare), s.stop
	return Ranking{Prefixes: noPrefixes, Compare: func(a, b record.Ref) int {
		if stop.Load() {
			panic(unwind{s.Ctx.Err()})
		}
		return compare(*record.Ptr[K](a), *record.Ptr[K](b))
	}}
}

func noPrefixes(dst []uint64, _ record.Batch) { clear(dst) }

// Reversed is the opposite of an order.
type Reversed struct{ Ranking Func[Ranking] }

// Open implements Func.
func (r Reversed) Open(s *Scope) Ranking {
	forward := r.Ranking.Open(s)
	return Ranking{
		Prefixes: func(dst []uint64, keys record.Batch) {
			forward.Prefixes(dst, keys)
			for i := range dst {
				dst[i] = ^dst[i]
			}
		},
		Exact:   forward.Exact,
		Compare: func(a, b record.Ref) int { return forward.Compare(b, a) },
	}
}

// Keyer gives the keys of records.
type Keyer struct {
	Type record.Type
	// Kernel is nil if the records are their own keys.
	Kernel Func[Kernel]
}

// open gives a function whose result is valid until its next call.
func (k Keyer) open(s *Scope) func(records record.Batch) record.Batch {
	if k.Kernel == nil {
		return func(records record.Batch) record.Batch { return records }
	}
	kernel, buffer := k.Kernel.Open(s), record.Buffer{Type: k.Type}
	return func(records record.Batch) record.Batch {
		keys := buffer.Reuse(records.Len())
		must(kernel(keys, records))
		return keys
	}
}

// Sort sorts a partition. Keys are computed when they are needed, and neither shuffled nor kept.
type Sort struct {
	Key     Keyer
	Ranking Func[Ranking]
}

// Compute implements Operator.
func (s Sort) Compute(c *Call, out record.Sink) error {
	sorter := spill.NewSorter(&c.space, c.inputCodec(0), s.order(c))
	defer sorter.Close()
	if err := c.read(0, func(batch record.Batch) error { return sorter.Add(batch, c.shuffled(0)) }); err != nil {
		return err
	}
	next, err := sorter.Sorted()
	if err != nil {
		return err
	}
	return spill.Drain(next, out)
}

func (s Sort) order(c *Call) spill.Order {
	keysOf, ranking := s.Key.open(&c.Scope), s.Ranking.Open(&c.Scope)
	order := spill.Order{Prefixes: func(dst []uint64, batch record.Batch) error {
		ranking.Prefixes(dst, keysOf(batch))
		return nil
	}}
	switch {
	case ranking.Exact:
	case s.Key.Kernel == nil:
		order.Tie = ranking.Compare
	default:
		refs, both := make([]record.Ref, 2), c.link.Type.Make(2)
		order.Tie = func(a, b record.Ref) int {
			refs[0], refs[1] = a, b
			c.link.Type.Gather(both, refs)
			keys := keysOf(both)
			return ranking.Compare(keys.At(0), keys.At(1))
		}
	}
	return order
}
