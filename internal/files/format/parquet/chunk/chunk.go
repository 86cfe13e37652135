// Package chunk reads and writes Parquet's column chunks: one column of one row group, as pages.
//
// A column is a sequence of entries. Each has a definition level, which says how many of the
// optional and repeated fields above it are there, and a repetition level, which says which list
// it continues; 0 starts a row. Only an entry at the column's highest definition level has a value.
// A [Reader] gives the entries of some rows as a [Batch], and a [Writer] takes them.
//
// The package knows physical types only. parquet-go supplies the structs of the metadata, the
// codecs, bit unpacking and the rarer encodings. Its page reader is not used, because it unpacks a
// whole page at once, copies each string, and fetches bytes one buffer at a time.
package chunk

import (
	"unsafe"

	thrift "github.com/parquet-go/parquet-go/format"
)

// Column is the physical form of a leaf of the schema.
type Column struct {
	Type thrift.Type
	// Width is the length of a fixed byte array.
	Width          int
	MaxRep, MaxDef uint8
	// Unsigned says that integers are ordered so, and Decimal that bytes are a number in two's complement.
	Unsigned, Decimal bool
}

// HasWords reports whether the column's values are words rather than strings.
func (c Column) HasWords() bool {
	return c.Type != thrift.ByteArray && c.Type != thrift.FixedLenByteArray && c.Type != thrift.Int96
}

// size is the bytes of a plain value, or 0 for a boolean and for an array with a length of its own.
func (c Column) size() int {
	switch c.Type {
	case thrift.Int32, thrift.Float:
		return 4
	case thrift.Int64, thrift.Double:
		return 8
	case thrift.Int96:
		return 12
	case thrift.FixedLenByteArray:
		return c.Width
	}
	return 0
}

// Value is a word or a string. A word is a boolean as 0 or 1, an integer, or the bits of a float;
// one of 32 bits is sign-extended. A string is any array of bytes, INT96 included.
type Value struct {
	Word   int64
	String string
}

// Values is a vector of one column's values, so one of its slices is empty.
type Values struct {
	Words   []int64
	Strings []string
}

// Len is the number of values.
func (v Values) Len() int { return len(v.Words) + len(v.Strings) }

// At is like v[i].
func (v Values) At(i int) Value {
	if len(v.Strings) > 0 {
		return Value{String: v.Strings[i]}
	}
	return Value{Word: v.Words[i]}
}

// From is like v[i:].
func (v Values) From(i int) Values {
	if len(v.Strings) > 0 {
		return Values{Strings: v.Strings[i:]}
	}
	return Values{Words: v.Words[i:]}
}

// Reset empties v, and keeps its memory.
func (v *Values) Reset() {
	clear(v.Strings) // or they would hold on to their pages
	v.Words = v.Words[:0]
	v.Strings = v.Strings[:0]
}

// Add appends a value of the column c.
func (v *Values) Add(c Column, value Value) {
	if c.HasWords() {
		v.Words = append(v.Words, value.Word)
	} else {
		v.Strings = append(v.Strings, value.String)
	}
}

// pick appends from[i] for each of the indexes.
func (v *Values) pick(from *Values, indexes []uint32) {
	if len(from.Strings) > 0 {
		for _, i := range indexes {
			v.Strings = append(v.Strings, from.Strings[i])
		}
		return
	}
	for _, i := range indexes {
		v.Words = append(v.Words, from.Words[i])
	}
}

// Levels are those of some entries. A slice may be empty where the column's highest level is 0.
type Levels struct {
	Entries  int
	Rep, Def []uint8
}

// Cut gives the first n entries and the rest.
func (l Levels) Cut(n int) (first, rest Levels) {
	reps, defs := min(n, len(l.Rep)), min(n, len(l.Def))
	return Levels{n, l.Rep[:reps], l.Def[:defs]}, Levels{l.Entries - n, l.Rep[reps:], l.Def[defs:]}
}

// Batch is the entries of some whole rows.
type Batch struct {
	Levels
	// With a Dictionary, the values are its entries at the Indexes, which are in range.
	// Each dictionary has an address of its own, so what is made of one can be kept.
	Dictionary *Values
	Indexes    []uint32
	Values     Values
}

// Present is the number of entries that have a value.
func (b *Batch) Present() int { return len(b.Indexes) + b.Values.Len() }

// Resolve looks up the indexes, so that the batch has no dictionary.
func (b *Batch) Resolve() {
	if b.Dictionary != nil {
		b.Values.pick(b.Dictionary, b.Indexes)
		b.Dictionary = nil
		b.Indexes = b.Indexes[:0]
	}
}

// CopyRows sets b to some rows of a batch of a column without lists.
func (b *Batch) CopyRows(src *Batch, from, to int, maxDef uint8) {
	b.reset()
	b.Entries = to - from
	if maxDef > 0 {
		b.Def = append(b.Def, src.Def[from:to]...)
		from = count(src.Def[:from], maxDef)
		to = from + count(b.Def, maxDef)
	}
	switch {
	case src.Dictionary != nil:
		b.Dictionary = src.Dictionary
		b.Indexes = append(b.Indexes, src.Indexes[from:to]...)
	case len(src.Values.Strings) > 0:
		b.Values.Strings = append(b.Values.Strings, src.Values.Strings[from:to]...)
	default:
		b.Values.Words = append(b.Values.Words, src.Values.Words[from:to]...)
	}
}

func (b *Batch) reset() {
	b.Levels = Levels{Rep: b.Rep[:0], Def: b.Def[:0]}
	b.Dictionary = nil
	b.Indexes = b.Indexes[:0]
	b.Values.Reset()
}

// extend makes s longer by n, and also returns the new part.
func extend[T any](s []T, n int) (all, added []T) {
	if cap(s)-len(s) < n {
		s = append(make([]T, 0, max(len(s)+n, 2*cap(s))), s...)
	}
	all = s[:len(s)+n]
	return all, all[len(s):]
}

// view gives b as a string. Whoever keeps the string must see that b never changes.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// bytesOf gives the memory of numbers, which on amd64 and arm64 is in Parquet's byte order.
func bytesOf[T int32 | int64 | float32 | float64](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}
