package table

import (
	"encoding/binary"
	"strings"

	"github.com/iskra-go/iskra/internal/base/hashing"
)

// stringIndex indexes strings by linear probing. A short one sits in its slot, so finding it costs
// one cache miss. A long one has its hash there, and its bytes in a page.
type stringIndex struct {
	slots []stringSlot
	// keys holds a short key itself; for a long one, Lo is its page and offset, and Hi its length under longMark.
	keys      []hashing.Short
	pages     []*strings.Builder // never regrown, so their strings stay valid
	pageBytes int64
}

type stringSlot struct {
	key  hashing.Short
	hash uint32
	next uint32 // the key's number plus one, so that 0 is an empty slot
}

const maxPage = 64 << 10

func (x *stringIndex) size() int64 {
	return 24*int64(len(x.slots)) + 16*int64(cap(x.keys)) + x.pageBytes
}

func (x *stringIndex) insert(f *forms, ids []uint32) {
	if n := slotsFor(len(x.keys)+len(ids), len(x.slots)); n > len(x.slots) {
		x.grow(n)
	}
	slots, mask, hashes := x.slots, uint64(len(x.slots)-1), f.hashes[:len(ids)]
	prefetchHashed(slots, hashes)
	for i, key := range f.shorts[:len(ids)] {
		for at := hashes[i]; ; at++ {
			s := &slots[at&mask]
			if s.next == 0 {
				*s = stringSlot{key, uint32(hashes[i]), x.add(key, f.strings[i])}
			} else if s.key != key || key.Hi == longMark && x.long(s.next-1) != f.strings[i] {
				continue
			}
			ids[i] = s.next - 1
			break
		}
	}
}

func (x *stringIndex) find(f *forms, ids []uint32) {
	slots, mask, hashes := x.slots, uint64(len(x.slots)-1), f.hashes[:len(ids)]
	prefetchHashed(slots, hashes)
	for i, key := range f.shorts[:len(ids)] {
		for at := hashes[i]; ; at++ {
			s := &slots[at&mask]
			if s.next == 0 || s.key == key && (key.Hi != longMark || x.long(s.next-1) == f.strings[i]) {
				ids[i] = s.next - 1 // Missing, for an empty slot
				break
			}
		}
	}
}

// add keeps a new key, and returns how many there are.
func (x *stringIndex) add(key hashing.Short, s string) uint32 {
	if key.Hi == longMark {
		last := len(x.pages) - 1
		if last < 0 || x.pages[last].Cap()-x.pages[last].Len() < len(s) {
			page := new(strings.Builder)
			page.Grow(max(len(s), int(min(x.pageBytes+256, maxPage))))
			x.pages, x.pageBytes, last = append(x.pages, page), x.pageBytes+int64(page.Cap()), last+1
		}
		key = hashing.Short{Lo: uint64(last)<<32 | uint64(x.pages[last].Len()), Hi: longMark | uint64(len(s))}
		x.pages[last].WriteString(s)
	}
	x.keys = append(x.keys, key)
	return uint32(len(x.keys))
}

func (x *stringIndex) long(id uint32) string {
	key := x.keys[id]
	return x.pages[key.Lo>>32].String()[uint32(key.Lo):][:key.Hi&^longMark]
}

// restore fills f.strings with the keys of ids. The short ones share one new allocation.
func (x *stringIndex) restore(f *forms, ids []uint32) {
	const width = hashing.MaxShort + 1
	f.scratch = Resize(f.scratch, width*len(ids))
	for i, id := range ids {
		binary.LittleEndian.PutUint64(f.scratch[width*i:], x.keys[id].Lo)
		binary.LittleEndian.PutUint64(f.scratch[width*i+8:], x.keys[id].Hi)
	}
	shorts := string(f.scratch)
	for i, id := range ids {
		if n := shorts[width*i+hashing.MaxShort]; n <= hashing.MaxShort {
			f.strings[i] = shorts[width*i:][:n]
		} else {
			f.strings[i] = x.long(id)
		}
	}
}

func (x *stringIndex) grow(n int) {
	slots, mask := makeSlice[stringSlot](n), uint32(n-1)
	used := 0
	for _, s := range x.slots { // packed first, and with no branch, since one would be taken half of the time
		x.slots[used] = s
		used += int((uint64(s.next) + 1<<32 - 1) >> 32)
	}
	for _, s := range x.slots[:used] {
		at := s.hash
		for slots[at&mask].next != 0 {
			at++
		}
		slots[at&mask] = s
	}
	x.slots, x.keys = slots, append(makeSlice[hashing.Short](n / 2)[:0], x.keys...)
}
