package iskra

import (
	"iter"
	"math"
	"slices"

	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/plan"
)

// Map holds f of each record.
func Map[T, U any](r RDD[T], f func(T) U) RDD[U] {
	c := r.call()
	return rdd[U](r.app, c, plan.Apply(c, plan.ChangesKeys, &ops.Map[T, U]{F: plan.Capture(c, f)}))
}

// TryMap is Map with a function that may fail. Its error fails the task, and after the last retry the job.
func TryMap[T, U any](r RDD[T], f func(T) (U, error)) RDD[U] {
	c := r.call()
	return rdd[U](r.app, c, plan.Apply(c, plan.ChangesKeys, &ops.TryMap[T, U]{F: plan.Capture(c, f)}))
}

// FlatMap holds the items of f of each record. f may reuse its slice.
func FlatMap[T, U any](r RDD[T], f func(T) []U) RDD[U] {
	c := r.call()
	return rdd[U](r.app, c, plan.Recordwise(c, plan.ChangesKeys, &ops.FlatMap[T, U]{F: plan.Capture(c, f)}))
}

// Expand is FlatMap without the slice, and it may fail. If no more records are wanted,
// emit does not return: f unwinds, running its defers.
func Expand[T, U any](r RDD[T], f func(v T, emit func(U)) error) RDD[U] {
	c := r.call()
	return rdd[U](r.app, c, plan.Recordwise(c, plan.ChangesKeys, &ops.Expand[T, U]{F: plan.Capture(c, f)}))
}

// MapToPair makes each record a key and a value.
func MapToPair[T any, K comparable, V any](r RDD[T], f func(T) (K, V)) RDD[Pair[K, V]] {
	c := r.call()
	return rdd[Pair[K, V]](r.app, c, plan.Apply(c, plan.ChangesKeys, &ops.MapToPair[T, K, V]{F: plan.Capture(c, f)}))
}

// KeyBy makes each record the value of its key.
func KeyBy[T any, K comparable](r RDD[T], key func(T) K) RDD[Pair[K, T]] {
	c := r.call()
	return rdd[Pair[K, T]](r.app, c, plan.Apply(c, plan.ChangesKeys, &ops.KeyBy[T, K]{F: plan.Capture(c, key)}))
}

// MapPartitions calls f once for each partition. f should return when yield returns false.
// It may yield from several goroutines, if it waits for them.
func MapPartitions[T, U any](r RDD[T], f func(t *Task, in iter.Seq[T], yield func(U) bool) error) RDD[U] {
	c := r.call()
	return rdd[U](r.app, c, plan.Narrow(plan.ChangesKeys, &ops.MapPartitions[*Task, T, U]{Task: newTask, F: plan.Capture(c, f)}))
}

// Glom makes each partition one record, which must fit in memory.
func Glom[T any](r RDD[T]) RDD[[]T] {
	return rdd[[]T](r.app, r.call(), plan.Narrow(plan.ChangesKeys, &ops.Glom[T]{}))
}

// Filter holds the records that keep accepts. It keeps the partitioner.
func (r RDD[T]) Filter(keep func(T) bool) RDD[T] {
	c := r.call()
	return rdd[T](r.app, c, plan.Apply(c, plan.KeepsKeys, &ops.Filter[T]{Keep: plan.Capture(c, keep)}))
}

// Sample holds each record with a probability of fraction. The same seed picks the same records.
func (r RDD[T]) Sample(fraction float64, seed uint64) RDD[T] {
	c := r.call()
	if !(0 <= fraction && fraction <= 1) {
		c.Fail("the fraction is %v; it must be from 0 to 1", fraction)
	}
	return rdd[T](r.app, c, plan.Narrow(plan.KeepsKeys, ops.Sample{To: fraction, Seed: seed}))
}

// RandomSplit divides the records among as many RDDs as there are weights, in their proportions.
// Each of them computes r, which must give the same records in the same order every time.
func (r RDD[T]) RandomSplit(weights []float64, seed uint64) []RDD[T] {
	c := r.call()
	var total, before float64
	for _, w := range weights {
		total += w
	}
	if !(total > 0) || math.IsInf(total, 1) || slices.Min(weights) < 0 {
		c.Fail("the weights are %v; none may be negative, and their sum must be positive and finite", weights)
	}
	parts := make([]RDD[T], len(weights))
	for i, w := range weights {
		parts[i] = rdd[T](r.app, c, plan.Narrow(plan.KeepsKeys, ops.Sample{From: before / total, To: (before + w) / total, Seed: seed}))
		before += w
	}
	return parts
}

// Pipe feeds each partition's lines to a command, without a shell, and holds the lines that it prints.
// The task fails unless the command exits with status 0.
func Pipe(r RDD[string], argv []string) RDD[string] {
	c := r.call()
	if len(argv) == 0 {
		c.Fail("the command is empty; give its name and then its arguments")
	}
	return rdd[string](r.app, c, plan.Narrow(plan.ChangesKeys, ops.Pipe{Argv: slices.Clone(argv)}))
}
