package codec

import (
	"reflect"
	"strings"
	"unsafe"
)

// Arena holds copies of strings, packed into shared chunks. The zero value is ready. A chunk
// lives as long as any string in it. An Arena is not safe for concurrent use.
type Arena struct {
	free  []byte
	chunk int // the size of the latest
	size  int64
}

const (
	firstChunk = 64
	lastChunk  = 64 << 10
)

// String returns a copy of s.
func (a *Arena) String(s string) string {
	if len(s) == 0 {
		return ""
	}
	if len(s) > len(a.free) {
		if len(s) > lastChunk/8 {
			a.size += int64(len(s))
			return strings.Clone(s)
		}
		a.chunk = min(max(2*a.chunk, firstChunk, len(s)), lastChunk)
		a.free = make([]byte, a.chunk)
		a.size += int64(a.chunk)
	}
	home := unsafe.SliceData(a.free)
	move(unsafe.Pointer(home), unsafe.Pointer(unsafe.StringData(s)), uintptr(len(s)))
	a.free = a.free[len(s):]
	return unsafe.String(home, len(s))
}

// Size returns the bytes that the arena has allocated.
func (a *Arena) Size() int64 { return a.size }

// slabs carves small slices and pointees from larger allocations, for the length of one call.
type slabs struct {
	expect int // how many records are still to come, the present one included
	flat   slab
	typed  []slab
}

type slab struct {
	plan       *plan // nil for the pointer-free slab, which counts in words
	base       unsafe.Pointer
	used, size int
}

// maxSlab bounds what one surviving record can pin.
const maxSlab = 16 << 10

// alloc returns n zero values.
func (s *slabs) alloc(p *plan, n int) unsafe.Pointer {
	if n == 0 || p.size == 0 {
		return nothing
	}
	from, unit := &s.flat, uintptr(8)
	if p.flat {
		n = int((uintptr(n)*p.size + 7) / 8)
	} else {
		from, unit = s.slabOf(p), p.size
	}
	if n > from.size-from.used {
		if uintptr(n)*unit > maxSlab/8 {
			return allocate(p, n)
		}
		size := min(max(n*s.expect, 2*from.size, n), int(maxSlab/unit))
		from.base, from.used, from.size = allocate(p, size), 0, size
	}
	from.used += n
	return element(from.base, from.used-n, unit)
}

func allocate(p *plan, n int) unsafe.Pointer {
	switch {
	case p.flat:
		return baseOf(make([]uint64, n))
	case n == 1:
		return reflect.New(p.typ).UnsafePointer()
	}
	return reflect.MakeSlice(p.slab, n, n).UnsafePointer()
}

func (s *slabs) slabOf(p *plan) *slab {
	for i := range s.typed {
		if s.typed[i].plan == p {
			return &s.typed[i]
		}
	}
	s.typed = append(s.typed, slab{plan: p})
	return &s.typed[len(s.typed)-1]
}
