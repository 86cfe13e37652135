// Package fileplan turns the reading and writing of files into RDDs and jobs, for every format.
//
// It joins two groups that do not know each other: files, which lists, decodes, encodes and commits,
// and the planner. The public packages pass it a [format.Format] and a record type. For a format of
// the user's own they pass the function, with the loop from package typed that calls it.
//
// Each of read.go and write.go has the driver's half first, and then the operators that tasks run.
package fileplan
