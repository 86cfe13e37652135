package iskra

import (
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/plan"
)

// Tuple holds one value from each of two RDDs.
type Tuple[L, R any] struct {
	Left  L
	Right R
}

// Joined is a record of a join.
type Joined[K, L, R any] = Pair[K, Tuple[L, R]]

// Optional is the side of an outer join that may be absent.
type Optional[T any] struct {
	Value T
	Valid bool
}

// CoGroup holds each key of either RDD once, with its values in both. One key's values must fit in memory.
func CoGroup[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Joined[K, []V, []W]] {
	c := b.into(a.call())
	op := &ops.CoGroup[K, V, W, Tuple[[]V, []W]]{Make: both[[]V, []W]{}}
	return rdd[Joined[K, []V, []W]](a.app, c, plan.ByKey2[K, V, W](c, placement[K](c, opts), op))
}

// Join holds each pair of records from a and b that have the same key. No key's values need fit in memory.
func Join[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Joined[K, V, W]] {
	return join(a, b, opts, innerJoin[K, V, W]())
}

// LeftJoin is Join that also holds the records of a that match none of b.
func LeftJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Joined[K, V, Optional[W]]] {
	return join(a, b, opts, leftJoin[K, V, W]())
}

// RightJoin is Join that also holds the records of b that match none of a.
func RightJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Joined[K, Optional[V], W]] {
	return join(a, b, opts, &ops.Join[K, V, W, Tuple[Optional[V], W]]{Matches: true, LoneRight: true, Make: optionalLeft[V, W]{}})
}

// FullJoin is Join that also holds the records of either RDD that match none of the other.
func FullJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Joined[K, Optional[V], Optional[W]]] {
	return join(a, b, opts, &ops.Join[K, V, W, Tuple[Optional[V], Optional[W]]]{Matches: true, LoneLeft: true, LoneRight: true, Make: optionalBoth[V, W]{}})
}

// BroadcastJoin is Join without a shuffle: small goes whole to every executor. It passes
// through the driver, within driver.max-result-size, and is refused if it does not fit in
// executor.memory. The result keeps large's partitioner.
func BroadcastJoin[K comparable, V, W any](large RDD[Pair[K, V]], small RDD[Pair[K, W]]) RDD[Joined[K, V, W]] {
	c := small.into(large.call())
	return rdd[Joined[K, V, W]](large.app, c, plan.BroadcastJoin(c, innerJoin[K, V, W]()))
}

// BroadcastLeftJoin is LeftJoin in the way of [BroadcastJoin].
func BroadcastLeftJoin[K comparable, V, W any](large RDD[Pair[K, V]], small RDD[Pair[K, W]]) RDD[Joined[K, V, Optional[W]]] {
	c := small.into(large.call())
	return rdd[Joined[K, V, Optional[W]]](large.app, c, plan.BroadcastJoin(c, leftJoin[K, V, W]()))
}

// SubtractByKey holds the records of a whose keys are not in b.
func SubtractByKey[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, V]] {
	return join(a, setValues(b, none{}), opts, &ops.Join[K, V, none, V]{LoneLeft: true, Make: new(ops.KeepLeft[V, none])})
}

func join[K comparable, V, W, U any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts []ShuffleOption, op *ops.Join[K, V, W, U]) RDD[Pair[K, U]] {
	c := b.into(a.call())
	return rdd[Pair[K, U]](a.app, c, plan.ByKey2[K, V, W](c, placement[K](c, opts), op))
}

func innerJoin[K comparable, V, W any]() *ops.Join[K, V, W, Tuple[V, W]] {
	return &ops.Join[K, V, W, Tuple[V, W]]{Matches: true, Make: both[V, W]{}}
}

func leftJoin[K comparable, V, W any]() *ops.Join[K, V, W, Tuple[V, Optional[W]]] {
	return &ops.Join[K, V, W, Tuple[V, Optional[W]]]{Matches: true, LoneLeft: true, Make: optionalRight[V, W]{}}
}

// These are the [ops.Maker]s of tuples. An absent side that is not optional is left zero.
type (
	both[L, R any]          struct{}
	optionalLeft[L, R any]  struct{}
	optionalRight[L, R any] struct{}
	optionalBoth[L, R any]  struct{}
)

func (both[L, R]) Open(*ops.Scope) func(*Tuple[L, R], *L, *R) {
	return func(t *Tuple[L, R], l *L, r *R) { t.Left, t.Right = optional(l).Value, optional(r).Value }
}

func (optionalLeft[L, R]) Open(*ops.Scope) func(*Tuple[Optional[L], R], *L, *R) {
	return func(t *Tuple[Optional[L], R], l *L, r *R) { t.Left, t.Right = optional(l), *r }
}

func (optionalRight[L, R]) Open(*ops.Scope) func(*Tuple[L, Optional[R]], *L, *R) {
	return func(t *Tuple[L, Optional[R]], l *L, r *R) { t.Left, t.Right = *l, optional(r) }
}

func (optionalBoth[L, R]) Open(*ops.Scope) func(*Tuple[Optional[L], Optional[R]], *L, *R) {
	return func(t *Tuple[Optional[L], Optional[R]], l *L, r *R) { t.Left, t.Right = optional(l), optional(r) }
}

func optional[T any](p *T) Optional[T] {
	if p == nil {
		return Optional[T]{}
	}
	return Optional[T]{*p, true}
}
