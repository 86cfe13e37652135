package codec

import (
	"encoding/binary"
	"maps"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Rules for the unsafe code of this package:
//   - Memory that may hold pointers is written only through typed pointers or reflect, so that
//     the collector's write barrier runs. Bytes are copied only into pointer-free runs.
//   - An element's address is computed from its index. Stepping a pointer would leave it one
//     past the end of its object, where the collector would take it for the next object's.

// sliceHeader is the layout of every slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// faceHeader is the layout of every interface: a type or method table, and the value or its box.
type faceHeader struct{ tab, data unsafe.Pointer }

// nothing is the address of every empty slice and zero-size value that this package makes.
var nothing = unsafe.Pointer(new(uint64))

func baseOf[T any](records []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(records)) }

func element(base unsafe.Pointer, i int, size uintptr) unsafe.Pointer {
	return unsafe.Add(base, uintptr(i)*size)
}

func bytesAt(p unsafe.Pointer, n uintptr) []byte { return unsafe.Slice((*byte)(p), n) }

// view returns b as a string. An empty one points nowhere, so that it pins no buffer.
func view(b []byte) string {
	if len(b) == 0 {
		return ""
	}
	return unsafe.String(&b[0], len(b))
}

func load64(p unsafe.Pointer) uint64 { return binary.LittleEndian.Uint64((*[8]byte)(p)[:]) }
func load32(p unsafe.Pointer) uint32 { return binary.LittleEndian.Uint32((*[4]byte)(p)[:]) }

func store64(p unsafe.Pointer, x uint64) { binary.LittleEndian.PutUint64((*[8]byte)(p)[:], x) }

// loadShort reads n <= 8 bytes as a little-endian number.
func loadShort(p unsafe.Pointer, n uintptr) uint64 {
	switch {
	case n == 8:
		return load64(p)
	case n >= 4:
		return uint64(load32(p)) | uint64(load32(unsafe.Add(p, n-4)))<<(8*(n-4)&63)
	case n > 0:
		b := bytesAt(p, n)
		return uint64(b[0]) | uint64(b[n/2])<<(8*(n/2)&63) | uint64(b[n-1])<<(8*(n-1)&63)
	}
	return 0
}

// move copies n > 0 pointer-free bytes.
func move(dst, src unsafe.Pointer, n uintptr) {
	switch {
	case isShort(n):
		moveShort(dst, src, n)
	case n < 4:
		moveTiny(dst, src, n)
	default:
		copy(bytesAt(dst, n), bytesAt(src, n))
	}
}

// isShort reports whether n is from 4 to 16.
func isShort(n uintptr) bool { return n-4 <= 12 }

// moveShort covers any short length with four overlapping moves. The lengths of words are too
// random to predict, so this beats both memmove and a branch for each size.
func moveShort(dst, src unsafe.Pointer, n uintptr) {
	second, last := n>>3<<2, n-4
	*(*[4]byte)(dst) = *(*[4]byte)(src)
	*(*[4]byte)(unsafe.Add(dst, second)) = *(*[4]byte)(unsafe.Add(src, second))
	*(*[4]byte)(unsafe.Add(dst, last-second)) = *(*[4]byte)(unsafe.Add(src, last-second))
	*(*[4]byte)(unsafe.Add(dst, last)) = *(*[4]byte)(unsafe.Add(src, last))
}

// moveTiny copies 1 to 3 bytes.
func moveTiny(dst, src unsafe.Pointer, n uintptr) {
	*(*byte)(dst) = *(*byte)(src)
	*(*byte)(unsafe.Add(dst, n/2)) = *(*byte)(unsafe.Add(src, n/2))
	*(*byte)(unsafe.Add(dst, n-1)) = *(*byte)(unsafe.Add(src, n-1))
}

func appendString(b []byte, s string) []byte {
	if end := len(b) + 1; isShort(uintptr(len(s))) && end+len(s) <= cap(b) {
		b = b[:end+len(s)]
		b[end-1] = byte(len(s))
		moveShort(unsafe.Pointer(&b[end]), unsafe.Pointer(unsafe.StringData(s)), uintptr(len(s)))
		return b
	}
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// cutString is the inverse of appendString. The string aliases b.
func cutString(b []byte) (s string, rest []byte, err error) {
	n, width := binary.Uvarint(b)
	if width <= 0 || n > uint64(len(b)-width) {
		return "", nil, errTruncated
	}
	end := width + int(n)
	return view(b[width:end]), b[end:], nil
}

// table is a map for many readers and rare writers. The zero value is ready.
type table[K comparable, V any] struct {
	current atomic.Pointer[map[K]V]
	writing sync.Mutex
}

// maxTable bounds a table whose keys come from data. It starts afresh when it is full.
const maxTable = 1024

func (t *table[K, V]) get(key K) (v V, ok bool) {
	if m := t.current.Load(); m != nil {
		v, ok = (*m)[key]
	}
	return v, ok
}

// add returns the value that the table now holds for key, which is an earlier one if there was one.
func (t *table[K, V]) add(key K, v V) V {
	t.writing.Lock()
	defer t.writing.Unlock()
	if earlier, ok := t.get(key); ok {
		return earlier
	}
	next := map[K]V{key: v}
	if m := t.current.Load(); m != nil && len(*m) < maxTable {
		maps.Copy(next, *m)
	}
	t.current.Store(&next)
	return v
}
