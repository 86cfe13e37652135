// Package json reads and writes JSON Lines for jsonio.
//
// It gives the values that encoding/json gives, several times faster. A type is compiled into a
// tree of nodes that decode the usual cases straight into memory, with strings that alias the
// line. They hand an unusual value to encoding/json, and at any error or doubt they give up and
// encoding/json decodes the whole line again, so it alone decides what is wrong and how to say it.
// The one departure is that a line of invalid UTF-8 is a bad record, where encoding/json would
// silently replace the bytes.
//
// Writing has a plan for each type, which finds fields by their offsets and gives the bytes that
// encoding/json gives. It too leaves unusual values, and the wording of errors, to encoding/json.
package json
