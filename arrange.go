package iskra

import (
	"iter"

	"github.com/iskra-go/iskra/internal/compute/typed"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan"
)

// Union holds the partitions of r and then those of the others. If all have the same partitioner,
// it joins the partitions with the same index instead, and keeps the partitioner.
func (r RDD[T]) Union(others ...RDD[T]) RDD[T] {
	untyped := make([]rdd, len(others))
	for i := range others {
		untyped[i] = others[i].rdd
	}
	return RDD[T]{rdd: plan.Union(r.rdd, untyped)}
}

// Coalesce joins neighbouring partitions, without a shuffle, until there are at most so many.
// The records keep their order.
func (r RDD[T]) Coalesce(partitions int) RDD[T] {
	return RDD[T]{rdd: plan.Coalesce(r.rdd, partitions)}
}

// Repartition shuffles the records into even partitions.
func (r RDD[T]) Repartition(partitions int) RDD[T] {
	return RDD[T]{rdd: plan.Repartition(r.rdd, partitions)}
}

// Zip pairs records by their position. The RDDs must have the same number of partitions,
// and the same number of records in each.
func Zip[T, U any](a RDD[T], b RDD[U]) RDD[Tuple[T, U]] {
	return RDD[Tuple[T, U]]{rdd: plan.Zip(a.rdd, b.rdd, record.TypeOf[Tuple[T, U]]())}
}

// ZipPartitions calls f once for each pair of partitions with the same index.
// To read both sequences in step, use [iter.Pull] on one.
func ZipPartitions[A, B, U any](a RDD[A], b RDD[B], f func(t *Task, a iter.Seq[A], b iter.Seq[B], yield func(U) bool) error) RDD[U] {
	return RDD[U]{rdd: plan.ZipPartitions(a.rdd, b.rdd, record.TypeOf[U](), f, new(typed.ZipPartitions[Task, A, B, U]))}
}

// ZipWithIndex keys each record by its position. Like the sorts, it starts no job until an action does.
func ZipWithIndex[T any](r RDD[T]) RDD[Pair[int64, T]] {
	return RDD[Pair[int64, T]]{rdd: plan.ZipWithIndex(r.rdd, record.TypeOf[Pair[int64, T]]())}
}

// Cartesian pairs each record of a with each of b. It has a partition for each pair of theirs.
func Cartesian[T, U any](a RDD[T], b RDD[U]) RDD[Tuple[T, U]] {
	return RDD[Tuple[T, U]]{rdd: plan.Cartesian(a.rdd, b.rdd, record.TypeOf[Tuple[T, U]]())}
}

// SortBy sorts across partitions. Keys are numbers, strings, bools and times,
// or arrays and structs of them, compared element by element. Records with equal keys keep their order.
func SortBy[T any, K comparable](r RDD[T], key func(T) K, opts ...SortOption) RDD[T] {
	return RDD[T]{rdd: plan.SortBy(r.rdd, record.TypeOf[K](), key, new(typed.Map[T, K]), sortOptions(opts))}
}

// SortByKey is SortBy for pairs. The ranges of keys become the result's partitioner.
func SortByKey[K comparable, V any](r RDD[Pair[K, V]], opts ...SortOption) RDD[Pair[K, V]] {
	return RDD[Pair[K, V]]{rdd: plan.SortByKey(r.rdd, sortOptions(opts))}
}

// SortFunc sorts across partitions, in cmp's order. It is slower than [SortBy].
func (r RDD[T]) SortFunc(cmp func(a, b T) int, opts ...SortOption) RDD[T] {
	return RDD[T]{rdd: plan.SortFunc(r.rdd, cmp, new(typed.Compare[T]), sortOptions(opts))}
}
