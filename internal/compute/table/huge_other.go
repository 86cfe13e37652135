//go:build !linux

package table

import "unsafe"

func preferHugePages(unsafe.Pointer, uintptr) {}
