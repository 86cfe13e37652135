// Package ops holds the operators that compute the partitions of RDDs. Package pipeline runs them.
//
// None is generic. One that calls the user holds the function and, from package typed, the loop that knows its type.
package ops
