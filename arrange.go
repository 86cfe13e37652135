package iskra

import (
	"iter"

	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan"
)

// Union holds the partitions of r and then those of the others. If all have the same partitioner,
// it joins the partitions with the same index instead, and keeps the partitioner.
func (r RDD[T]) Union(others ...RDD[T]) RDD[T] {
	c := r.call()
	for _, other := range others {
		other.into(c)
	}
	return rdd[T](r.app, c, plan.Union(c))
}

// Coalesce joins neighbouring partitions, without a shuffle, until there are at most so many.
// The records keep their order.
func (r RDD[T]) Coalesce(partitions int) RDD[T] {
	c := r.call()
	return rdd[T](r.app, c, plan.Coalesce(c, partitions))
}

// Repartition shuffles the records into even partitions.
func (r RDD[T]) Repartition(partitions int) RDD[T] {
	c := r.call()
	return rdd[T](r.app, c, plan.Repartition(c, partitions))
}

// Zip pairs records by their position. The RDDs must have the same number of partitions,
// and the same number of records in each.
func Zip[T, U any](a RDD[T], b RDD[U]) RDD[Tuple[T, U]] {
	c := b.into(a.call())
	return rdd[Tuple[T, U]](a.app, c, plan.Zip(c, &ops.Zip[T, U, Tuple[T, U]]{Make: both[T, U]{}}))
}

// ZipPartitions calls f once for each pair of partitions with the same index.
// To read both sequences in step, use [iter.Pull] on one.
func ZipPartitions[A, B, U any](a RDD[A], b RDD[B], f func(t *Task, a iter.Seq[A], b iter.Seq[B], yield func(U) bool) error) RDD[U] {
	c := b.into(a.call())
	return rdd[U](a.app, c, plan.Zip(c, &ops.ZipPartitions[*Task, A, B, U]{Task: newTask, F: plan.Capture(c, f)}))
}

// ZipWithIndex keys each record by its position. Like the sorts, it starts no job until an action does.
func ZipWithIndex[T any](r RDD[T]) RDD[Pair[int64, T]] {
	c := r.call()
	return rdd[Pair[int64, T]](r.app, c, plan.ZipWithIndex[T](c))
}

// Cartesian pairs each record of a with each of b. It has a partition for each pair of theirs.
func Cartesian[T, U any](a RDD[T], b RDD[U]) RDD[Tuple[T, U]] {
	c := b.into(a.call())
	return rdd[Tuple[T, U]](a.app, c, plan.Cartesian(c, &ops.Cartesian[T, U, Tuple[T, U]]{Make: both[T, U]{}}))
}

// SortBy sorts across partitions. Keys are numbers, strings, bools and times,
// or arrays and structs of them, compared element by element. Records with equal keys keep their order.
func SortBy[T any, K comparable](r RDD[T], key func(T) K, opts ...SortOption) RDD[T] {
	c := r.call()
	keys := ops.Keyer{Type: record.TypeOf[K](), Kernel: &ops.Map[T, K]{F: plan.CapturePure(c, "sort key", key)}}
	op := ops.Sort{Key: keys, Ranking: plan.Natural[K](c)}
	return rdd[T](r.app, c, plan.Sort(c, op, sortOptions(c, opts)))
}

// SortByKey is SortBy for pairs. The ranges of keys become the result's partitioner.
func SortByKey[K comparable, V any](r RDD[Pair[K, V]], opts ...SortOption) RDD[Pair[K, V]] {
	c := r.call()
	return rdd[Pair[K, V]](r.app, c, plan.SortByKey[K, V](c, sortOptions(c, opts)))
}

// SortFunc sorts across partitions, in cmp's order. It is slower than [SortBy].
func (r RDD[T]) SortFunc(cmp func(a, b T) int, opts ...SortOption) RDD[T] {
	c := r.call()
	op := ops.Sort{Key: ops.Keyer{Type: record.TypeOf[T]()}, Ranking: &ops.Compared[T]{Compare: plan.CapturePure(c, "comparator", cmp)}}
	return rdd[T](r.app, c, plan.Sort(c, op, sortOptions(c, opts)))
}
