// Package sched is the scheduler: it decides what to compute, where and when, and on how many
// executors. This package is its vocabulary: the events that it is told, the actions that it
// answers with, its settings and its errors. The packages below it do the deciding:
//
//	dag      what to compute: jobs, stages, map outputs, digests and rollback
//	taskset  where and when: slots, pools, locality, speculation, exclusion and retries
//	alloc    how many executors to have, and when to replace one
//	core     those three as one state machine, with a scenario file for each behaviour
//	sim      a simulator that drives the core through faults picked by a seed
//
// The scheduler has no goroutine, lock, clock or I/O, so the same events always give the same
// actions. Time comes in as an argument. The driver's loop drives the core in production.
// README.md says how to run the scenarios, the simulator and the benchmarks.
//
// Any event may be late or repeated. One that names a task, job or executor that the
// scheduler no longer knows is ignored.
//
// The group may import only base, and package stage itself, which is plain data.
package sched
