package iskra

import (
	"iter"

	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/plan"
)

// Pair is a keyed record.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// KV makes a Pair.
func KV[K, V any](key K, value V) Pair[K, V] {
	// Operators see a Pair as a keyed.Pair. The conversion proves that their layouts agree.
	return Pair[K, V](keyed.Pair[K, V]{Key: key, Value: value})
}

// Keys holds the key of each pair.
func Keys[K, V any](r RDD[Pair[K, V]]) RDD[K] {
	c := r.call()
	return rdd[K](r.app, c, plan.Apply(c, plan.ChangesKeys, &ops.Keys[K, V]{}))
}

// Values holds the value of each pair.
func Values[K, V any](r RDD[Pair[K, V]]) RDD[V] {
	c := r.call()
	return rdd[V](r.app, c, plan.Apply(c, plan.ChangesKeys, &ops.Values[K, V]{}))
}

// MapPairs replaces each value by f of it and its key. It keeps the partitioner.
func MapPairs[K, V, W any](r RDD[Pair[K, V]], f func(K, V) W) RDD[Pair[K, W]] {
	c := r.call()
	return rdd[Pair[K, W]](r.app, c, plan.Apply(c, plan.KeepsKeys, &ops.MapPairs[K, V, W]{F: plan.Capture(c, f)}))
}

// MapValues replaces each value by f of it. It keeps the partitioner.
func MapValues[K, V, W any](r RDD[Pair[K, V]], f func(V) W) RDD[Pair[K, W]] {
	c := r.call()
	return rdd[Pair[K, W]](r.app, c, plan.Apply(c, plan.KeepsKeys, &ops.MapValues[K, V, W]{F: plan.Capture(c, f)}))
}

// setValues gives every key the same value.
func setValues[K, V, W any](r RDD[Pair[K, V]], value W) RDD[Pair[K, W]] {
	c := r.call()
	return rdd[Pair[K, W]](r.app, c, plan.Apply(c, plan.KeepsKeys, &ops.SetValues[K, V, W]{Value: value}))
}

// FlatMapValues holds each key with each item of f of its value. It keeps the partitioner.
func FlatMapValues[K, V, W any](r RDD[Pair[K, V]], f func(V) []W) RDD[Pair[K, W]] {
	c := r.call()
	return rdd[Pair[K, W]](r.app, c, plan.Recordwise(c, plan.KeepsKeys, &ops.FlatMapValues[K, V, W]{F: plan.Capture(c, f)}))
}

// ReduceByKey holds each key once, with its values merged by f, which must be associative and commutative.
func ReduceByKey[K comparable, V any](r RDD[Pair[K, V]], f func(V, V) V, opts ...ShuffleOption) RDD[Pair[K, V]] {
	c := r.call()
	return rdd[Pair[K, V]](r.app, c, plan.Combine[K, V, V](c, placement[K](c, opts), &ops.Reducing[V]{F: plan.CapturePure(c, "combiner", f)}))
}

// AggregateByKey starts each key from its own deep copy of zero. A key may be started many times
// and the results merged, so merging with zero must change nothing.
func AggregateByKey[K comparable, V, A any](r RDD[Pair[K, V]], zero A, add func(A, V) A, merge func(A, A) A, opts ...ShuffleOption) RDD[Pair[K, A]] {
	c := r.call()
	combiner := &ops.Aggregating[V, A]{
		Zero:  plan.Zero(c, zero),
		Add:   plan.CapturePure(c, "combiner", add),
		Merge: plan.CapturePure(c, "combiner", merge),
	}
	return rdd[Pair[K, A]](r.app, c, plan.Combine[K, V, A](c, placement[K](c, opts), combiner))
}

// CombineByKey is AggregateByKey that starts from create of a key's first value.
func CombineByKey[K comparable, V, A any](r RDD[Pair[K, V]], create func(V) A, add func(A, V) A, merge func(A, A) A, opts ...ShuffleOption) RDD[Pair[K, A]] {
	c := r.call()
	combiner := &ops.Combining[V, A]{
		Create: plan.CapturePure(c, "combiner", create),
		Add:    plan.CapturePure(c, "combiner", add),
		Merge:  plan.CapturePure(c, "combiner", merge),
	}
	return rdd[Pair[K, A]](r.app, c, plan.Combine[K, V, A](c, placement[K](c, opts), combiner))
}

// GroupByKey holds one key's values in memory at once.
func GroupByKey[K comparable, V any](r RDD[Pair[K, V]], opts ...ShuffleOption) RDD[Pair[K, []V]] {
	c := r.call()
	return rdd[Pair[K, []V]](r.app, c, plan.ByKey[K, V](c, placement[K](c, opts), new(ops.Group[K, V])))
}

// MapGroups streams each key's values, which may exceed memory, in cmp's order, or in any order if cmp is nil.
// What f emits is paired with the key.
func MapGroups[K comparable, V, U any](r RDD[Pair[K, V]], cmp func(a, b V) int, f func(key K, values iter.Seq[V], emit func(U)) error, opts ...ShuffleOption) RDD[Pair[K, U]] {
	c := r.call()
	op := &ops.MapGroups[K, V, U]{F: plan.Capture(c, f)}
	if cmp != nil {
		op.Compare = new(plan.CapturePure(c, "comparator", cmp))
	}
	return rdd[Pair[K, U]](r.app, c, plan.ByKey[K, V](c, placement[K](c, opts), op))
}
