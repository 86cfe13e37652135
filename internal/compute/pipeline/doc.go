// Package pipeline runs the operators of a stage in one task.
//
// The operators are fused: each asks its input to push batches at it, and pushes its own at whoever
// asked. A batch is valid only during the call that passes it, and must not be changed. A [Call] is
// one operator's work on one partition, and gives it its inputs, its memory and a place for its errors.
//
// Operators are structs and never closures, because only then does the shipper see their real types.
// They are immutable and shared by an executor's tasks. The user's functions are in them as a
// [Snapshot], of which each task opens its own copy.
//
// Packages ops and tail hold the operators themselves.
package pipeline
