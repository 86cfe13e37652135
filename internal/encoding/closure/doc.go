// Package closure copies Go values, closures included, between processes that run
// the same binary.
//
// A copy has the structure of the original: unexported fields, cycles, shared
// pointers, pointers into the middle of an object and overlapping slices all
// arrive as they were. What a copy could not reproduce (a channel, an open file,
// a held lock) is refused with an [Error] that gives the path to it. Nothing is
// guessed, and the depth of a value costs no stack.
//
// Package-level variables that a function merely names are not part of it and do
// not travel. The value must not be written to while it is being copied.
//
// A snapshot has four sections. The table allocates every object; the contents
// fill them in, with pointers written as indexes into the table; the bulk holds
// long pointer-free runs; the text holds every string. Types and code are offsets
// in the binary, so only the sender ever needs to discover a closure's layout.
package closure
