package iskra

import (
	"context"

	"github.com/iskra-go/iskra/internal/compute/typed"
	"github.com/iskra-go/iskra/internal/encoding/closure"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan"
	"github.com/iskra-go/iskra/internal/store/cache"
)

// An RDD is an immutable collection of records, divided into partitions that are computed in parallel. It holds
// no data, only the way to compute it, so a lost partition can be computed again. The name is Spark's, for
// "resilient distributed dataset".
//
// A function given to a transformation is copied, with all that it captures, when the transformation is called;
// each task gets its own copy. Package-level variables are not copied. A function may keep a record but must not
// change what a record points to, after receiving it or after emitting it. Only the first argument of a
// reducing, adding or merging function may be changed and returned.
//
// A sequence handed to a function can be ranged over once. On the calling goroutine, the loop ends normally only
// at the true end of the input: on a failure or a cancellation the function unwinds, running its defers, so it
// cannot commit half a partition.
type RDD[T any] struct {
	// Blank fields would cost each record type a function for ==.
	anchor closure.Anchored //nolint:unused // keeps an RDD from shipping
	of     [0]*T            //nolint:unused // keeps an RDD of one type from converting to an RDD of another
	rdd
}

// Go compiles every method of RDD[T], and every generic function that a program calls, again for each
// type, in the user's package and at every edit. So each is one call to package plan, which is not
// generic, and a new operation is a function and never a method. The methods are marked noinline, or
// each would be compiled again inside each of its wrappers.
type rdd = plan.RDD

// Parallelize returns an RDD of a copy of items, in order, cut into partitions of nearly equal length. If
// partitions is 0, it uses [App.Parallelism].
func Parallelize[T any](app *App, items []T, partitions int) RDD[T] {
	return RDD[T]{rdd: plan.Parallelize((*plan.App)(app), record.TypeOf[T](), record.Of(items), partitions)}
}

// Range returns an RDD of the integers start, start+1, ..., end-1. If partitions is 0, it uses
// [App.Parallelism].
func Range(app *App, start, end, partitions int) RDD[int] {
	return RDD[int]{rdd: plan.Range((*plan.App)(app), start, end, partitions)}
}

// A Split describes one partition of a source made with [FromSplits].
type Split[S any] struct {
	Value S
	Hosts []string // where it is cheapest to read, if anywhere
}

// FromSplits returns an RDD with one partition for each split that list gives. A task calls read to get the
// records of its split; read should return when yield returns false.
//
// The function list is not copied. It runs once, in the driver, when an action first needs the RDD. If it fails,
// the next action calls it again.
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
	return RDD[T]{rdd: plan.FromSplits((*plan.App)(app), record.TypeOf[T](), lister, read, new(typed.ReadSplit[Task, S, T]))}
}

// A StorageLevel says how a persisted RDD is kept. With Memory alone, a partition that does not fit is computed
// again when it is needed.
type StorageLevel struct {
	Memory, Disk bool
	Encoded      bool // as compact bytes in memory, not as Go values
	Replicas     int  // copies in all; 0 means 1
}

// Persist has later jobs keep the partitions of r that they compute in full, until [RDD.Unpersist] is called or
// r is unreachable. It changes r itself, and returns it.
//
//go:noinline
func (r RDD[T]) Persist(level StorageLevel) RDD[T] {
	plan.Persist(r.rdd, cache.Level(level))
	return r
}

// Cache is [RDD.Persist] in memory, overflowing to disk.
//
//go:noinline
func (r RDD[T]) Cache() RDD[T] {
	plan.Persist(r.rdd, cache.Level{Memory: true, Disk: true})
	return r
}

// Unpersist drops the partitions of r that are kept, and keeps no more. The RDD can still be used.
//
//go:noinline
func (r RDD[T]) Unpersist() {
	plan.Unpersist(r.rdd)
}

// Checkpoint has the next action that needs r first save it in checkpoint.dir. From then on r is read from
// there, and how it was computed is forgotten. It changes r itself, and returns it. The files are removed when r
// is unreachable or the App is closed.
//
//go:noinline
func (r RDD[T]) Checkpoint() RDD[T] {
	plan.Checkpoint(r.rdd)
	return r
}

// Named gives r a name for [RDD.Explain] and the UI. It changes r itself, and returns it.
//
//go:noinline
func (r RDD[T]) Named(name string) RDD[T] {
	plan.Name(r.rdd, name)
	return r
}

// App returns the application that r belongs to.
//
//go:noinline
func (r RDD[T]) App() *App {
	return (*App)(plan.AppOf(r.rdd))
}

// Err returns the first mistake made in building r or its ancestors, or nil. It runs no job and lists no input.
//
//go:noinline
func (r RDD[T]) Err() error {
	return plan.Err(r.rdd)
}

// NumPartitions returns the number of partitions of r. It may have to list the input.
//
//go:noinline
func (r RDD[T]) NumPartitions(ctx context.Context) (int, error) {
	return plan.NumPartitions(ctx, r.rdd)
}

// Explain returns a description of how r is computed, stage by stage. It runs no job and lists no input.
//
//go:noinline
func (r RDD[T]) Explain() string {
	return plan.Explain(r.rdd)
}
