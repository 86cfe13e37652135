package iskra

import (
	"iter"

	"github.com/iskra-go/iskra/internal/compute/typed"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan"
)

// Map holds f of each record.
func Map[T, U any](r RDD[T], f func(T) U) RDD[U] {
	return RDD[U]{rdd: plan.Map(r.rdd, record.TypeOf[U](), f, new(typed.Map[T, U]))}
}

// TryMap is Map with a function that may fail. Its error fails the task, and after the last retry the job.
func TryMap[T, U any](r RDD[T], f func(T) (U, error)) RDD[U] {
	return RDD[U]{rdd: plan.Map(r.rdd, record.TypeOf[U](), f, new(typed.TryMap[T, U]))}
}

// FlatMap holds the items of f of each record. f may reuse its slice.
func FlatMap[T, U any](r RDD[T], f func(T) []U) RDD[U] {
	return RDD[U]{rdd: plan.FlatMap(r.rdd, record.TypeOf[U](), f, new(typed.FlatMap[T, U]))}
}

// Expand is FlatMap without the slice, and it may fail. If no more records are wanted,
// emit does not return: f unwinds, running its defers.
func Expand[T, U any](r RDD[T], f func(v T, emit func(U)) error) RDD[U] {
	return RDD[U]{rdd: plan.Expand(r.rdd, record.TypeOf[U](), f, new(typed.Expand[T, U]))}
}

// MapToPair makes each record a key and a value.
func MapToPair[T any, K comparable, V any](r RDD[T], f func(T) (K, V)) RDD[Pair[K, V]] {
	return RDD[Pair[K, V]]{rdd: plan.Map(r.rdd, record.TypeOf[Pair[K, V]](), f, new(typed.MapToPair[T, K, V]))}
}

// KeyBy makes each record the value of its key.
func KeyBy[T any, K comparable](r RDD[T], key func(T) K) RDD[Pair[K, T]] {
	return RDD[Pair[K, T]]{rdd: plan.KeyBy(r.rdd, record.TypeOf[Pair[K, T]](), key, new(typed.Map[T, K]))}
}

// MapPartitions calls f once for each partition. f should return when yield returns false.
// It may yield from several goroutines, if it waits for them.
func MapPartitions[T, U any](r RDD[T], f func(t *Task, in iter.Seq[T], yield func(U) bool) error) RDD[U] {
	return RDD[U]{rdd: plan.MapPartitions(r.rdd, record.TypeOf[U](), f, new(typed.MapPartitions[Task, T, U]))}
}

// Glom makes each partition one record, which must fit in memory.
func Glom[T any](r RDD[T]) RDD[[]T] {
	return RDD[[]T]{rdd: plan.Glom(r.rdd, record.TypeOf[[]T]())}
}

// Filter holds the records that keep accepts. It keeps the partitioner.
func (r RDD[T]) Filter(keep func(T) bool) RDD[T] {
	return RDD[T]{rdd: plan.Filter(r.rdd, keep, new(typed.Filter[T]))}
}

// Sample holds each record with a probability of fraction. The same seed picks the same records.
func (r RDD[T]) Sample(fraction float64, seed uint64) RDD[T] {
	return RDD[T]{rdd: plan.Sample(r.rdd, fraction, seed)}
}

// RandomSplit divides the records among as many RDDs as there are weights, in their proportions.
// Each of them computes r, which must give the same records in the same order every time.
func (r RDD[T]) RandomSplit(weights []float64, seed uint64) []RDD[T] {
	parts := make([]RDD[T], len(weights))
	for i, part := range plan.RandomSplit(r.rdd, weights, seed) {
		parts[i].rdd = part
	}
	return parts
}

// Pipe feeds each partition's lines to a command, without a shell, and holds the lines that it prints.
// The task fails unless the command exits with status 0.
func Pipe(r RDD[string], argv []string) RDD[string] {
	return RDD[string]{rdd: plan.Pipe(r.rdd, argv)}
}
