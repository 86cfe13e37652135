//go:build amd64 || arm64

package table

import "unsafe"

// Go has no way to ask for a prefetch, and a plain load would stall once the reorder buffer filled.

//go:noescape
func prefetch32(base unsafe.Pointer, size uintptr, ids []uint32)

//go:noescape
func prefetch64(base unsafe.Pointer, size uintptr, mask uint64, hashes []uint64)

//go:noescape
func prefetchTargets(pointers unsafe.Pointer, stride uintptr, n int)
