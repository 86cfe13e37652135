// Package stage is what the planner, the scheduler and the executor agree on.
//
// A stage is the part of a computation that one task can do for one partition without a shuffle.
// The planner describes each twice: as a [Stage], which gives the scheduler its shape, and as a
// recipe, which gives executors its code. So the scheduler knows no operator or record type, and
// an executor no lineage.
//
//	stage   plain data: a [Stage], a [Job], and what is said of a task, such as its [Outcome]
//	recipe  a stage's operators, and how they connect
//	task    what an executor gives to the code that it runs, and what it gets back
//
// This package may import only base, since the scheduler and the events import it. recipe may also
// import encoding, and task also store. None of them may import sched, cluster, plan, compute or observe.
package stage
