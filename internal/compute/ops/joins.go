package ops

import (
	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/store/broadcast"
)

// Join joins its two inputs.
type Join[K comparable, L, R, U any] struct {
	Matches, LoneLeft, LoneRight bool // as in [keyed.Join]
	Make                         Maker[L, R, U]
}

func (j *Join[K, L, R, U]) open(c *Call) keyed.Join[K, L, R, U] {
	return keyed.Join[K, L, R, U]{Matches: j.Matches, LoneLeft: j.LoneLeft, LoneRight: j.LoneRight, Make: j.Make.Open(&c.Scope)}
}

// Compute implements Operator.
func (j *Join[K, L, R, U]) Compute(c *Call, out record.Sink) error {
	left, right := keyedInput[K, L](c, 0), keyedInput[K, R](c, 1)
	if c.leftIsSmaller() {
		return j.open(c).Mirror().Run(&c.space, right, left, typed[keyed.Pair[K, U]](out))
	}
	return j.open(c).Run(&c.space, left, right, typed[keyed.Pair[K, U]](out))
}

// Divides implements [Divisible]. No part of one input can tell that a record of the other has no match.
func (j *Join[K, L, R, U]) Divides(input int) bool {
	return input == 0 && !j.LoneRight || input == 1 && !j.LoneLeft
}

// leftIsSmaller reports whether the map statuses show the first input to be clearly the smaller one.
// The order of the join's results follows from this, so it goes by sizes that only the records decide.
func (c *Call) leftIsSmaller() bool {
	if !c.shuffled(0) || !c.shuffled(1) {
		return false
	}
	size := func(input int) int64 {
		return must(c.task.Env.Shuffles.Size(c.Ctx, c.request(input)))
	}
	return size(0)*5/4 < size(1)
}

// CoGroup gives each key with its values in both inputs. It is a full join of their groups.
type CoGroup[K comparable, L, R, U any] struct{ Make Maker[[]L, []R, U] }

// Compute implements Operator.
func (g *CoGroup[K, L, R, U]) Compute(c *Call, out record.Sink) error {
	join := keyed.Join[K, []L, []R, U]{Matches: true, LoneLeft: true, LoneRight: true, Make: g.Make.Open(&c.Scope)}
	return join.Run(&c.space, grouped[K, L](c, 0), grouped[K, R](c, 1), typed[keyed.Pair[K, U]](out))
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
func (j *BroadcastJoin[K, L, R, U]) Compute(c *Call, out record.Sink) error {
	small, err := c.Broadcasts.Value(c.Ctx, j.Small, func(l *broadcast.Loading) (any, error) {
		l.KeepsData = must(codec.Of(record.TypeOf[R]())).Aliases()
		var borrowed int64
		if l.KeepsData {
			borrowed = int64(len(l.Data))
		}
		in := keyed.Input[K, R]{Each: func(sink func([]keyed.Pair[K, R]) error) error {
			return decodeFrame(record.TypeOf[keyed.Pair[K, R]](), l.Data, func(batch record.Batch) error {
				return sink(record.Slice[keyed.Pair[K, R]](batch))
			})
		}}
		return keyed.Gather(in, borrowed, l.Hold)
	})
	if err != nil {
		return err
	}
	return j.Join.open(c).Probe(keyedInput[K, L](c, 0), small.(*keyed.Groups[K, R]), typed[keyed.Pair[K, U]](out))
}

// KeepLeft is the [Maker] whose result is the left record.
type KeepLeft[L, R any] struct{}

// Open implements Func.
func (*KeepLeft[L, R]) Open(*Scope) func(result, left *L, right *R) {
	return func(result, left *L, _ *R) { *result = *left }
}
