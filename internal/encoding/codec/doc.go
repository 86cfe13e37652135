// Package codec encodes, copies, measures, hashes and orders records of any Go type.
//
// A type is compiled once into a plan: runs of plain memory, strings, and the references between
// them. Values are taken by structure, unexported fields included, and no method of the type is
// called. Nil and empty stay apart. The bytes are meant for other processes of the same binary:
// they hold raw memory and type offsets, so whoever stores them must store the binary's hash too.
//
// Decoded strings alias the bytes that they were decoded from. Nothing mutable does.
//
// Within one record, cycles and sharing are kept among values that could form a cycle, which are
// those of recursive types and those that hold interfaces. Such values are visited from a queue,
// so a list may be any length. Elsewhere two references to one value become two values, and
// a pointer into the middle of another value always gets a copy of its own.
//
// A few types have a meaning beyond their structure, and are handled by meaning: a time.Time
// drops its monotonic reading, which only its own process understands; time.Local is the local
// zone of the process that reads it; netip.Addr and unique.Handle are interned again; and a
// package-level error such as io.EOF keeps its identity. Channels, functions and unsafe pointers
// are refused.
package codec
