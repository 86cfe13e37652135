package record

import (
	"fmt"
	"unsafe"
)

// Batch is a slice of records without its element type.
type Batch struct {
	base unsafe.Pointer
	n    int
	size uintptr
}

// Sink takes batches, which are valid only during the call and must not be changed.
type Sink = func(Batch) error

// Of makes a batch that shares the memory of s.
func Of[T any](s []T) Batch {
	return Batch{unsafe.Pointer(unsafe.SliceData(s)), len(s), unsafe.Sizeof(s[0])}
}

// Slice is the inverse of [Of], and gives nil for the zero Batch. It checks only the size of T.
// Inlined, it would be compiled again for each action of each of a user's record types.
//
//go:noinline
func Slice[T any](b Batch) []T {
	var p *T
	return *(*[]T)(unsafe.Pointer(new(b.header(unsafe.Sizeof(*p)))))
}

// sliceHeader is the layout of every slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

func (b Batch) header(size uintptr) sliceHeader {
	if b.size != size && b.n > 0 {
		panic("record: a batch was taken for one of another type")
	}
	return sliceHeader{b.base, b.n, b.n}
}

// Len is the number of records.
func (b Batch) Len() int { return b.n }

// Base is the address of the first record.
func (b Batch) Base() unsafe.Pointer { return b.base }

// Addr is the address of a record, for a caller that has checked the index.
func (b Batch) Addr(i int) unsafe.Pointer { return unsafe.Add(b.base, uintptr(i)*b.size) }

// Cut is like b[from:to].
func (b Batch) Cut(from, to int) Batch {
	if uint(from) > uint(to) || uint(to) > uint(b.n) {
		panic(boundsError{from, to, b.n})
	}
	if from < to { // a pointer just past the end would belong to another object
		b.base = unsafe.Add(b.base, uintptr(from)*b.size)
	}
	b.n = to - from
	return b
}

// From is like b[i:].
func (b Batch) From(i int) Batch { return b.Cut(i, b.n) }

// At is like &b[i].
func (b Batch) At(i int) Ref {
	if uint(i) >= uint(b.n) {
		panic(boundsError{i, i + 1, b.n})
	}
	return Ref{b.Addr(i)}
}

type boundsError struct{ from, to, n int }

func (e boundsError) Error() string {
	return fmt.Sprintf("record: [%d:%d] of a batch of %d", e.from, e.to, e.n)
}

// Ref points to one record, and so to its first field too.
type Ref struct{ p unsafe.Pointer }

// Addr is the record's address.
func (r Ref) Addr() unsafe.Pointer { return r.p }

// Ptr gives a Ref its type back.
func Ptr[T any](r Ref) *T { return (*T)(r.p) }

// Buffer is a batch that grows. The zero value is ready once it has a Type.
type Buffer struct {
	Type *Type
	all  Batch
	n    int
}

// Len is the number of records.
func (b *Buffer) Len() int { return b.n }

// Records are those that it holds.
func (b *Buffer) Records() Batch { return b.all.Cut(0, b.n) }

// Extend adds n records with arbitrary contents, and returns them.
func (b *Buffer) Extend(n int) Batch {
	if b.n+n > b.all.n {
		all := b.Type.Make(max(b.n+n, 2*b.all.n))
		b.Type.Copy(all, b.Records())
		b.all = all
	}
	b.n += n
	return b.all.Cut(b.n-n, b.n)
}

// Append adds copies of records, and returns the copies.
func (b *Buffer) Append(records Batch) Batch {
	added := b.Extend(records.n)
	b.Type.Copy(added, records)
	return added
}

// Truncate keeps the first n records, and the memory.
func (b *Buffer) Truncate(n int) { b.n = b.Records().Cut(0, n).n }

// Reuse empties the buffer and then extends it.
func (b *Buffer) Reuse(n int) Batch {
	b.n = 0
	return b.Extend(n)
}

// Load empties the buffer and fills it with copies of a column's values, which then lie side by side.
func (b *Buffer) Load(values Column) Batch {
	records := b.Reuse(values.n)
	b.Type.Column(records).Copy(values)
	return records
}
