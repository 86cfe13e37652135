package ops

import (
	"cmp"
	"iter"

	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// typed adapts a sink to package keyed.
func typed[T any](out record.Sink) func([]T) error {
	return func(batch []T) error { return out(record.Of(batch)) }
}

func keyedInput[K comparable, V any](c *Call, input int) keyed.Input[K, V] {
	return keyed.Input[K, V]{
		Each:  func(sink func([]keyed.Pair[K, V]) error) error { return readAs(c, input, sink) },
		Dense: c.shuffled(input),
	}
}

// Combine gives one state for each key. A shuffled input holds states already, from [WriteCombined].
type Combine[K comparable, V, A any] struct{ Combiner Func[keyed.Combiner[V, A]] }

// Compute implements Operator.
func (m *Combine[K, V, A]) Compute(c *Call, out record.Sink) error {
	combiner := m.Combiner.Open(&c.Scope)
	if c.shuffled(0) {
		return keyed.Combine(&c.space, keyedInput[K, A](c, 0), combiner.Merging(), typed[keyed.Pair[K, A]](out))
	}
	return keyed.Combine(&c.space, keyedInput[K, V](c, 0), combiner, typed[keyed.Pair[K, A]](out))
}

// Group gives each key with all its values.
type Group[K comparable, V any] struct{}

// Compute implements Operator.
func (*Group[K, V]) Compute(c *Call, out record.Sink) error {
	return keyed.Group(&c.space, keyedInput[K, V](c, 0), typed[keyed.Pair[K, []V]](out))
}

// MapGroups calls a function for each key, with a stream of its values.
type MapGroups[K comparable, V, U any] struct {
	Compare *Snapshot[func(a, b V) int] // may be nil
	F       Snapshot[func(K, iter.Seq[V], func(U)) error]
}

// Compute implements Operator.
func (m *MapGroups[K, V, U]) Compute(c *Call, out record.Sink) error {
	var compare func(a, b V) int
	if m.Compare != nil {
		compare = Open(&c.Scope, *m.Compare)
	}
	c.watch()
	f, feed := Open(&c.Scope, m.F), c.feed(out)
	defer feed.end()
	emitPair := emitter[keyed.Pair[K, U]](feed)
	return feed.flush(keyed.Stream(&c.space, keyedInput[K, V](c, 0), compare, func(k K, next func() (record.Batch, error)) error {
		if c.stop.Load() {
			return c.Ctx.Err()
		}
		values := c.newInput(func(sink record.Sink) error { return spill.Drain(next, sink) })
		defer endInputs(values)
		emit := func(u U) {
			if values.ended.Load() { // so it may rest on only some of the values
				feed.refuseLate()
				return
			}
			emitPair(keyed.Pair[K, U]{Key: k, Value: u})
		}
		err := feed.during(func() error { return f(k, sequence[V](values), emit) })
		return cmp.Or(feed.outlet.err, inputError(err, values))
	}))
}

// Matching is the kernel that gives the values of one key.
type Matching[K comparable, V any] struct{ Key Snapshot[K] }

// Open implements Func.
func (m *Matching[K, V]) Open(s *Scope) Kernel {
	keys := must(table.NewKeys[K]())
	var wanted table.Index[K]
	ids := wanted.Insert(must(keys, table.Load(keys, []K{Open(s, m.Key)})), nil)
	return func(to, from record.Batch) (n int, _ error) {
		dst, in := record.Slice[V](to), record.Slice[keyed.Pair[K, V]](from)
		if err := table.Load(keys, in); err != nil {
			return 0, err
		}
		ids = wanted.Find(keys, ids)
		for i, id := range ids {
			if id != table.Missing {
				dst[n] = in[i].Value
				n++
			}
		}
		return n, nil
	}
}
