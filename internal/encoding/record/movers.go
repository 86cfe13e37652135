package record

import "unsafe"

// A mover copies one part of many values. Its methods are those of [Column] and [Type.Gather].
type mover interface {
	copy(p part, dst, src Column)
	pick(p part, dst, src Column, from []uint32)
	place(p part, dst, src Column, to []uint32)
	gather(p part, dst Column, src []Ref)
}

type (
	withWord struct {
		Pointer unsafe.Pointer
		Len     uintptr
	}
	withWords struct {
		Pointer  unsafe.Pointer
		Len, Cap uintptr
	}
	afterWords struct {
		A, B    uintptr
		Pointer unsafe.Pointer
	}
)

var movers = [...]mover{
	bytes1: assigning[[1]byte]{}, bytes2: assigning[[2]byte]{}, bytes4: assigning[[4]byte]{}, bytes8: assigning[[8]byte]{},
	bytes16: assigning[[16]byte]{}, bytes24: assigning[[3][8]byte]{}, bytes32: assigning[[32]byte]{},
	pointer: assigning[unsafe.Pointer]{}, pointerAndWord: assigning[withWord]{}, pointerAndWords: assigning[withWords]{},
	wordsAndPointer: assigning[afterWords]{}, manyBytes: calling{}, whole: calling{},
}

// assigning moves parts that have the layout of a T.
type assigning[T any] struct{}

func (c Column) part(p part) Column {
	if c.n > 0 {
		c.base = unsafe.Add(c.base, p.offset)
	}
	return c
}

func (assigning[T]) copy(p part, dst, src Column) {
	dst, src = dst.part(p), src.part(p)
	for i := range dst.n {
		*(*T)(dst.Addr(i)) = *(*T)(src.Addr(i))
	}
}

func (assigning[T]) pick(p part, dst, src Column, from []uint32) {
	dst, src = dst.part(p), src.part(p)
	var zero T
	for i, at := range from {
		if uint(at) < uint(src.n) {
			*(*T)(dst.Addr(i)) = *(*T)(src.Addr(int(at)))
		} else {
			checkNone(at, src.n)
			*(*T)(dst.Addr(i)) = zero
		}
	}
}

func (assigning[T]) place(p part, dst, src Column, to []uint32) {
	dst, src = dst.part(p), src.part(p)
	for i, at := range to {
		*(*T)(dst.At(int(at)).p) = *(*T)(src.Addr(i))
	}
}

func (assigning[T]) gather(p part, dst Column, src []Ref) {
	dst = dst.part(p)
	for i, r := range src {
		*(*T)(dst.Addr(i)) = *(*T)(unsafe.Add(r.p, p.offset))
	}
}

func checkNone(index uint32, n int) {
	if index != None {
		panic(boundsError{int(index), int(index) + 1, n})
	}
}

// calling moves large parts, by a call for each.
type calling struct{}

func (calling) move(p part, t *Type, dst, src Ref) {
	if p.shape == whole {
		t.Copy(t.One(dst), t.One(src))
	} else {
		copy(p.bytes(dst), p.bytes(src))
	}
}

func (p part) bytes(r Ref) []byte { return unsafe.Slice((*byte)(unsafe.Add(r.p, p.offset)), p.size) }

func (m calling) copy(p part, dst, src Column) {
	for i := range dst.n {
		m.move(p, dst.kind, dst.At(i), src.At(i))
	}
}

func (m calling) pick(p part, dst, src Column, from []uint32) {
	for i, at := range from {
		switch {
		case at != None:
			m.move(p, dst.kind, dst.At(i), src.At(int(at)))
		case p.shape == whole:
			dst.kind.Value(dst.At(i)).SetZero()
		default:
			clear(p.bytes(dst.At(i)))
		}
	}
}

func (m calling) place(p part, dst, src Column, to []uint32) {
	for i, at := range to {
		m.move(p, dst.kind, dst.At(int(at)), src.At(i))
	}
}

func (m calling) gather(p part, dst Column, src []Ref) {
	for i, r := range src {
		m.move(p, dst.kind, dst.At(i), r)
	}
}
