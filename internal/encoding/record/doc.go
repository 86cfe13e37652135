// Package record lets code handle records without knowing their Go type.
//
// Go compiles a generic function again in the user's package, at every edit, for each type that
// reaches it. So the engine is not generic. It holds records as a [Batch], knows their [Type] as a
// value, and moves their fields a [Column] at a time. Only the loops that call the user's functions
// give a record its Go type back, and they are in package typed.
//
// Rules for the unsafe code here:
//   - A word that holds a pointer is written as a pointer, so that the collector's write barrier runs.
//   - An address is computed from an index. Stepping a pointer would leave it one past the end of
//     its object, where the collector would take it for the next object's.
package record
