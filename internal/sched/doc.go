// Package sched is the vocabulary of the scheduler: the events that it is told, the
// actions that it answers with, its settings and its errors.
//
// The scheduler has no goroutine, lock, clock or I/O, so the same events always give the
// same actions. Package core composes it from three machines: dag decides what to compute,
// tasks decides where and when, and alloc decides how many executors to have. The driver's
// loop drives the core in production, and package sim drives it in tests.
//
// Any event may be late or repeated. One that names a task, job or executor that the
// scheduler no longer knows is ignored.
package sched
