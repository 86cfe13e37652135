package record

import (
	"reflect"
	"unsafe"
)

// A loop that copies values of a type which it does not know would have to ask, for each value,
// where the pointers are. So a type is cut, once, into parts of a few common shapes, and a column is
// copied a part at a time, by a loop that was compiled for that shape. A batch fits the cache, so
// the passes after the first cost little.
//
// Invariant: the parts cover the type's bytes, and each pointer is where its part's shape has one.

// A part is some of the bytes of a type.
type part struct {
	shape        shape
	offset, size uintptr
}

type shape uint8

const (
	bytes1 shape = iota
	bytes2
	bytes4
	bytes8
	bytes16
	bytes24
	bytes32
	manyBytes
	pointer
	pointerAndWord  // as a string is
	pointerAndWords // as a slice is
	wordsAndPointer // as a time.Time is
	whole           // a type of too many parts, which the runtime copies
)

const (
	word = unsafe.Sizeof(uintptr(0))
	// mostParts is about where a pass for each part becomes slower than a call for each value.
	mostParts = 12
	// mostFixed is the most pointer-free bytes that are cut into parts of fixed sizes.
	mostFixed = 64
)

func partsOf(t reflect.Type) []part {
	var parts []part
	var end uintptr
	pointers := appendPointers(nil, t, 0)
	for i, at := range pointers {
		next := t.Size()
		if i+1 < len(pointers) {
			next = pointers[i+1]
		}
		words := min((next-at)/word, 3)
		p := part{pointer + shape(words-1), at, words * word}
		if words == 1 && at-end >= 2*word {
			p = part{wordsAndPointer, at - 2*word, 3 * word}
		}
		parts = append(appendBytes(parts, end, p.offset), p)
		end = at + words*word
	}
	parts = appendBytes(parts, end, t.Size())
	if len(parts) > mostParts {
		return []part{{whole, 0, t.Size()}}
	}
	return parts
}

// appendPointers adds the offsets of the pointers in a t at offset, in order. It may stop after mostParts of them.
func appendPointers(pointers []uintptr, t reflect.Type, offset uintptr) []uintptr {
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			pointers = appendPointers(pointers, f.Type, offset+f.Offset)
		}
	case reflect.Array:
		for i := range uintptr(min(t.Len(), mostParts+1)) {
			pointers = appendPointers(pointers, t.Elem(), offset+i*t.Elem().Size())
		}
	case reflect.Interface:
		return append(pointers, offset+word) // the collector does not follow the first word
	case reflect.Pointer, reflect.UnsafePointer, reflect.String, reflect.Slice, reflect.Map, reflect.Func, reflect.Chan:
		return append(pointers, offset)
	}
	return pointers
}

// appendBytes adds the parts of a run that holds no pointer.
func appendBytes(parts []part, from, to uintptr) []part {
	if to-from > mostFixed {
		return append(parts, part{manyBytes, from, to - from})
	}
	sizes := [...]uintptr{bytes1: 1, bytes2: 2, bytes4: 4, bytes8: 8, bytes16: 16, bytes24: 24, bytes32: 32}
	for s := bytes32; from < to; {
		if sizes[s] > to-from {
			s--
			continue
		}
		parts = append(parts, part{s, from, sizes[s]})
		from += sizes[s]
	}
	return parts
}
