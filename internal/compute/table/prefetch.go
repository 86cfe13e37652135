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

// PrefetchTargets starts loading the start of whatever some values point to, such as the bytes of their strings.
func PrefetchTargets(values record.Column) {
	for pointers := range values.Pointers() {
		prefetchTargets(pointers.Addr(0), pointers.Stride(), pointers.Len())
	}
}

func prefetchNumbered[T any](items []T, ids []uint32) {
	if size := unsafe.Sizeof(items[0]); uintptr(len(items))*size > cached {
		prefetch32(unsafe.Pointer(unsafe.SliceData(items)), size, ids)
	}
}

// prefetchHashed starts loading the home slots of hashes.
func prefetchHashed(s slots, hashes []uint64) {
	if size := unsafe.Sizeof(s[0]); uintptr(len(s))*size > cached {
		prefetch64(unsafe.Pointer(unsafe.SliceData(s)), size, uint64(s.mask()), hashes)
	}
}

// Make is t.Make(n) for an array that may be large, and is used in random order.
func Make(t *record.Type, n int) record.Batch {
	items := t.Make(n)
	preferHugePages(items.Base(), uintptr(int64(n)*t.Size()))
	return items
}

func makeSlice[T any](n int) []T { return record.Slice[T](Make(record.TypeOf[T](), n)) }
