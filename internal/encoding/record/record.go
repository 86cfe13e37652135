// Package record lets code handle records without knowing their Go type.
//
// The compiler builds every method of RDD[T], and all the generic code that those reach, for each T
// that a program mentions. So code that only moves, encodes or counts records is not generic: it
// takes a [Batch], and only the loops that call the user's functions turn that back into a slice.
//
// A batch is turned back by layout and not by name. That lets the public Pair and the engine's
// own, which are the same struct, meet at no cost. Only the size is checked.
package record

import (
	"fmt"
	"reflect"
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

// Slice is the inverse of [Of].
func Slice[T any](b Batch) []T {
	var s []T
	if b.size != unsafe.Sizeof(s[0]) && b.n > 0 {
		panic("record: a batch was taken for one of another type")
	}
	return unsafe.Slice((*T)(b.base), b.n)
}

// Elem is &Slice[T](b)[i] with no checks, for a caller that has made them.
func Elem[T any](b Batch, i int) *T {
	var p *T
	return (*T)(unsafe.Add(b.base, uintptr(i)*unsafe.Sizeof(*p)))
}

// Len is the number of records.
func (b Batch) Len() int { return b.n }

// Base is the address of the first record.
func (b Batch) Base() unsafe.Pointer { return b.base }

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
	return Ref{unsafe.Add(b.base, uintptr(i)*b.size)}
}

type boundsError struct{ from, to, n int }

func (e boundsError) Error() string {
	return fmt.Sprintf("record: [%d:%d] of a batch of %d", e.from, e.to, e.n)
}

// Ref points to one record.
type Ref struct{ p unsafe.Pointer }

// Ptr gives a Ref its type back.
func Ptr[T any](r Ref) *T { return (*T)(r.p) }

// Type is a record type. It ships.
type Type interface {
	// Make is like make([]T, n).
	Make(n int) Batch
	// Copy is like copy.
	Copy(dst, src Batch) int
	// Gather copies the records that src points to into the start of dst.
	Gather(dst Batch, src []Ref)
	Reflect() reflect.Type
}

// TypeOf gives the Type of T.
func TypeOf[T any]() Type { return new(typeOf[T]) }

type typeOf[T any] struct{}

func (*typeOf[T]) Make(n int) Batch        { return Of(make([]T, n)) }
func (*typeOf[T]) Copy(dst, src Batch) int { return copy(Slice[T](dst), Slice[T](src)) }
func (*typeOf[T]) Reflect() reflect.Type   { return reflect.TypeFor[T]() }

func (*typeOf[T]) Gather(dst Batch, src []Ref) {
	records := Slice[T](dst)[:len(src)]
	for i, r := range src {
		records[i] = *(*T)(r.p)
	}
}

// Size is the size of a record itself, without what it points to.
func Size(t Type) int64 { return int64(t.Reflect().Size()) }

// BatchLen is how many records are handled at once, to stay within the first-level cache.
func BatchLen(t Type) int { return int(min(max(16<<10/max(Size(t), 1), 1), 512)) }

// Buffer is a batch that grows. The zero value is ready once it has a Type.
type Buffer struct {
	Type Type
	all  Batch
	n    int
}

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
