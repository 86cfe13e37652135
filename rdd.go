package iskra

import (
	"context"

	"github.com/iskra-go/iskra/internal/compute/typed"
	"github.com/iskra-go/iskra/internal/encoding/closure"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan"
	"github.com/iskra-go/iskra/internal/store/cache"
)

// RDD is an immutable, partitioned collection that can be recomputed from its lineage.
//
// A function given to a transformation is copied, with all that it captures, when
// the transformation is called; each task gets its own copy. Package-level variables
// are not copied. A function may keep a record but must not change what a record
// points to, after receiving it or after emitting it. Only the first argument of a
// reducing, adding or merging function may be changed and returned.
//
// A sequence handed to a function can be ranged over once, on the calling goroutine.
// The loop ends normally only at the true end of the input: on a failure or a
// cancellation the function unwinds, running its defers, so it cannot commit half a partition.
type RDD[T any] struct {
	_ closure.Anchored
	_ [0]*T // so that an RDD of one type does not convert to an RDD of another
	rdd
}

// Go compiles every method of RDD[T], and every generic function that a program calls, again for each
// type, in the user's package and at every edit. So each is one call to package plan, which is not
// generic, and a new operation is a function and never a method.
type rdd = plan.RDD

// Parallelize copies items into partitions, sliced as Spark slices them. Zero partitions means the default.
func Parallelize[T any](app *App, items []T, partitions int) RDD[T] {
	return RDD[T]{rdd: plan.Parallelize(app.plan(), record.TypeOf[T](), record.Of(items), partitions)}
}

// Range holds start, start+1, ..., end-1. Zero partitions means the default.
func Range(app *App, start, end, partitions int) RDD[int] {
	return RDD[int]{rdd: plan.Range(app.plan(), start, end, partitions)}
}

// Split describes one partition of a custom source.
type Split[S any] struct {
	Value S
	Hosts []string // where it is cheapest to read, if anywhere
}

// FromSplits makes an RDD with one partition for each split. list runs once, in the
// driver, when an action first needs it; it is not copied. If it fails, the next action calls it again.
// read should return when yield returns false.
func FromSplits[S, T any](app *App, list func(context.Context) ([]Split[S], error), read func(t *Task, split S, yield func(T) bool) error) RDD[T] {
	var lister plan.Lister
	if list != nil {
		lister = func(ctx context.Context) ([]plan.Split, error) {
			splits, err := list(ctx)
			untyped := make([]plan.Split, len(splits))
			for i, s := range splits {
				untyped[i] = plan.Split{Value: s.Value, Hosts: s.Hosts}
			}
			return untyped, err
		}
	}
	return RDD[T]{rdd: plan.FromSplits(app.plan(), record.TypeOf[T](), lister, read, new(typed.ReadSplit[Task, S, T]))}
}

// StorageLevel says how a persisted RDD is kept. With Memory alone, a partition that does not fit
// is computed again when it is needed.
type StorageLevel struct {
	Memory, Disk bool
	Encoded      bool // as compact bytes in memory, not as Go values
	Replicas     int  // copies in all; 0 means 1
}

// Persist marks r itself and returns it. From then on, each partition that a job computes
// in full is kept, until Unpersist is called or r is unreachable.
func (r RDD[T]) Persist(level StorageLevel) RDD[T] {
	plan.Persist(r.rdd, cache.Level(level))
	return r
}

// Cache is Persist in memory, overflowing to disk.
func (r RDD[T]) Cache() RDD[T] {
	plan.Persist(r.rdd, cache.Level{Memory: true, Disk: true})
	return r
}

// Unpersist drops the partitions that are kept, and keeps no more. r can still be used.
func (r RDD[T]) Unpersist() {
	plan.Unpersist(r.rdd)
}

// Checkpoint marks r itself and returns it. After the next job that computes it, it is
// read from checkpoint.dir and its lineage is dropped. The files go when r or the App does.
func (r RDD[T]) Checkpoint() RDD[T] {
	plan.Checkpoint(r.rdd)
	return r
}

// Named gives r itself a name for Explain and the UI, and returns it.
func (r RDD[T]) Named(name string) RDD[T] {
	plan.Name(r.rdd, name)
	return r
}

// App is the application that r belongs to.
func (r RDD[T]) App() *App {
	return (*App)(plan.PlannerOf(r.rdd))
}

// Err is the first mistake made in building r or its ancestors. It runs no job and lists no input.
func (r RDD[T]) Err() error {
	return plan.Err(r.rdd)
}

// NumPartitions may have to list the input.
func (r RDD[T]) NumPartitions(ctx context.Context) (int, error) {
	return plan.NumPartitions(ctx, r.rdd)
}

// Explain draws the lineage and its stages as text. It runs no job and lists no input.
func (r RDD[T]) Explain() string {
	return plan.Explain(r.rdd)
}
