package hashing

import (
	"encoding/binary"
	"unsafe"
)

// [Pack] branches on a string's length, and in natural text those branches are mispredicted more
// often than not. To read 16 bytes whatever the length, and mask off the rest, takes no branch.
// Memory is protected a page at a time, so that cannot fault unless it reaches into the next page.

const (
	width   = MaxShort + 1
	minPage = 4 << 10
)

// shortMasks keep as many bytes as their index.
var shortMasks = func() (masks [width]Short) {
	for n := range masks {
		masks[n] = Short{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// Wide reports whether [PackWide] may be given s.
func Wide(s string) bool {
	return uint(len(s)-1) < MaxShort && uintptr(unsafe.Pointer(unsafe.StringData(s)))%minPage <= minPage-width
}

// PackWide is a faster [Pack] for a string that is [Wide]. The bytes that it reads past the string's
// end may be anyone's, and have no effect on the result, so the checkers are told to look away.
//
//go:nocheckptr
//go:norace
func PackWide(s string) Short {
	b, mask := (*[2][8]byte)(unsafe.Pointer(unsafe.StringData(s))), &shortMasks[len(s)&MaxShort]
	return Short{binary.LittleEndian.Uint64(b[0][:]) & mask.Lo, binary.LittleEndian.Uint64(b[1][:])&mask.Hi | uint64(len(s))<<56}
}
