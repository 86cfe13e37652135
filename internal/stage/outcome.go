package stage

// Outcome is how a task, an attempt at a stage or a job ended. The zero value means that it has not.
//
// The values are stored in event logs and served by the JSON API, so none may be respelt.
// A log from a later release may hold one that is not listed here.
type Outcome string

// The outcomes that users see. Jobs and stages have no others.
const (
	// Succeeded work ran to its end. A task may still be too late to count.
	Succeeded Outcome = "succeeded"
	// Failed is an error or a panic in, or caused by, the user's program. It is charged to the task.
	Failed Outcome = "failed"
	// FetchFailed work could not read a map output, and runs again. It is charged to the stage.
	FetchFailed Outcome = "fetchFailed"
	// Cancelled work was no longer wanted: its job ended, or another attempt won.
	Cancelled Outcome = "cancelled"
	// Recalled tasks were taken out of an executor's queue before they began, to run elsewhere.
	Recalled Outcome = "recalled"
	// Lost tasks ended with their executor. Only the scheduler says so.
	Lost Outcome = "lost"
)

// The outcomes of tasks that only the scheduler tells apart. See [Outcome.Summary].
const (
	// Fatal is an error that no retry can cure, such as a program that cannot be decoded.
	Fatal Outcome = "fatal"
	// DiskFull means that the executor had no room for a scratch file. It is charged to the executor.
	DiskFull Outcome = "disk-full"
	// Interrupted is nobody's fault: a lost cached block or stored result, or a denied commit.
	// The task runs again, within a generous budget of its own.
	Interrupted Outcome = "interrupted"
	// Abandoned tasks have ignored their cancellation. The slot is free, but the task runs on.
	Abandoned Outcome = "abandoned"
)

// Summary gives the outcome that users see for o, which is the one to put in an event.
func (o Outcome) Summary() Outcome {
	switch o {
	case Fatal, DiskFull:
		return Failed
	case Interrupted:
		return FetchFailed
	case Abandoned:
		return Cancelled
	}
	return o
}

// String is the outcome's name in the driver's log and in the scheduler's scenario files.
func (o Outcome) String() string {
	switch o {
	case FetchFailed:
		return "fetch-failed"
	case Cancelled:
		return "killed"
	}
	return string(o)
}
