package codec

import (
	"sync"
	"unsafe"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Codec handles batches of one record type. It is safe for concurrent use. Types of the same
// structure have the same encoding and the same digest.
type Codec struct {
	Type      *record.Type
	plan      *plan
	flat      bool       // pointer-free and not empty
	oneString *oneString // nil for other shapes
}

var codecs sync.Map // reflect.Type to *Codec

// Of returns the codec of a type, or a [*TypeError].
func Of(t *record.Type) (*Codec, error) { return cached(&codecs, t, compile) }

// cached compiles something for a type once, and keeps it in known.
func cached[C any](known *sync.Map, t *record.Type, compile func(*record.Type) (*C, *TypeError)) (*C, error) {
	if c, ok := known.Load(t.Reflect()); ok {
		return c.(*C), nil
	}
	c, err := compile(t)
	if err != nil {
		return nil, err
	}
	known.Store(t.Reflect(), c)
	return c, nil
}

func compile(t *record.Type) (*Codec, *TypeError) {
	p, err := planFor(t.Reflect())
	if err != nil {
		return nil, err
	}
	return &Codec{Type: t, plan: p, flat: p.flat && p.size > 0, oneString: oneStringOf(p)}, nil
}

func (c *Codec) at(records record.Batch, i int) unsafe.Pointer {
	return unsafe.Add(records.Base(), uintptr(i)*c.plan.size)
}

// Aliases reports whether decoded records may point into the bytes that they came from.
func (c *Codec) Aliases() bool { return c.plan.strings }

// Flat reports whether the type is free of pointers.
func (c *Codec) Flat() bool { return c.plan.flat }

// Mutable reports whether the type holds pointers, slices, maps or interfaces.
func (c *Codec) Mutable() bool { return c.plan.mutable }

// Append appends the records' encodings, with no header or count. Each takes at least one byte.
// It fails, with a [*TypeError] and dst at its old length, only for what an interface holds.
func (c *Codec) Append(dst []byte, records record.Batch) ([]byte, error) {
	if c.oneString != nil {
		bufs := [1][]byte{dst}
		c.oneString.scatter(bufs[:], records.Base(), records.Len(), nil)
		return bufs[0], nil
	}
	var e encoder
	b := e.records(dst, c.plan, records.Base(), records.Len())
	if e.err == nil {
		return b, nil
	}
	return dst, e.err
}

// Scatter appends records[i] to bufs[to[i]]. If it fails, the buffers hold only whole records.
func (c *Codec) Scatter(bufs [][]byte, records record.Batch, to []uint32) error {
	to = to[:records.Len()]
	switch {
	case records.Len() == 0:
	case c.flat:
		scatterFlat(bufs, records.Base(), int(c.plan.size), to)
	case c.oneString != nil:
		c.oneString.scatter(bufs, records.Base(), records.Len(), to)
	default:
		var e encoder
		for i, partition := range to {
			if !c.plan.open && c.plan.least > 0 {
				bufs[partition] = e.values(bufs[partition], c.plan, c.at(records, i), 1)
				continue
			}
			b := e.records(bufs[partition], c.plan, c.at(records, i), 1)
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
func (c *Codec) Decode(dst record.Batch, src []byte) (n int, rest []byte, err error) {
	switch {
	case c.flat:
		size := int(c.plan.size)
		n = min(dst.Len(), len(src)/size)
		rest = src[copy(bytesAt(dst.Base(), uintptr(n*size)), src):]
		if n < dst.Len() && len(rest) > 0 {
			err = errTruncated
		}
		return n, rest, err
	case c.oneString != nil:
		return c.oneString.decode(src, dst.Base(), dst.Len())
	}
	var d decoder
	return d.records(src, c.plan, dst.Base(), dst.Len())
}

// Size estimates the bytes that the records refer to, not counting the slice itself.
func (c *Codec) Size(records record.Batch) int64 {
	var z sizer
	if o := c.oneString; o != nil {
		for i := range records.Len() {
			z.total += uintptr(len(*(*string)(unsafe.Add(c.at(records, i), o.text))))
		}
	} else {
		z.records(c.plan, records.Base(), records.Len())
	}
	return int64(z.total)
}

// Prefix gives the first of some records: at least one, and otherwise no more than take so many bytes.
func (c *Codec) Prefix(records record.Batch, bytes int64) record.Batch {
	each := max(int64(c.plan.size), 1)
	if c.plan.flat {
		return records.Cut(0, int(min(max(bytes/each, 1), int64(records.Len()))))
	}
	n := 0
	for step := 16; step > 0 && n < records.Len(); {
		next := records.Cut(n, min(n+step, records.Len()))
		if size := int64(next.Len())*each + c.Size(next); size <= bytes {
			n, bytes = n+next.Len(), bytes-size
		} else {
			step /= 16
		}
	}
	return records.Cut(0, min(max(n, 1), records.Len()))
}

// Clone replaces all that the records refer to by deep copies. Strings go into the arena; with
// a nil arena they stay shared. An interface's value that could not be encoded stays shared too.
func (c *Codec) Clone(records record.Batch, a *Arena) { c.clone(records, a, false) }

// Detach moves the records' strings into the arena, so that they pin no buffer. It writes
// through the records' pointers and slices, so the caller must own all that they refer to.
func (c *Codec) Detach(records record.Batch, a *Arena) { c.clone(records, a, true) }

func (c *Codec) clone(records record.Batch, a *Arena, owned bool) {
	if o := c.oneString; o != nil && a != nil {
		for i := range records.Len() {
			s := (*string)(unsafe.Add(c.at(records, i), o.text))
			*s = a.String(*s)
		}
		return
	}
	if w := (cloner{arena: a, owned: owned}); w.touches(c.plan) {
		w.records(c.plan, records.Base(), records.Len())
	}
}

// Digest sums a hash of each record together with to[i], its partition; to may be nil.
// It is the same in every process, for any order of records or of a map's entries, and for
// records that have been cloned, or encoded and decoded.
func (c *Codec) Digest(records record.Batch, to []uint32) ident.Digest {
	if to != nil {
		to = to[:records.Len()]
	}
	switch {
	case c.flat:
		return ident.Digest(digestFlat(c.plan, records.Base(), records.Len(), to))
	case isShallow(c.plan):
		return ident.Digest(digestShallow(c.plan, records.Base(), records.Len(), to))
	}
	var g digester
	return ident.Digest(g.records(c.plan, records.Base(), records.Len(), to))
}
