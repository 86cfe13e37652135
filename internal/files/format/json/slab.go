package json

import (
	"reflect"
	"unsafe"
)

// slabLength is how many small values are allocated at a time. A value that is kept holds on to
// its neighbours, as a string does to its read buffer, so it is modest.
const slabLength = 32

// A slab is zero values of one type that have yet to be given out.
type slab struct {
	base       unsafe.Pointer
	used, room int
}

// next returns the address of the first unused value, and makes sure that there is one.
func (s *slab) next(elem *node) unsafe.Pointer {
	if s.used == s.room {
		*s = slab{base: reflect.New(elem.slabType).UnsafePointer(), room: slabLength}
	}
	return unsafe.Add(s.base, uintptr(s.used)*elem.size)
}

// boxes put strings and numbers in interfaces, without the allocation that a conversion makes for each.
type boxes struct {
	strings []string
	floats  []float64
}

// box returns the value in an interface, whose data word it points into spare. Nothing writes there again.
func box[T string | float64](spare *[]T, value T) any {
	if len(*spare) == 0 {
		*spare = make([]T, slabLength)
	}
	held := &(*spare)[0]
	*spare = (*spare)[1:]
	*held = value
	var zero T
	var boxed any = zero
	(*[2]unsafe.Pointer)(unsafe.Pointer(&boxed))[1] = unsafe.Pointer(held)
	return boxed
}
