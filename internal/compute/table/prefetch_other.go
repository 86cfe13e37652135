//go:build !amd64 && !arm64

package table

import "unsafe"

func prefetch32(unsafe.Pointer, uintptr, []uint32) {}

func prefetch64(unsafe.Pointer, uintptr, uint64, []uint64) {}

func prefetchTargets(unsafe.Pointer, uintptr, int) {}
