package table

// wordIndex indexes keys that fit a word, by linear probing. Their hash is one-to-one,
// so a slot holds the hash in place of the key.
type wordIndex struct {
	slots []wordSlot
	keys  []uint64
}

type wordSlot struct {
	hash uint64
	next uint32 // the key's number plus one, so that 0 is an empty slot
}

func (x *wordIndex) size() int64 { return 16*int64(len(x.slots)) + 8*int64(cap(x.keys)) }

func (x *wordIndex) insert(f *forms, ids []uint32) {
	if n := slotsFor(len(x.keys)+len(ids), len(x.slots)); n > len(x.slots) {
		x.grow(n)
	}
	slots, mask, keys := x.slots, uint64(len(x.slots)-1), x.keys
	prefetchHashed(slots, f.hashes)
	for i, h := range f.hashes[:len(ids)] {
		for at := h; ; at++ {
			s := &slots[at&mask]
			if s.next == 0 {
				keys = append(keys, f.words[i])
				*s = wordSlot{h, uint32(len(keys))}
			} else if s.hash != h {
				continue
			}
			ids[i] = s.next - 1
			break
		}
	}
	x.keys = keys
}

func (x *wordIndex) find(f *forms, ids []uint32) {
	slots, mask := x.slots, uint64(len(x.slots)-1)
	prefetchHashed(slots, f.hashes)
	for i, h := range f.hashes[:len(ids)] {
		at := h
		for slots[at&mask].hash != h && slots[at&mask].next != 0 {
			at++
		}
		ids[i] = slots[at&mask].next - 1 // Missing, for an empty slot
	}
}

func (x *wordIndex) grow(n int) {
	slots, mask := makeSlice[wordSlot](n), uint64(n-1)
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
	x.slots, x.keys = slots, append(makeSlice[uint64](n / 2)[:0], x.keys...)
}
