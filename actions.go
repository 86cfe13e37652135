package iskra

import (
	"context"
	"iter"

	"github.com/iskra-go/iskra/internal/ops"
	"github.com/iskra-go/iskra/internal/plan"
)

// RunJob runs f on the given partitions, or on all if that is nil. It calls handle
// exactly once for each, on the calling goroutine, in the order in which they finish.
func RunJob[T, U any](ctx context.Context, r RDD[T], partitions []int, f func(*Task, iter.Seq[T]) (U, error), handle func(partition int, result U)) error {
	c := r.call()
	return plan.RunJob(ctx, c, partitions, ops.Run[T, U]{F: returning[T, U]{plan.Capture(c, f)}}, handle)
}

// Collect returns all the records, in order. Encoded, they must fit in driver.max-result-size.
func (r RDD[T]) Collect(ctx context.Context) ([]T, error) {
	return plan.Gather[T](ctx, r.call(), ops.Collect[T]{})
}

// Count returns the number of records.
func (r RDD[T]) Count(ctx context.Context) (total int64, err error) {
	counts, err := plan.Gather[int64](ctx, r.call(), ops.Count[T]{})
	for _, n := range counts {
		total += n
	}
	return total, err
}

// First returns the first record, or [ErrEmpty].
func (r RDD[T]) First(ctx context.Context) (first T, err error) {
	records, err := r.Take(ctx, 1)
	if err != nil {
		return first, err
	}
	if len(records) == 0 {
		return first, ErrEmpty
	}
	return records[0], nil
}

// Take returns the first n records, or all if there are fewer. It computes one partition,
// and then a growing number until it has enough.
func (r RDD[T]) Take(ctx context.Context, n int) ([]T, error) { return plan.Take[T](ctx, r.call(), n) }

// All streams the records in order, holding few partitions in the driver at a time.
// An error is yielded once, and ends the sequence.
func (r RDD[T]) All(ctx context.Context) iter.Seq2[T, error] { return plan.All[T](ctx, r.call()) }

// Top returns the n greatest records, greatest first.
func (r RDD[T]) Top(ctx context.Context, n int, cmp func(a, b T) int) ([]T, error) {
	c := r.call()
	return plan.Least[T](ctx, c, n, ops.Reversed[T]{Ranking: ops.Compared[T]{Compare: plan.CapturePure(c, "comparator", cmp)}})
}

// TakeSample returns n records drawn at random without replacement, or all if there are fewer,
// in random order. The same seed gives the same sample.
func (r RDD[T]) TakeSample(ctx context.Context, n int, seed uint64) ([]T, error) {
	return plan.TakeSample[T](ctx, r.call(), n, seed)
}

// Reduce merges the records with f, which must be associative, or returns [ErrEmpty].
// It merges partitions in their order.
func (r RDD[T]) Reduce(ctx context.Context, f func(T, T) T) (T, error) {
	result, ok, err := plan.Reduce(ctx, r.call(), f)
	if err == nil && !ok {
		err = ErrEmpty
	}
	return result, err
}

// Aggregate adds each partition's records to a deep copy of zero, and merges the
// partitions, in their order, into another copy.
func Aggregate[T, A any](ctx context.Context, r RDD[T], zero A, add func(A, T) A, merge func(A, A) A) (A, error) {
	return plan.Aggregate(ctx, r.call(), zero, add, merge)
}

// Foreach runs f in the tasks, at least once for each record: a retry repeats its effects.
func (r RDD[T]) Foreach(ctx context.Context, f func(T) error) error {
	c := r.call()
	return plan.RunJob[none](ctx, c, nil, ops.Run[T, none]{F: ops.Each[T]{F: plan.Capture(c, f)}}, nil)
}

// ForeachPartition runs f in the tasks, at least once for each partition: a retry repeats its effects.
func (r RDD[T]) ForeachPartition(ctx context.Context, f func(*Task, iter.Seq[T]) error) error {
	c := r.call()
	return plan.RunJob[none](ctx, c, nil, ops.Run[T, none]{F: consuming[T]{plan.Capture(c, f)}}, nil)
}

// CollectMap returns the pairs as a map. Of those with the same key, the last wins.
func CollectMap[K comparable, V any](ctx context.Context, r RDD[Pair[K, V]]) (map[K]V, error) {
	pairs, err := r.Collect(ctx)
	if err != nil {
		return nil, err
	}
	m := make(map[K]V, len(pairs))
	for _, p := range pairs {
		m[p.Key] = p.Value
	}
	return m, nil
}

// CountByKey returns the number of pairs with each key.
func CountByKey[K comparable, V any](ctx context.Context, r RDD[Pair[K, V]]) (map[K]int64, error) {
	ones := mapPairs[K, V, int64](r, r.call(), ops.Constant[K, V, int64]{Value: 1})
	return CollectMap(ctx, ReduceByKey(ones, addCounts))
}

// CountByValue returns how often each record occurs.
func CountByValue[T comparable](ctx context.Context, r RDD[T]) (map[T]int64, error) {
	return CollectMap(ctx, ReduceByKey(asKeys(r, int64(1)), addCounts))
}

func addCounts(a, b int64) int64 { return a + b }

// Lookup returns the values of a key. It reads only the key's partition when r has a partitioner.
func Lookup[K comparable, V any](ctx context.Context, r RDD[Pair[K, V]], key K) ([]V, error) {
	return plan.Lookup[K, V](ctx, r.call(), key)
}
