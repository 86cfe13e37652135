package table

import "unsafe"

// cached is the size up to which an array is taken to be in the cache already.
const cached = 256 << 10

// Prefetch starts loading the items with the given numbers into the cache. Numbers may be out of range.
func Prefetch[T any](items []T, ids []uint32) {
	var zero T
	if size := unsafe.Sizeof(zero); uintptr(len(items))*size > cached {
		prefetch32(unsafe.Pointer(unsafe.SliceData(items)), size, ids)
	}
}

// prefetchHashed does the same for the home slots of a table whose length is a power of two.
func prefetchHashed[T any](slots []T, hashes []uint64) {
	var zero T
	if size := unsafe.Sizeof(zero); uintptr(len(slots))*size > cached {
		prefetch64(unsafe.Pointer(unsafe.SliceData(slots)), size, uint64(len(slots)-1), hashes)
	}
}

// Make is make([]T, n) for an array that may be large, and is used in random order.
func Make[T any](n int) []T {
	s := make([]T, n)
	preferHugePages(unsafe.Pointer(unsafe.SliceData(s)), uintptr(n)*unsafe.Sizeof(s[0]))
	return s
}

// SizeOf is the size of a T itself, without what it points to.
func SizeOf[T any]() int64 {
	var zero T
	return int64(unsafe.Sizeof(zero))
}
