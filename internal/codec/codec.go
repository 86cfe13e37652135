package codec

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/iskra-go/iskra/internal/ident"
)

// Codec handles records of type T. It is safe for concurrent use. Types of the same structure
// have the same encoding and the same digest.
type Codec[T any] struct {
	plan      *plan
	flat      bool       // pointer-free and not empty
	oneString *oneString // nil for other shapes
}

// compiled holds each *Codec, *Key and *Order under its own type.
var compiled sync.Map

func cached[C any](compile func() (*C, *TypeError)) (*C, error) {
	id := (*C)(nil)
	if c, ok := compiled.Load(id); ok {
		return c.(*C), nil
	}
	c, err := compile()
	if err != nil {
		return nil, err
	}
	compiled.Store(id, c)
	return c, nil
}

// For returns the codec of T, or a [*TypeError].
func For[T any]() (*Codec[T], error) {
	return cached(func() (*Codec[T], *TypeError) {
		p, err := planFor(reflect.TypeFor[T]())
		if err != nil {
			return nil, err
		}
		return &Codec[T]{plan: p, flat: p.flat && p.size > 0, oneString: oneStringOf(p)}, nil
	})
}

// Aliases reports whether decoded records may point into the bytes that they came from.
func (c *Codec[T]) Aliases() bool { return c.plan.strings }

// Flat reports whether T is free of pointers.
func (c *Codec[T]) Flat() bool { return c.plan.flat }

// Mutable reports whether T holds pointers, slices, maps or interfaces.
func (c *Codec[T]) Mutable() bool { return c.plan.mutable }

// Append appends the records' encodings, with no header or count. Each takes at least one byte.
// It fails, with a [*TypeError] and dst at its old length, only for what an interface holds.
func (c *Codec[T]) Append(dst []byte, records []T) ([]byte, error) {
	if c.oneString != nil {
		bufs := [1][]byte{dst}
		c.oneString.scatter(bufs[:], baseOf(records), len(records), nil)
		return bufs[0], nil
	}
	var e encoder
	if b := e.records(dst, c.plan, baseOf(records), len(records)); e.err == nil {
		return b, nil
	}
	return dst, e.err
}

// Scatter appends records[i] to bufs[to[i]]. If it fails, the buffers hold only whole records.
func (c *Codec[T]) Scatter(bufs [][]byte, records []T, to []uint32) error {
	to = to[:len(records)]
	switch {
	case len(records) == 0:
	case c.flat:
		scatterFlat(bufs, records, to)
	case c.oneString != nil:
		c.oneString.scatter(bufs, baseOf(records), len(records), to)
	default:
		var e encoder
		for i, partition := range to {
			if !c.plan.open && c.plan.least > 0 {
				bufs[partition] = e.values(bufs[partition], c.plan, unsafe.Pointer(&records[i]), 1)
				continue
			}
			b := e.records(bufs[partition], c.plan, unsafe.Pointer(&records[i]), 1)
			if e.err != nil {
				return e.err
			}
			bufs[partition] = b
		}
	}
	return nil
}

// Decode fills dst from src until one of them runs out, and returns the number of records and
// the bytes after them. It overwrites each record wholly and reuses nothing that dst pointed to.
//
// Decoded strings alias src, which must not change from then on. Small slices and pointees may
// share an allocation with those of other records, but have no spare capacity to overlap in.
// Bytes that Append did not write give an error or meaningless records, never a panic.
func (c *Codec[T]) Decode(dst []T, src []byte) (n int, rest []byte, err error) {
	switch {
	case c.flat:
		size := int(unsafe.Sizeof(dst[0]))
		n = min(len(dst), len(src)/size)
		rest = src[copy(bytesAt(baseOf(dst), uintptr(n*size)), src):]
		if n < len(dst) && len(rest) > 0 {
			err = errTruncated
		}
		return n, rest, err
	case c.oneString != nil:
		return c.oneString.decode(src, baseOf(dst), len(dst))
	}
	var d decoder
	return d.records(src, c.plan, baseOf(dst), len(dst))
}

// Size estimates the bytes that the records refer to, not counting the slice itself.
func (c *Codec[T]) Size(records []T) int64 {
	var z sizer
	if o := c.oneString; o != nil {
		for i := range records {
			z.total += uintptr(len(*(*string)(unsafe.Add(unsafe.Pointer(&records[i]), o.text))))
		}
	} else {
		z.records(c.plan, baseOf(records), len(records))
	}
	return int64(z.total)
}

// Clone replaces all that the records refer to by deep copies. Strings go into the arena; with
// a nil arena they stay shared. An interface's value that could not be encoded stays shared too.
func (c *Codec[T]) Clone(records []T, a *Arena) { c.clone(records, a, false) }

// Detach moves the records' strings into the arena, so that they pin no buffer. It writes
// through the records' pointers and slices, so the caller must own all that they refer to.
func (c *Codec[T]) Detach(records []T, a *Arena) { c.clone(records, a, true) }

func (c *Codec[T]) clone(records []T, a *Arena, owned bool) {
	if o := c.oneString; o != nil && a != nil {
		for i := range records {
			s := (*string)(unsafe.Add(unsafe.Pointer(&records[i]), o.text))
			*s = a.String(*s)
		}
		return
	}
	if w := (cloner{arena: a, owned: owned}); w.touches(c.plan) {
		w.records(c.plan, baseOf(records), len(records))
	}
}

// Digest sums a hash of each record together with to[i], its partition; to may be nil.
// It is the same in every process, for any order of records or of a map's entries, and for
// records that have been cloned, or encoded and decoded.
func (c *Codec[T]) Digest(records []T, to []uint32) ident.Digest {
	if to != nil {
		to = to[:len(records)]
	}
	switch {
	case c.flat:
		return ident.Digest(digestFlat(c.plan, baseOf(records), len(records), to))
	case c.oneString != nil:
		return ident.Digest(c.oneString.digest(baseOf(records), len(records), to))
	}
	var g digester
	return ident.Digest(g.records(c.plan, baseOf(records), len(records), to))
}
