// Package hashing gives hashes that are the same in every process and on every architecture.
//
// They place keys in partitions, index hash tables and build digests. They are not seeded,
// so they are no defence against keys chosen to collide.
package hashing

import (
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"
)

const (
	k0 = 0x9e3779b97f4a7c15
	k1 = 0xd6e8feb86659fd93
	k2 = 0xa0761d6478bd642f
)

func fold(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// Word hashes an integer. No two integers have the same hash.
func Word(x uint64) uint64 {
	x = (x ^ x>>32 ^ k0) * k1
	x = (x ^ x>>32) * k1
	return x ^ x>>32
}

// Mix hashes two words, in order.
func Mix(a, b uint64) uint64 {
	// Word(a) keeps a in the result even for the one b that zeroes the product.
	a = Word(a)
	return fold(a^k2, b^k0) ^ a
}

// String hashes a string.
func String(s string) uint64 {
	if len(s) > MaxShort {
		return xxh3.HashString(s)
	}
	return Pack(s).Hash()
}

// MaxShort is the longest string that a Short holds.
const MaxShort = 15

// Short is a short string in two words: its bytes in little-endian order, then zeros, and
// its length in the last byte. Tables compare these and never follow a pointer.
type Short struct{ Lo, Hi uint64 }

// Hash equals String of the string that was packed.
func (s Short) Hash() uint64 { return fold(fold(s.Lo^k0, s.Hi^k2)^s.Lo, k1) }

// Pack packs a string of at most MaxShort bytes.
func Pack(s string) Short {
	n := uint(len(s))
	b := unsafe.Slice(unsafe.StringData(s), n)
	var lo, hi uint64
	switch {
	case n >= 8:
		lo = load64(b)
		hi = load64(b[n-8:]) >> (8 * (16 - n))
	case n >= 4:
		lo = load32(b) | load32(b[n-4:])<<(8*(n-4)&63)
	case n > 0:
		lo = uint64(b[0]) | uint64(b[n/2])<<(8*(n/2)&63) | uint64(b[n-1])<<(8*(n-1)&63)
	}
	return Short{lo, hi | uint64(n)<<56}
}

func load32(b []byte) uint64 {
	_ = b[3]
	return uint64(uint32(b[0]) | uint32(b[1])<<8 | uint32(b[2])<<16 | uint32(b[3])<<24)
}

func load64(b []byte) uint64 {
	_ = b[7]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

// Partition maps a hash to one of n partitions. It uses the high bits, which leaves the
// low ones to the tables that index the keys of one partition.
func Partition(hash uint64, n int) uint32 { return uint32(hash >> 32 * uint64(n) >> 32) }
