// Package iskra runs ordinary Go functions over large, partitioned collections, on one machine or many.
//
// An [RDD] is a collection of records, divided into partitions. A task computes one partition, and
// tasks run in executors, which are copies of the program. The process that the user started is the driver.
//
// A program calls [Start], builds RDDs with transformations such as [Map] and [ReduceByKey], and
// gets results with actions such as [RDD.Collect]. Where the tasks run is a setting, so the same
// binary serves a laptop, a standalone cluster and Kubernetes. After any fault, an action gives the
// answer that it would have given without the fault, or an error that names the cause.
//
// Transformations are lazy and return no error. A mistake found while building,
// such as a closure that cannot ship, stays on the RDD and its descendants, and
// [RDD.Err] and every action return it with the caller's file and line.
//
// An operation that changes or constrains the record type is a function, and the rest are methods.
//
// # Records and keys
//
// A record that is shuffled, persisted or sent to the driver may be any value made of numbers,
// strings, slices, maps, structs, pointers, interfaces and times. Unexported fields count like
// the others. A key may not hold pointers or channels. Keys that are equal under == are one key,
// and so are all NaNs, and times with the same instant. A key whose records differ in their zones comes out in UTC.
//
// # Order
//
// The order of a partition follows from the program, its input and the numbers of partitions. It does not
// depend on an executor's memory or cores, on compression or on timing.
//
// # Goroutines
//
// A function may call its yield or emit from several goroutines at once, and range over its input on
// any one. It must wait for them before it returns.
package iskra
