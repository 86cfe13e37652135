package table

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/iskra-go/iskra/internal/base/hashing"
)

// stringIndex indexes strings. A short one sits in the array of keys, so comparing it follows no pointer.
// A long one has its bytes in a page.
type stringIndex struct {
	slots slots
	// keys holds a short key itself; for a long one, Lo is its page and offset, and Hi its length under longMark.
	keys      []hashing.Short
	pages     []*strings.Builder // never regrown, so their strings stay valid
	pageBytes int64
}

const maxPage = 64 << 10

func (x *stringIndex) size() int64 {
	return 4*int64(len(x.slots)) + 16*int64(cap(x.keys)) + x.pageBytes
}

func (x *stringIndex) insert(f *forms, ids []uint32) {
	if n := capacityFor(len(x.keys)+len(ids), cap(x.keys)); n > cap(x.keys) {
		x.grow(n)
	}
	for _, i := range x.findMost(f, ids) {
		at, id := x.probe(f, i)
		if id == Missing {
			id = x.add(f.shorts[i], f.strings[i])
			x.slots.set(at, uint32(f.hashes[i]), id)
		}
		ids[i] = id
	}
}

func (x *stringIndex) find(f *forms, ids []uint32) {
	for _, i := range x.findMost(f, ids) {
		_, ids[i] = x.probe(f, i)
	}
}

// findMost numbers the keys that are quick to find, and lists the places of the others in the batch.
// Long keys are always among those, since the batch has no length beside their mark.
func (x *stringIndex) findMost(f *forms, ids []uint32) (others []uint32) {
	prefetchHashed(x.slots, f.hashes)
	switch {
	case len(x.keys) == 0 || f.shortlist.resting():
		return f.shortlist.all(len(ids))
	case x.slots.sparse(len(x.keys)):
		return f.shortlist.cut(x.findAtHome(f, ids, f.shortlist.room(len(ids))))
	}
	return f.shortlist.cut(x.findByGuess(f, ids, f.shortlist.room(len(ids))))
}

func (x *stringIndex) findAtHome(f *forms, ids, others []uint32) (n int) {
	slots, keys, shorts := x.slots, x.keys, f.shorts[:len(ids)]
	for i, hash := range f.hashes[:len(ids)] {
		id := slots.atHome(hash)
		ids[i] = id
		if uint(id) >= uint(len(keys)) || keys[id] != shorts[i] {
			others[n] = uint32(i)
			n++
		}
	}
	return n
}

func (x *stringIndex) findByGuess(f *forms, ids, others []uint32) (n int) {
	keys, shorts := x.keys, f.shorts[:len(ids)]
	x.slots.guess(ids, f.hashes, len(keys))
	prefetchNumbered(keys, ids)
	for i, id := range ids {
		others[n] = uint32(i)
		n += oneUnlessZero((keys[id].Lo ^ shorts[i].Lo) | (keys[id].Hi ^ shorts[i].Hi))
	}
	return n
}

// probe gives the number of the batch's key i, or else Missing and the slot where it belongs.
func (x *stringIndex) probe(f *forms, i uint32) (at, id uint32) {
	hash, key, mask := uint32(f.hashes[i]), f.shorts[i], x.slots.mask()
	for at = hash & mask; x.slots[at] != 0; at = (at + 1) & mask {
		id = x.slots.number(at, hash)
		if id < mask && (x.keys[id] == key || isLong(x.keys[id]) && x.long(id) == f.strings[i]) {
			return at, id
		}
	}
	return at, Missing
}

func isLong(key hashing.Short) bool { return key.Hi >= longMark }

// add keeps a new key, and returns its number.
func (x *stringIndex) add(key hashing.Short, s string) uint32 {
	if isLong(key) {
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
	return uint32(len(x.keys) - 1)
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

func (x *stringIndex) grow(capacity int) {
	x.slots = makeSlots(capacity)
	x.keys = append(makeSlice[hashing.Short](capacity)[:0], x.keys...)
	var hashes [rehashed]uint64
	first := 0
	for keys := range slices.Chunk(x.keys, rehashed) {
		for i, key := range keys {
			if isLong(key) {
				hashes[i] = hashing.String(x.long(uint32(first + i)))
			} else {
				hashes[i] = key.Hash()
			}
		}
		x.slots.place(hashes[:len(keys)], first)
		first += len(keys)
	}
}

// clear lets go of the pages, since restored keys point into them.
func (x *stringIndex) clear() {
	clear(x.slots)
	*x = stringIndex{slots: x.slots, keys: x.keys[:0]}
}
