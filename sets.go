package iskra

import (
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/plan"
)

// Distinct holds each record once. The records are keys, so they may not hold pointers or channels.
func Distinct[T comparable](r RDD[T], opts ...ShuffleOption) RDD[T] { return Keys(set(r, opts)) }

// Intersection holds each record that is in both RDDs, once.
func Intersection[T comparable](a, b RDD[T], opts ...ShuffleOption) RDD[T] {
	return Keys(Join(set(a, opts), set(b, opts)))
}

// Subtract holds the records of a that are not in b, each as often as a does.
func Subtract[T comparable](a, b RDD[T], opts ...ShuffleOption) RDD[T] {
	return Keys(SubtractByKey(asKeys(a, none{}), asKeys(b, none{}), opts...))
}

// none is the value of a key that needs no value.
type none = struct{}

func either(none, none) none { return none{} }

func set[T comparable](r RDD[T], opts []ShuffleOption) RDD[Pair[T, none]] {
	return ReduceByKey(asKeys(r, none{}), either, opts...)
}

func asKeys[K, V any](r RDD[K], value V) RDD[Pair[K, V]] {
	c := r.call()
	return rdd[Pair[K, V]](r.app, c, plan.Apply(c, plan.ChangesKeys, &ops.AsKeys[K, V]{Value: value}))
}
