// Package where holds the conditions of fileio.Where, and the one order of values that every format tests them by.
//
// [New] makes a [Condition] of the user's arguments, and [Condition.Bind] fits it to the Go type of a field.
// A format then shows it each record's [Value], or the bounds of many. A null matches nothing, not even !=.
// Numbers compare exactly, whatever their types.
//
// A Condition is plain data that ships, and never changes. The package knows nothing of files: a format
// decides which column a name means, what is null, and how text is parsed.
package where
