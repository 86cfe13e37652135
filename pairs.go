package iskra

import (
	"iter"

	"github.com/iskra-go/iskra/internal/compute/typed"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan"
)

// A Pair is a record with a key.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// KV returns the Pair of a key and a value.
func KV[K, V any](key K, value V) Pair[K, V] {
	return Pair[K, V]{key, value}
}

// Keys returns an RDD of the key of each pair.
func Keys[K, V any](r RDD[Pair[K, V]]) RDD[K] {
	return RDD[K]{rdd: plan.Keys(r.rdd, record.TypeOf[K]())}
}

// Values returns an RDD of the value of each pair.
func Values[K, V any](r RDD[Pair[K, V]]) RDD[V] {
	return RDD[V]{rdd: plan.Values(r.rdd, record.TypeOf[V]())}
}

// MapPairs is like [MapValues], but f is also given the key.
func MapPairs[K, V, W any](r RDD[Pair[K, V]], f func(K, V) W) RDD[Pair[K, W]] {
	return RDD[Pair[K, W]]{rdd: plan.MapPairs(r.rdd, record.TypeOf[Pair[K, W]](), f, new(typed.MapPairs[K, V, W]))}
}

// MapValues returns an RDD in which each value is replaced by the result of calling f on it. It keeps the
// partitioner.
func MapValues[K, V, W any](r RDD[Pair[K, V]], f func(V) W) RDD[Pair[K, W]] {
	return RDD[Pair[K, W]]{rdd: plan.MapValues(r.rdd, record.TypeOf[Pair[K, W]](), f, new(typed.Map[V, W]))}
}

// FlatMapValues returns an RDD that pairs each key with each item that f returns for its value. It keeps the
// partitioner.
func FlatMapValues[K, V, W any](r RDD[Pair[K, V]], f func(V) []W) RDD[Pair[K, W]] {
	return RDD[Pair[K, W]]{rdd: plan.FlatMapValues(r.rdd, record.TypeOf[Pair[K, W]](), f, new(typed.FlatMapValues[K, V, W]))}
}

// ReduceByKey returns an RDD that has each key once, with its values merged by f. The function must be
// associative and commutative, since values are merged both before and after the shuffle.
func ReduceByKey[K comparable, V any](r RDD[Pair[K, V]], f func(V, V) V, opts ...ShuffleOption) RDD[Pair[K, V]] {
	return RDD[Pair[K, V]]{rdd: plan.ReduceByKey(r.rdd, plan.Combiner{F: f, Folder: new(typed.Reduce[V])}, shuffleOptions(opts))}
}

// AggregateByKey returns an RDD that has each key once, with the result of adding its values to a deep copy of
// zero. A key may be started many times and the results merged, so merging with zero must change nothing.
func AggregateByKey[K comparable, V, A any](r RDD[Pair[K, V]], zero A, add func(A, V) A, merge func(A, A) A, opts ...ShuffleOption) RDD[Pair[K, A]] {
	adding := plan.Combiner{F: add, Folder: new(typed.Add[V, A])}
	merging := plan.Combiner{F: merge, Folder: new(typed.Reduce[A])}
	return RDD[Pair[K, A]]{rdd: plan.AggregateByKey(r.rdd, record.TypeOf[Pair[K, A]](), record.Of([]A{zero}), adding, merging, shuffleOptions(opts))}
}

// CombineByKey is like [AggregateByKey], but starts a key from what create returns for its first value.
func CombineByKey[K comparable, V, A any](r RDD[Pair[K, V]], create func(V) A, add func(A, V) A, merge func(A, A) A, opts ...ShuffleOption) RDD[Pair[K, A]] {
	adding := plan.Combiner{F: add, Folder: new(typed.Add[V, A])}
	merging := plan.Combiner{F: merge, Folder: new(typed.Reduce[A])}
	return RDD[Pair[K, A]]{rdd: plan.CombineByKey(r.rdd, record.TypeOf[Pair[K, A]](), create, new(typed.Map[V, A]), adding, merging, shuffleOptions(opts))}
}

// GroupByKey returns an RDD that has each key once, with a slice of all its values. One key's values must fit in
// memory; see [MapGroups] for those that may not.
func GroupByKey[K comparable, V any](r RDD[Pair[K, V]], opts ...ShuffleOption) RDD[Pair[K, []V]] {
	return RDD[Pair[K, []V]]{rdd: plan.GroupByKey(r.rdd, record.TypeOf[Pair[K, []V]](), shuffleOptions(opts))}
}

// MapGroups calls f once for each key, and returns an RDD that pairs the key with each record that f emits. The
// key's values are streamed, so they may exceed memory. They come in cmp's order, or in any order if cmp is nil.
func MapGroups[K comparable, V, U any](r RDD[Pair[K, V]], cmp func(a, b V) int, f func(key K, values iter.Seq[V], emit func(U)) error, opts ...ShuffleOption) RDD[Pair[K, U]] {
	return RDD[Pair[K, U]]{rdd: plan.MapGroups(r.rdd, record.TypeOf[Pair[K, U]](), cmp, new(typed.Compare[V]), f, new(typed.MapGroups[K, V, U]), shuffleOptions(opts))}
}
