package closure

import (
	"reflect"
	"sync"
	"unsafe"
)

const wordSize = unsafe.Sizeof(uintptr(0))

// words is an interface value: a type or an itab, and the data.
// It is also the start of an itab: the interface type and the dynamic type.
type words [2]unsafe.Pointer

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// newArray is the runtime's allocator, which it keeps linkable. Package reflect
// would have to make an array type for every length.
//
//go:linkname newArray reflect.unsafe_NewArray
func newArray(typ unsafe.Pointer, n int) unsafe.Pointer

func descriptorOf(t reflect.Type) unsafe.Pointer { return (*words)(unsafe.Pointer(&t))[1] }

func typeOf(descriptor unsafe.Pointer) reflect.Type {
	var v any
	(*words)(unsafe.Pointer(&v))[0] = descriptor
	return reflect.TypeOf(v)
}

func valueAt(t reflect.Type, p unsafe.Pointer) reflect.Value { return reflect.NewAt(t, p).Elem() }

func pointerAt(p unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(p) }

func bytesAt(p unsafe.Pointer, n uintptr) []byte { return unsafe.Slice((*byte)(p), n) }

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// empty is where every pointer to nothing points.
var empty uint64

var itabs sync.Map // words to unsafe.Pointer

// itab returns the first word of an interface of type inter that holds a t.
func itab(inter, t reflect.Type) unsafe.Pointer {
	key := words{descriptorOf(inter), descriptorOf(t)}
	if tab, ok := itabs.Load(key); ok {
		return tab.(unsafe.Pointer)
	}
	v := reflect.New(inter)
	v.Elem().Set(reflect.Zero(t))
	tab := pointerAt(v.UnsafePointer())
	itabs.Store(key, tab)
	return tab
}

// isDirect reports whether an interface holds a t in its data word and not behind it.
func isDirect(t reflect.Type) bool {
	if t.Size() != wordSize {
		return false
	}
	zero := reflect.Zero(t).Interface()
	return (*words)(unsafe.Pointer(&zero))[1] == nil
}

// markPointers sets the words of a t at offset that the collector treats as pointers.
func markPointers(marks []bool, t reflect.Type, offset uintptr) {
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			markPointers(marks, f.Type, offset+f.Offset)
		}
	case reflect.Array:
		if planOf(t).plain {
			return
		}
		for i := range uintptr(t.Len()) {
			markPointers(marks, t.Elem(), offset+i*t.Elem().Size())
		}
	case reflect.Interface:
		marks[offset/wordSize+1] = true
	case reflect.Pointer, reflect.UnsafePointer, reflect.String, reflect.Slice, reflect.Map, reflect.Func, reflect.Chan:
		marks[offset/wordSize] = true
	}
}
