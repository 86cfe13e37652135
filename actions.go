package iskra

import (
	"context"
	"iter"

	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan"
)

// RunJob runs f on the given partitions, or on all if that is nil. It calls handle
// exactly once for each, on the calling goroutine, in the order in which they finish.
// While handle is far behind, no more tasks are launched.
func RunJob[T, U any](ctx context.Context, r RDD[T], partitions []int, f func(*Task, iter.Seq[T]) (U, error), handle func(partition int, result U)) error {
	c := r.call()
	tail := &ops.Run[*Task, T, U]{Task: newTask, F: plan.Capture(c, f)}
	return plan.RunJob(ctx, c, partitions, record.TypeOf[U](), tail, func(partition int, result record.Ref) {
		if handle != nil {
			handle(partition, *record.Ptr[U](result))
		}
	})
}

// records gives the result of an action its type.
func records[T any](b record.Batch, err error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	if b.Len() == 0 {
		return []T{}, nil
	}
	return record.Slice[T](b), nil
}

// Collect returns all the records, in order. Encoded, they must fit in driver.max-result-size.
func (r RDD[T]) Collect(ctx context.Context) ([]T, error) {
	return records[T](plan.Gather(ctx, r.call(), record.TypeOf[T](), ops.Collect{}))
}

// Count returns the number of records.
func (r RDD[T]) Count(ctx context.Context) (int64, error) {
	var total int64
	counts, err := records[int64](plan.Gather(ctx, r.call(), record.TypeOf[int64](), ops.Count{}))
	for _, n := range counts {
		total += n
	}
	return total, err
}

// First returns the first record, or [ErrEmpty].
func (r RDD[T]) First(ctx context.Context) (T, error) {
	var first T
	all, err := r.Take(ctx, 1)
	if err != nil {
		return first, err
	}
	if len(all) == 0 {
		return first, ErrEmpty
	}
	return all[0], nil
}

// Take returns the first n records, or all if there are fewer. It computes one partition,
// and then a growing number until it has enough.
func (r RDD[T]) Take(ctx context.Context, n int) ([]T, error) {
	return records[T](plan.Take(ctx, r.call(), n))
}

// All streams the records in order, holding few partitions in the driver at a time.
// An error is yielded once, and ends the sequence.
func (r RDD[T]) All(ctx context.Context) iter.Seq2[T, error] {
	c := r.call()
	return func(yield func(T, error) bool) {
		if err := plan.Stream(ctx, c, func(v record.Ref) bool { return yield(*record.Ptr[T](v), nil) }); err != nil {
			yield(*new(T), err)
		}
	}
}

// Top returns the n greatest records, greatest first.
func (r RDD[T]) Top(ctx context.Context, n int, cmp func(a, b T) int) ([]T, error) {
	c := r.call()
	return records[T](plan.Least(ctx, c, n, ops.Reversed{Ranking: &ops.Compared[T]{Compare: plan.CapturePure(c, "comparator", cmp)}}))
}

// TakeSample returns n records drawn at random without replacement, or all if there are fewer,
// in random order. The same seed gives the same sample.
func (r RDD[T]) TakeSample(ctx context.Context, n int, seed uint64) ([]T, error) {
	return records[T](plan.Least(ctx, r.call(), n, ops.Lottery{Seed: seed}))
}

// Reduce merges the records with f, which must be associative, or returns [ErrEmpty].
// It merges partitions in their order.
func (r RDD[T]) Reduce(ctx context.Context, f func(T, T) T) (T, error) {
	return fold(ctx, r.call(), nil, f, f)
}

// Aggregate adds each partition's records to a deep copy of zero, and merges the
// partitions, in their order, into another copy.
func Aggregate[T, A any](ctx context.Context, r RDD[T], zero A, add func(A, T) A, merge func(A, A) A) (A, error) {
	c := r.call()
	plan.CapturePure(c, "combiner", merge) // it runs only in the driver, and is held to the same rules
	return fold(ctx, c, plan.Zero(c, zero), add, merge)
}

// fold folds each partition, and then their states. With no zero, each fold starts from its first item.
func fold[T, A any](ctx context.Context, c *plan.Call, zero []byte, add func(A, T) A, merge func(A, A) A) (result A, _ error) {
	t := record.TypeOf[A]()
	states, err := records[A](plan.Fold(ctx, c, ops.Fold{State: t, Zero: zero, Step: &ops.Adding[T, A]{F: plan.CapturePure(c, "combiner", add)}}))
	if err != nil {
		return result, err
	}
	if len(states) == 0 {
		return result, ErrEmpty
	}
	err = c.Protect(func() error {
		for _, state := range states[1:] {
			states[0] = merge(states[0], state)
		}
		result = states[0]
		return nil
	})
	return result, err
}

// Foreach runs f in the tasks, at least once for each record: a retry repeats its effects.
func (r RDD[T]) Foreach(ctx context.Context, f func(T) error) error {
	c := r.call()
	return plan.Foreach(ctx, c, &ops.Foreach[T]{F: plan.Capture(c, f)})
}

// ForeachPartition runs f in the tasks, at least once for each partition: a retry repeats its effects.
func (r RDD[T]) ForeachPartition(ctx context.Context, f func(*Task, iter.Seq[T]) error) error {
	c := r.call()
	return plan.Foreach(ctx, c, &ops.ForeachPartition[*Task, T]{Task: newTask, F: plan.Capture(c, f)})
}

// CollectMap returns the pairs as a map. Of those with the same key, the last wins.
func CollectMap[K comparable, V any](ctx context.Context, r RDD[Pair[K, V]]) (map[K]V, error) {
	pairs, err := r.Collect(ctx)
	if err != nil {
		return nil, err
	}
	table.Unify[Pair[K, V], K](pairs)
	m := make(map[K]V, len(pairs))
	for _, p := range pairs {
		m[p.Key] = p.Value
	}
	return m, nil
}

// CountByKey returns the number of pairs with each key.
func CountByKey[K comparable, V any](ctx context.Context, r RDD[Pair[K, V]]) (map[K]int64, error) {
	return CollectMap(ctx, ReduceByKey(setValues(r, int64(1)), addCounts))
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
