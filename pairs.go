package iskra

import (
	"iter"

	"github.com/iskra-go/iskra/internal/keyed"
	"github.com/iskra-go/iskra/internal/ops"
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
	return rdd[K](r.app, plan.Apply[keyed.Pair[K, V], K](r.call(), plan.ChangesKeys, ops.Keys[K, V]{}))
}

// Values holds the value of each pair.
func Values[K, V any](r RDD[Pair[K, V]]) RDD[V] {
	return rdd[V](r.app, plan.Apply[keyed.Pair[K, V], V](r.call(), plan.ChangesKeys, ops.Values[K, V]{}))
}

// MapPairs replaces each value by f of it and its key. It keeps the partitioner.
func MapPairs[K, V, W any](r RDD[Pair[K, V]], f func(K, V) W) RDD[Pair[K, W]] {
	c := r.call()
	return mapPairs(r, c, plan.Capture(c, f))
}

// MapValues replaces each value by f of it. It keeps the partitioner.
func MapValues[K, V, W any](r RDD[Pair[K, V]], f func(V) W) RDD[Pair[K, W]] {
	c := r.call()
	return mapPairs[K, V, W](r, c, ops.IgnoreKey[K, V, W]{F: plan.Capture(c, f)})
}

func mapPairs[K, V, W any](r RDD[Pair[K, V]], c *plan.Call, f ops.Func[func(K, V) W]) RDD[Pair[K, W]] {
	return rdd[Pair[K, W]](r.app, plan.Apply[keyed.Pair[K, V], keyed.Pair[K, W]](c, plan.KeepsKeys, ops.MapPairs[K, V, W]{F: f}))
}

// FlatMapValues holds each key with each item of f of its value. It keeps the partitioner.
func FlatMapValues[K, V, W any](r RDD[Pair[K, V]], f func(V) []W) RDD[Pair[K, W]] {
	c := r.call()
	op := ops.Expand[keyed.Pair[K, V], keyed.Pair[K, W]]{F: ops.EachValue[K, V, W]{F: plan.Capture(c, f)}}
	return rdd[Pair[K, W]](r.app, plan.Narrow[keyed.Pair[K, W]](c, plan.KeepsKeys, op))
}

// ReduceByKey holds each key once, with its values merged by f, which must be associative and commutative.
func ReduceByKey[K comparable, V any](r RDD[Pair[K, V]], f func(V, V) V, opts ...ShuffleOption) RDD[Pair[K, V]] {
	c := r.call()
	return rdd[Pair[K, V]](r.app, plan.Combine[K, V, V](c, placement[K](c, opts), ops.Reducing[V]{F: plan.CapturePure(c, "combiner", f)}))
}

// AggregateByKey starts each key from its own deep copy of zero. A key may be started many times
// and the results merged, so merging with zero must change nothing.
func AggregateByKey[K comparable, V, A any](r RDD[Pair[K, V]], zero A, add func(A, V) A, merge func(A, A) A, opts ...ShuffleOption) RDD[Pair[K, A]] {
	c := r.call()
	return rdd[Pair[K, A]](r.app, plan.Combine[K, V, A](c, placement[K](c, opts), plan.Aggregating(c, zero, add, merge)))
}

// CombineByKey is AggregateByKey that starts from create of a key's first value.
func CombineByKey[K comparable, V, A any](r RDD[Pair[K, V]], create func(V) A, add func(A, V) A, merge func(A, A) A, opts ...ShuffleOption) RDD[Pair[K, A]] {
	c := r.call()
	combiner := ops.Combining[V, A]{
		Create: plan.CapturePure(c, "combiner", create),
		Add:    plan.CapturePure(c, "combiner", add),
		Merge:  plan.CapturePure(c, "combiner", merge),
	}
	return rdd[Pair[K, A]](r.app, plan.Combine[K, V, A](c, placement[K](c, opts), combiner))
}

// GroupByKey holds one key's values in memory at once.
func GroupByKey[K comparable, V any](r RDD[Pair[K, V]], opts ...ShuffleOption) RDD[Pair[K, []V]] {
	c := r.call()
	return rdd[Pair[K, []V]](r.app, plan.ByKey[K, V, []V](c, placement[K](c, opts), ops.Group[K, V]{}))
}

// MapGroups streams each key's values, which may exceed memory, in cmp's order, or in any order if cmp is nil.
// What f emits is paired with the key.
func MapGroups[K comparable, V, U any](r RDD[Pair[K, V]], cmp func(a, b V) int, f func(key K, values iter.Seq[V], emit func(U)) error, opts ...ShuffleOption) RDD[Pair[K, U]] {
	c := r.call()
	op := ops.MapGroups[K, V, U]{F: plan.Capture(c, f)}
	if cmp != nil {
		op.Compare = plan.CapturePure(c, "comparator", cmp)
	}
	return rdd[Pair[K, U]](r.app, plan.ByKey[K, V, U](c, placement[K](c, opts), op))
}
