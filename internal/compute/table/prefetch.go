package table

import (
	"unsafe"

	"github.com/iskra-go/iskra/internal/encoding/record"
)

// cached is the size up to which an array is taken to be in the cache already.
const cached = 256 << 10

// Prefetch starts loading the items with the given numbers into the cache. Numbers may be out of range.
func Prefetch(t *record.Type, items record.Batch, ids []uint32) {
	if int64(items.Len())*t.Size() > cached {
		prefetch32(items.Base(), uintptr(t.Size()), ids)
	}
}

// prefetchHashed does the same for the home slots of a table whose length is a power of two.
func prefetchHashed[T any](slots []T, hashes []uint64) {
	var zero T
	if size := unsafe.Sizeof(zero); uintptr(len(slots))*size > cached {
		prefetch64(unsafe.Pointer(unsafe.SliceData(slots)), size, uint64(len(slots)-1), hashes)
	}
}

// Make is t.Make(n) for an array that may be large, and is used in random order.
func Make(t *record.Type, n int) record.Batch {
	items := t.Make(n)
	preferHugePages(items.Base(), uintptr(int64(n)*t.Size()))
	return items
}

func makeSlice[T any](n int) []T { return record.Slice[T](Make(record.TypeOf[T](), n)) }
