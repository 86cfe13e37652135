package hashing

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestPackLaysOutTheBytesAndTheLength(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		around := rapid.SliceOfN(rapid.Byte(), 40, 40).Draw(t, "bytes")
		s := string(around)[9:][:rapid.IntRange(0, MaxShort).Draw(t, "length")]
		var want [16]byte
		want[15] = byte(copy(want[:], s))
		if got := Pack(s); got != (Short{binary.LittleEndian.Uint64(want[:]), binary.LittleEndian.Uint64(want[8:])}) {
			t.Fatalf("Pack(%q) = %x", s, got)
		}
	})
}

// Partitions take a hash's high bits and tables its low ones, so both must be even for regular keys.
func TestRegularKeysSpreadEvenly(t *testing.T) {
	const keys, buckets = 64_000, 64
	for name, hash := range map[string]func(i uint64) uint64{
		"consecutive":  Word,
		"high bits":    func(i uint64) uint64 { return Word(i << 44) },
		"short string": func(i uint64) uint64 { return String(fmt.Sprint(i)) },
		"second word":  func(i uint64) uint64 { return String(fmt.Sprint("customer", i)) },
		"long string":  func(i uint64) uint64 { return String(fmt.Sprint("https://example.com/", i)) },
	} {
		high, low := make([]int, buckets), make([]int, buckets)
		for i := range uint64(keys) {
			high[Partition(hash(i), buckets)]++
			low[hash(i)%buckets]++
		}
		if all := slices.Concat(high, low); slices.Min(all) < 850 || slices.Max(all) > 1150 {
			t.Errorf("%s: buckets hold from %d to %d keys, want about 1000", name, slices.Min(all), slices.Max(all))
		}
	}
}
