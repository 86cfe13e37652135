package iskra

import (
	"context"
	"iter"
	"log/slog"

	"github.com/iskra-go/iskra/internal/ops"
	"github.com/iskra-go/iskra/internal/ship"
)

// Task is one attempt at one partition.
type Task struct {
	_    ship.Anchored
	call *ops.Call
}

// Context is cancelled when the attempt's result is no longer wanted.
func (t *Task) Context() context.Context { return t.call.Ctx }

// Partition is the index, from 0, of the partition that the function was called for.
func (t *Task) Partition() int { return t.call.Partition }

// ID is unique to this attempt in the application.
func (t *Task) ID() int64 { return int64(t.call.Task().ID) }

// Attempt counts the partition's earlier attempts in this stage.
func (t *Task) Attempt() int { return t.call.Task().Attempt }

// Logger writes to the executor's log, labelled with the task.
func (t *Task) Logger() *slog.Logger { return t.call.Task().Logger() }

// The types below give operators the user's functions that take a Task.

// yielding is a function that is given an input and yields records.
type yielding[In, U any] struct {
	f ops.Func[func(*Task, In, func(U) bool) error]
}

func (y yielding[In, U]) Open(s *ops.Scope) func(*ops.Call, In, func(U) bool) error {
	f := y.f.Open(s)
	return func(c *ops.Call, in In, yield func(U) bool) error { return f(&Task{call: c}, in, yield) }
}

// zipping is the function of ZipPartitions.
type zipping[A, B, U any] struct {
	f ops.Func[func(*Task, iter.Seq[A], iter.Seq[B], func(U) bool) error]
}

func (z zipping[A, B, U]) Open(s *ops.Scope) func(*ops.Call, iter.Seq[A], iter.Seq[B], func(U) bool) error {
	f := z.f.Open(s)
	return func(c *ops.Call, a iter.Seq[A], b iter.Seq[B], yield func(U) bool) error {
		return f(&Task{call: c}, a, b, yield)
	}
}

// returning is the function of RunJob.
type returning[T, U any] struct {
	f ops.Func[func(*Task, iter.Seq[T]) (U, error)]
}

func (r returning[T, U]) Open(s *ops.Scope) func(*ops.Call, iter.Seq[T]) (U, error) {
	f := r.f.Open(s)
	return func(c *ops.Call, in iter.Seq[T]) (U, error) { return f(&Task{call: c}, in) }
}

// consuming is the function of ForeachPartition.
type consuming[T any] struct {
	f ops.Func[func(*Task, iter.Seq[T]) error]
}

func (r consuming[T]) Open(s *ops.Scope) func(*ops.Call, iter.Seq[T]) (struct{}, error) {
	f := r.f.Open(s)
	return func(c *ops.Call, in iter.Seq[T]) (struct{}, error) { return struct{}{}, f(&Task{call: c}, in) }
}
