package table

import (
	"syscall"
	"unsafe"
)

// preferHugePages asks for huge pages under a large array. Random access to it then seldom misses
// the TLB, and filling it takes a page fault for each 2 MiB and not for each 4 KiB.
func preferHugePages(base unsafe.Pointer, size uintptr) {
	const page = 2 << 20
	if skip := -uintptr(base) % page; size >= skip+page {
		// It is only advice, and a kernel without huge pages refuses it.
		_ = syscall.Madvise(unsafe.Slice((*byte)(unsafe.Add(base, skip)), (size-skip)/page*page), syscall.MADV_HUGEPAGE)
	}
}
