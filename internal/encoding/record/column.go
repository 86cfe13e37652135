package record

import (
	"fmt"
	"iter"
	"math"
	"reflect"
	"unsafe"
)

// Column is one field of each record of a batch. Like a slice, it shares the records' memory.
type Column struct {
	base   unsafe.Pointer
	n      int
	stride uintptr
	kind   *Type
}

// None is the index for which [Column.Pick] gives the zero value.
const None = math.MaxUint32

// Len is the number of values.
func (c Column) Len() int { return c.n }

// Type is that of the values.
func (c Column) Type() *Type { return c.kind }

// Addr is the address of a value, for a caller that has checked the index.
func (c Column) Addr(i int) unsafe.Pointer { return unsafe.Add(c.base, uintptr(i)*c.stride) }

// Stride is the distance from one value to the next.
func (c Column) Stride() uintptr { return c.stride }

// Pointers gives a column, which has no type, for each pointer in a value. It gives none if a value has very many.
func (c Column) Pointers() iter.Seq[Column] {
	return func(yield func(Column) bool) {
		for _, p := range c.kind.parts {
			switch p.shape {
			case pointer, pointerAndWord, pointerAndWords:
				if !yield(Column{base: c.part(p).base, n: c.n, stride: c.stride}) {
					return
				}
			}
		}
	}
}

// At points to a value.
func (c Column) At(i int) Ref { return Batch{c.base, c.n, c.stride}.At(i) }

// Cut is like c[from:to].
func (c Column) Cut(from, to int) Column {
	b := Batch{c.base, c.n, c.stride}.Cut(from, to)
	return Column{b.base, b.n, c.stride, c.kind}
}

// Copy sets c[i] to src[i] for all of c. The columns may not overlap.
func (c Column) Copy(src Column) {
	c.check(src, c.n <= src.n)
	if size := c.kind.size; c.stride == size && src.stride == size {
		c.kind.Copy(Batch{c.base, c.n, size}, Batch{src.base, src.n, size})
		return
	}
	for _, p := range c.kind.parts {
		movers[p.shape].copy(p, c, src)
	}
}

// Pick sets c[i] to src[from[i]] for all of c, or to zero where that index is [None].
func (c Column) Pick(src Column, from []uint32) {
	c.check(src, c.n == len(from))
	for _, p := range c.kind.parts {
		movers[p.shape].pick(p, c, src, from)
	}
}

// Place sets c[to[i]] to src[i] for all of src.
func (c Column) Place(src Column, to []uint32) {
	c.check(src, src.n == len(to))
	for _, p := range c.kind.parts {
		movers[p.shape].place(p, c, src, to)
	}
}

// Reflect gives values that lie side by side as a slice.
func (c Column) Reflect() reflect.Value {
	if c.n > 1 && c.stride != c.kind.size {
		panic("record: the values of a column were taken to lie side by side")
	}
	return reflect.SliceAt(c.kind.goType, c.base, c.n)
}

// Slice gives a value of a column of slices of item.
func (c Column) Slice(i int, item *Type) Batch {
	h := Ptr[sliceHeader](c.At(i))
	return Batch{h.data, h.len, item.size}
}

// Array gives a value of a column of arrays of item.
func (c Column) Array(i int, item *Type) Batch {
	return Batch{c.At(i).p, c.kind.goType.Len(), item.size}
}

// SetSlice sets a value of a column of slices to one that shares the memory of items.
func (c Column) SetSlice(i int, items Batch) {
	*Ptr[sliceHeader](c.At(i)) = sliceHeader{items.base, items.n, items.n}
}

func (c Column) check(src Column, lengthsAgree bool) {
	if c.kind != src.kind && c.kind.goType != src.kind.goType || !lengthsAgree {
		panic(fmt.Sprintf("record: %d of %v cannot be set from %d of %v", c.n, c.kind.goType, src.n, src.kind.goType))
	}
}
