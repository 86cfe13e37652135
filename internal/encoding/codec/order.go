package codec

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"reflect"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Order sorts numbers, strings, bools, times, and arrays and structs of them, element by element.
// Floats are ordered as by [cmp.Compare], false comes before true, and times go by their instants.
type Order struct {
	terms []term
	exact bool
}

type termKind uint8

const (
	termUnsigned termKind = iota // bools too
	termSigned
	termFloat32
	termFloat64
	termBytes // an array of them
	termString
	termTime
)

// A term is one thing to compare.
type term struct {
	kind      termKind
	off, size uintptr
}

var orders sync.Map // reflect.Type to *Order

// OrderOf returns the order of a type, or a [*TypeError] if it has none.
func OrderOf(t *record.Type) (*Order, error) { return cached(&orders, t, compileOrder) }

func compileOrder(t *record.Type) (*Order, *TypeError) {
	o := &Order{exact: true}
	if err := addTerms(&o.terms, t.Reflect(), 0, ""); err != nil {
		return nil, err.of(t.Reflect(), asSortKey)
	}
	var size uintptr
	for _, term := range o.terms {
		size += term.size
		o.exact = o.exact && term.kind <= termBytes && size <= 8
	}
	return o, nil
}

func addTerms(terms *[]term, t reflect.Type, off uintptr, path string) (err *TypeError) {
	next := term{off: off, size: t.Size()}
	switch kind := t.Kind(); {
	case next.size == 0:
		return nil
	case kind == reflect.Bool, reflect.Uint <= kind && kind <= reflect.Uintptr:
		next.kind = termUnsigned
	case reflect.Int <= kind && kind <= reflect.Int64:
		next.kind = termSigned
	case kind == reflect.Float32:
		next.kind = termFloat32
	case kind == reflect.Float64:
		next.kind = termFloat64
	case kind == reflect.String:
		next.kind = termString
	case sameStruct[time.Time](t):
		next.kind = termTime
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		next.kind = termBytes
	case kind == reflect.Array:
		for i := 0; i < t.Len() && err == nil; i++ {
			err = addTerms(terms, t.Elem(), off+uintptr(i)*t.Elem().Size(), path+"[]")
		}
		return err
	case kind == reflect.Struct:
		for f := range t.Fields() {
			if f.Name != "_" && err == nil {
				err = addTerms(terms, f.Type, off+f.Offset, path+"."+f.Name)
			}
		}
		return err
	default:
		return refuse(path, "of type "+t.String()+", which has no order",
			"sort by numbers, strings, bools, times, or arrays and structs of them, or use SortFunc")
	}
	*terms = append(*terms, next)
	return nil
}

// Exact reports whether keys with equal prefixes are equal.
func (o *Order) Exact() bool { return o.exact }

// Compare returns -1, 0 or 1 as a sorts before b, with it or after it.
func (o *Order) Compare(a, b record.Ref) int {
	for _, t := range o.terms {
		x, y := unsafe.Add(a.Addr(), t.off), unsafe.Add(b.Addr(), t.off)
		var c int
		switch t.kind {
		case termString:
			c = strings.Compare(*(*string)(x), *(*string)(y))
		case termBytes:
			c = bytes.Compare(bytesAt(x, t.size), bytesAt(y, t.size))
		case termTime:
			// Round(0) drops the monotonic readings, which encoded times do not have.
			c = (*time.Time)(x).Round(0).Compare((*time.Time)(y).Round(0))
		default:
			c = cmp.Compare(t.rank(x), t.rank(y))
		}
		if c != 0 {
			return c
		}
	}
	return 0
}

const signBit = 1 << 63

// rank returns the term's leading bits, at the top of a word, such that unsigned order is its order.
func (t term) rank(at unsafe.Pointer) uint64 {
	switch t.kind {
	case termUnsigned:
		return loadShort(at, t.size) << (64 - 8*t.size)
	case termSigned:
		return loadShort(at, t.size)<<(64-8*t.size) ^ signBit
	case termFloat32:
		x := *(*float32)(at)
		return rankFloat(uint64(canonical32(x))<<32, x != x) &^ math.MaxUint32
	case termFloat64:
		x := *(*float64)(at)
		return rankFloat(canonical64(x), x != x)
	case termBytes:
		return bits.ReverseBytes64(loadShort(at, min(8, t.size)))
	case termString:
		return rankString(*(*string)(at))
	}
	return rankTime(*(*time.Time)(at))
}

func rankFloat(word uint64, nan bool) uint64 {
	if nan {
		return 0
	}
	return word ^ (uint64(int64(word)>>63) | signBit)
}

func rankString(s string) uint64 {
	return bits.ReverseBytes64(loadShort(unsafe.Pointer(unsafe.StringData(s)), uintptr(min(8, len(s)))))
}

// rankTime counts nanoseconds. Times outside the years 1678 to 2262 share the first or last rank.
func rankTime(t time.Time) uint64 {
	const lastSecond = math.MaxInt64/1_000_000_000 - 1
	switch seconds := t.Unix(); {
	case seconds > lastSecond:
		return math.MaxUint64
	case seconds < -lastSecond:
		return 0
	}
	return uint64(t.UnixNano()) ^ signBit
}

// Prefixes sets dst[i] to the leading 64 bits of the key that records[i] is or starts with, so
// that a smaller prefix means a smaller key. A key of fewer bits leaves the low ones zero.
func (o *Order) Prefixes(dst []uint64, records record.Batch) {
	dst = dst[:records.Len()]
	clear(dst)
	var shift uintptr
	for _, t := range o.terms {
		at := func(i int) unsafe.Pointer { return unsafe.Add(records.Addr(i), t.off) }
		switch {
		case t.kind == termSigned && t.size == 8:
			for i := range dst {
				dst[i] |= (load64(at(i)) ^ signBit) >> shift
			}
		case t.kind == termString:
			for i := range dst {
				dst[i] |= rankString(*(*string)(at(i))) >> shift
			}
		default:
			for i := range dst {
				dst[i] |= t.rank(at(i)) >> shift
			}
		}
		// Nothing may follow a term whose rank does not tell all its values apart.
		shift += 8 * t.size
		if shift >= 64 || t.kind > termBytes {
			return
		}
	}
}
