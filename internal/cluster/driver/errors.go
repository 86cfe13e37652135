package driver

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/iskra-go/iskra/internal/cluster/protocol"
	"github.com/iskra-go/iskra/internal/sched"
)

var (
	// ErrClosed fails the jobs of a driver that has been closed.
	ErrClosed = errors.New("the App is closed")
	// ErrRolledBack fails a job when data from which results have already left is recomputed differently.
	ErrRolledBack = sched.ErrRolledBack
)

// TaskError is the last failure of the task that failed a job.
type TaskError struct {
	Op                         string // such as "TryMap at visits.go:31"
	Stage, Partition, Attempts int
	Executor                   string
	Stack                      string // of a panic
	// Err stands for what the task returned: [errors.As] finds a copy, and [errors.Is] matches by type and text.
	Err error
}

func (e *TaskError) Error() string {
	// The place goes on the first line, and not after whatever a dead executor printed.
	cause, details, more := strings.Cut(fmt.Sprint(e.Err), "\n")
	text := fmt.Sprintf("%s: %s (partition %d of stage %d, attempt %d, on executor %s)", e.Op, cause, e.Partition, e.Stage, e.Attempts, e.Executor)
	if more {
		text += "\n" + details
	}
	if e.Stack != "" {
		text += "\n\n" + e.Stack
	}
	return text
}

func (e *TaskError) Unwrap() error { return e.Err }

// cancelled marks the cause of a job that was stopped, and did not fail.
type cancelled struct{ error }

func (c cancelled) Unwrap() error { return c.error }

// inert makes the caller's reason for leaving a job safe for the loop, which may not run its methods.
func inert(err error) error {
	text := errors.New(fmt.Sprint(err))
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return cancelled{text}
	}
	return text
}

// fatalError marks the cause for which no job can run any more.
type fatalError struct{ error }

func (f fatalError) Unwrap() error { return f.error }

// explain turns the scheduler's verdict into the caller's error. It runs on the caller's
// goroutine, because decoding a task's error builds the user's values.
func (j *job) explain(err error) error {
	if c, ok := errors.AsType[cancelled](err); ok {
		return c.error
	}
	if _, ok := errors.AsType[fatalError](err); ok || errors.Is(err, ErrClosed) {
		return j.Stage.Site.Errorf("%w", err)
	}
	failed, ok := errors.AsType[*sched.TaskError](err)
	if !ok {
		return err
	}
	e := &TaskError{
		Op: failed.Site.String(), Stage: int(failed.Stage), Partition: failed.Partition,
		Attempts: failed.Attempts, Executor: string(failed.Executor), Err: failed.Err,
	}
	if f, ok := failed.Err.(*protocol.Failure); ok { //nolint:errorlint // a wrapper's words would be lost
		if e.Stack, e.Err = f.Stack, f.Decode(); f.Op != "" {
			e.Op = f.Op
		}
	}
	return e
}
