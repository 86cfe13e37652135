package table

import "math/bits"

// slots finds the numbers of keys by their hashes, with linear probing. The keys themselves lie in an
// array beside it, in the order of their numbers.
//
// A slot has just 32 bits, since most of the cost of a large table is that of its memory: page faults,
// zeroing and cache misses. Its low bits, as many as index the slots, hold a key's number plus one, so that
// 0 is an empty slot. The rest are the key's tag: the same bits of its hash, which spare most looks at other keys.
//
// Invariant: the length is zero or a power of two, and at most half of the slots are in use.
type slots []uint32

const (
	// sparseSlots is the length up to which a table is kept nearly empty. Keys are then seldom
	// away from their home slots, so probes are short and the processor predicts them.
	sparseSlots = 64 << 10
	// reach is how many slots a guess looks at.
	reach = 4
	// rehashed is how many keys move to a new table at once.
	rehashed = 256
)

// capacityFor gives the room for so many keys in a table that has room for some now.
// Small tables grow fast, since moving their keys costs more than their memory does.
func capacityFor(keys, now int) int {
	if keys <= now {
		return now
	}
	if now < 128<<10 {
		keys = max(keys, 4*now, 8)
	}
	return 1 << bits.Len(uint(keys-1))
}

// slotsFor gives the length of a table with a capacity.
func slotsFor(capacity int) int { return max(2*capacity, min(8*capacity, sparseSlots)) }

func makeSlots(capacity int) slots {
	n := slotsFor(capacity)
	s := makeSlice[uint32](n + reach)[:n] // a guess may look past the end
	// A fresh page that is read before it is written faults twice, and the second time interrupts the other processors.
	const page = 4 << 10 / 4
	for i := 0; i < len(s); i += page {
		s[i] = 0
	}
	return s
}

func (s slots) mask() uint32 { return uint32(len(s) - 1) }

// number gives the number in a slot. That is the mask or more if the slot is empty, or has another tag than the hash.
func (s slots) number(at, hash uint32) uint32 { return (s[at] ^ (hash &^ s.mask())) - 1 }

func (s slots) set(at, hash, id uint32) { s[at] = hash&^s.mask() | (id + 1) }

// sparse reports whether nearly all of so many keys are in their home slots.
func (s slots) sparse(keys int) bool { return keys <= len(s)/8 && len(s) <= sparseSlots }

// atHome gives the number in a hash's home slot, whatever its tag, or Missing if that is empty.
func (s slots) atHome(hash uint64) uint32 { return s[uint32(hash)&s.mask()]&s.mask() - 1 }

// guess gives each hash the number of one of the table's keys, of which there must be some. For a key
// that is in the table it is mostly the right one. A guess takes no branch that depends on the data,
// where a probe in a table that is half full is mispredicted for every third key.
func (s slots) guess(ids []uint32, hashes []uint64, keys int) {
	mask, last := s.mask(), uint32(keys-1)
	ids = ids[:len(hashes)]
	for i, hash := range hashes {
		tag, home := uint32(hash)&^mask, int(uint32(hash)&mask)
		near := s[home : home+reach]
		// Taking away the right tag leaves a number, and any other leaves something larger.
		least := min(near[0]^tag, near[1]^tag, near[2]^tag, near[3]^tag)
		ids[i] = min(least-1, last)
	}
}

// place enters keys that are not in the table yet, and numbers them from first on.
func (s slots) place(hashes []uint64, first int) {
	prefetchHashed(s, hashes)
	mask := s.mask()
	for i, hash := range hashes {
		at := uint32(hash) & mask
		for s[at] != 0 {
			at = (at + 1) & mask
		}
		s.set(at, uint32(hash), uint32(first+i))
	}
}

// oneUnlessZero compiles to no branch.
func oneUnlessZero(x uint64) int { return int((x | -x) >> 63) }
