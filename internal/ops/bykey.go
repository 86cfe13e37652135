package ops

import (
	"iter"

	"github.com/iskra-go/iskra/internal/broadcast"
	"github.com/iskra-go/iskra/internal/keyed"
	"github.com/iskra-go/iskra/internal/spill"
)

// Combine gives one state for each key. A shuffled input holds states already, from [WriteCombined].
type Combine[K comparable, V, A any] struct{ Combiner Func[keyed.Combiner[V, A]] }

// Compute implements Operator.
func (m Combine[K, V, A]) Compute(c *Call, out func([]keyed.Pair[K, A]) error) error {
	combiner := m.Combiner.Open(&c.Scope)
	if c.shuffled(0) {
		return keyed.Combine(&c.space, keyedInput[K, A](c, 0), combiner.Merging(), out)
	}
	return keyed.Combine(&c.space, keyedInput[K, V](c, 0), combiner, out)
}

// Group gives each key with all its values.
type Group[K comparable, V any] struct{}

// Compute implements Operator.
func (Group[K, V]) Compute(c *Call, out func([]keyed.Pair[K, []V]) error) error {
	return keyed.Group(&c.space, keyedInput[K, V](c, 0), out)
}

// MapGroups calls a function for each key, with a stream of its values.
type MapGroups[K comparable, V, U any] struct {
	Compare Func[func(a, b V) int] // may be nil
	F       Func[func(K, iter.Seq[V], func(U)) error]
}

// Compute implements Operator.
func (m MapGroups[K, V, U]) Compute(c *Call, out func([]keyed.Pair[K, U]) error) error {
	var compare func(a, b V) int
	if m.Compare != nil {
		compare = m.Compare.Open(&c.Scope)
	}
	c.watch()
	f, o := m.F.Open(&c.Scope), newOutlet(out)
	var (
		key    K
		next   func() ([]V, error)
		failed error
	)
	emitPair := o.emitter()
	emit := func(u U) { emitPair(keyed.Pair[K, U]{Key: key, Value: u}) }
	each := func(sink func([]V) error) error { return spill.Drain(next, sink) }
	return o.end(keyed.Stream(&c.space, keyedInput[K, V](c, 0), compare, func(k K, values func() ([]V, error)) error {
		if c.stop.Load() {
			return c.Ctx.Err()
		}
		key, next = k, values
		return firstOf(f(key, sequence(c, &failed, each), emit), &o.err, &failed)
	}))
}

// Join joins its two inputs.
type Join[K comparable, L, R, U any] struct {
	Matches, LoneLeft, LoneRight bool // as in [keyed.Join]
	Make                         Maker[L, R, U]
}

func (j Join[K, L, R, U]) open(c *Call) keyed.Join[K, L, R, U] {
	return keyed.Join[K, L, R, U]{Matches: j.Matches, LoneLeft: j.LoneLeft, LoneRight: j.LoneRight, Make: j.Make.Open(&c.Scope)}
}

// Compute implements Operator.
func (j Join[K, L, R, U]) Compute(c *Call, out func([]keyed.Pair[K, U]) error) error {
	left, right := keyedInput[K, L](c, 0), keyedInput[K, R](c, 1)
	if c.leftIsSmaller() {
		return j.open(c).Mirror().Run(&c.space, right, left, out)
	}
	return j.open(c).Run(&c.space, left, right, out)
}

// leftIsSmaller reports whether the map statuses show the first input to be clearly the smaller one.
func (c *Call) leftIsSmaller() bool {
	if !c.shuffled(0) || !c.shuffled(1) {
		return false
	}
	size := func(input int) int64 {
		return must(c.task.Env.Shuffles.Size(c.Ctx, c.request(c.link.Inputs[input].Shuffle, c.Partition)))
	}
	return size(0)*5/4 < size(1)
}

// CoGroup gives each key with its values in both inputs. It is a full join of their groups.
type CoGroup[K comparable, L, R, U any] struct{ Make Maker[[]L, []R, U] }

// Compute implements Operator.
func (g CoGroup[K, L, R, U]) Compute(c *Call, out func([]keyed.Pair[K, U]) error) error {
	join := keyed.Join[K, []L, []R, U]{Matches: true, LoneLeft: true, LoneRight: true, Make: g.Make.Open(&c.Scope)}
	return join.Run(&c.space, grouped[K, L](c, 0), grouped[K, R](c, 1), out)
}

func grouped[K comparable, V any](c *Call, input int) keyed.Input[K, []V] {
	return keyed.Input[K, []V]{Each: func(sink func([]keyed.Pair[K, []V]) error) error {
		return keyed.Group(&c.space, keyedInput[K, V](c, input), sink)
	}}
}

// BroadcastJoin joins its input to encoded records, which each executor fetches and indexes once.
type BroadcastJoin[K comparable, L, R, U any] struct {
	Join  Join[K, L, R, U]
	Small broadcast.Ref
}

// Compute implements Operator.
func (j BroadcastJoin[K, L, R, U]) Compute(c *Call, out func([]keyed.Pair[K, U]) error) error {
	small, err := c.Broadcasts.Value(c.Ctx, j.Small, func(data []byte) (any, error) {
		return keyed.Gather(keyed.Input[K, R]{Dense: true, Each: func(sink func([]keyed.Pair[K, R]) error) error {
			d := newDecoder(sink)
			if err := d.frame(data); err != nil {
				return err
			}
			return d.flush()
		}})
	})
	if err != nil {
		return err
	}
	return j.Join.open(c).Probe(keyedInput[K, L](c, 0), small.(*keyed.Groups[K, R]), out)
}

// KeepLeft is the [Maker] whose result is the left record.
type KeepLeft[L, R any] struct{}

// Open implements Func.
func (KeepLeft[L, R]) Open(*Scope) func(result, left *L, right *R) {
	return func(result, left *L, _ *R) { *result = *left }
}
