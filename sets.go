package iskra

import (
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan"
)

// Distinct holds each record once. The records are keys, so they may not hold pointers or channels.
func Distinct[T comparable](r RDD[T], opts ...ShuffleOption) RDD[T] {
	return RDD[T]{rdd: plan.Distinct(r.rdd, record.TypeOf[Pair[T, none]](), shuffleOptions(opts))}
}

// Intersection holds each record that is in both RDDs, once.
func Intersection[T comparable](a, b RDD[T], opts ...ShuffleOption) RDD[T] {
	return RDD[T]{rdd: plan.Intersection(a.rdd, b.rdd, record.TypeOf[Pair[T, none]](), shuffleOptions(opts))}
}

// Subtract holds the records of a that are not in b, each as often as a does.
func Subtract[T comparable](a, b RDD[T], opts ...ShuffleOption) RDD[T] {
	return RDD[T]{rdd: plan.Subtract(a.rdd, b.rdd, record.TypeOf[Pair[T, none]](), shuffleOptions(opts))}
}

// none is the value of a key that needs no value.
type none = struct{}
