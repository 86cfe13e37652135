package iskra

import (
	"iter"

	"github.com/iskra-go/iskra/internal/compute/typed"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan"
)

// Union returns an RDD with the partitions of r and then those of the others. If all have the same partitioner,
// it concatenates the partitions with the same index instead, and keeps the partitioner.
//
//go:noinline
func (r RDD[T]) Union(others ...RDD[T]) RDD[T] {
	untyped := make([]rdd, len(others))
	for i := range others {
		untyped[i] = others[i].rdd
	}
	return RDD[T]{rdd: plan.Union(r.rdd, untyped)}
}

// Coalesce returns an RDD of the same records in at most so many partitions. It concatenates neighbouring
// partitions, without a shuffle, so the records keep their order.
//
//go:noinline
func (r RDD[T]) Coalesce(partitions int) RDD[T] {
	return RDD[T]{rdd: plan.Coalesce(r.rdd, partitions)}
}

// Repartition returns an RDD of the same records, shuffled into so many partitions of even size.
//
//go:noinline
func (r RDD[T]) Repartition(partitions int) RDD[T] {
	return RDD[T]{rdd: plan.Repartition(r.rdd, partitions)}
}

// Zip returns an RDD that pairs the records of a and b by their position. They must have the same number of
// partitions, and the same number of records in each.
func Zip[T, U any](a RDD[T], b RDD[U]) RDD[Tuple[T, U]] {
	return RDD[Tuple[T, U]]{rdd: plan.Zip(a.rdd, b.rdd, record.TypeOf[Tuple[T, U]]())}
}

// ZipPartitions is like [MapPartitions], but calls f with the partitions of a and b that have the same index. To
// read both sequences in step, use [iter.Pull] on one.
func ZipPartitions[A, B, U any](a RDD[A], b RDD[B], f func(t *Task, a iter.Seq[A], b iter.Seq[B], yield func(U) bool) error) RDD[U] {
	return RDD[U]{rdd: plan.ZipPartitions(a.rdd, b.rdd, record.TypeOf[U](), f, new(typed.ZipPartitions[Task, A, B, U]))}
}

// ZipWithIndex returns an RDD that keys each record of r by its position, from 0. The first action on it runs a
// job of its own to count the records.
func ZipWithIndex[T any](r RDD[T]) RDD[Pair[int64, T]] {
	return RDD[Pair[int64, T]]{rdd: plan.ZipWithIndex(r.rdd, record.TypeOf[Pair[int64, T]]())}
}

// Cartesian returns an RDD that pairs each record of a with each of b. It has a partition for each pair of
// theirs.
func Cartesian[T, U any](a RDD[T], b RDD[U]) RDD[Tuple[T, U]] {
	return RDD[Tuple[T, U]]{rdd: plan.Cartesian(a.rdd, b.rdd, record.TypeOf[Tuple[T, U]]())}
}

// SortBy returns an RDD of the records of r, sorted by their keys across all partitions. Keys are numbers,
// strings, bools and times, or arrays and structs of them, compared element by element. Records with equal keys
// keep their order. To sort into several partitions it computes r twice, first for a sample of the keys.
func SortBy[T any, K comparable](r RDD[T], key func(T) K, opts ...SortOption) RDD[T] {
	return RDD[T]{rdd: plan.SortBy(r.rdd, record.TypeOf[K](), key, new(typed.Map[T, K]), sortOptions(opts))}
}

// SortByKey is like [SortBy], for the keys of pairs. The ranges of keys become the result's partitioner.
func SortByKey[K comparable, V any](r RDD[Pair[K, V]], opts ...SortOption) RDD[Pair[K, V]] {
	return RDD[Pair[K, V]]{rdd: plan.SortByKey(r.rdd, sortOptions(opts))}
}

// SortFunc is like [SortBy], but sorts in cmp's order. It is slower.
//
//go:noinline
func (r RDD[T]) SortFunc(cmp func(a, b T) int, opts ...SortOption) RDD[T] {
	return RDD[T]{rdd: plan.SortFunc(r.rdd, cmp, new(typed.Compare[T]), sortOptions(opts))}
}
