package table

import (
	"slices"

	"github.com/iskra-go/iskra/internal/base/hashing"
)

// wordIndex indexes keys that fit a word.
type wordIndex struct {
	slots slots
	keys  []uint64
}

func (x *wordIndex) size() int64 { return 4*int64(len(x.slots)) + 8*int64(cap(x.keys)) }

func (x *wordIndex) insert(f *forms, ids []uint32) {
	if n := capacityFor(len(x.keys)+len(ids), cap(x.keys)); n > cap(x.keys) {
		x.grow(n)
	}
	for _, i := range x.findMost(f, ids) {
		hash, word := uint32(f.hashes[i]), f.words[i]
		at, id := x.probe(hash, word)
		if id == Missing {
			id = uint32(len(x.keys))
			x.keys = append(x.keys, word)
			x.slots.set(at, hash, id)
		}
		ids[i] = id
	}
}

func (x *wordIndex) find(f *forms, ids []uint32) {
	for _, i := range x.findMost(f, ids) {
		_, ids[i] = x.probe(uint32(f.hashes[i]), f.words[i])
	}
}

// findMost numbers the keys that are quick to find, and lists the places of the others in the batch.
func (x *wordIndex) findMost(f *forms, ids []uint32) (others []uint32) {
	prefetchHashed(x.slots, f.hashes)
	switch {
	case len(x.keys) == 0 || f.shortlist.resting():
		return f.shortlist.all(len(ids))
	case x.slots.sparse(len(x.keys)):
		return f.shortlist.cut(x.findAtHome(f, ids, f.shortlist.room(len(ids))))
	}
	return f.shortlist.cut(x.findByGuess(f, ids, f.shortlist.room(len(ids))))
}

func (x *wordIndex) findAtHome(f *forms, ids, others []uint32) (n int) {
	slots, keys, words := x.slots, x.keys, f.words[:len(ids)]
	for i, hash := range f.hashes[:len(ids)] {
		id := slots.atHome(hash)
		ids[i] = id
		if uint(id) >= uint(len(keys)) || keys[id] != words[i] {
			others[n] = uint32(i)
			n++
		}
	}
	return n
}

func (x *wordIndex) findByGuess(f *forms, ids, others []uint32) (n int) {
	keys, words := x.keys, f.words[:len(ids)]
	x.slots.guess(ids, f.hashes, len(keys))
	prefetchNumbered(keys, ids)
	for i, id := range ids {
		others[n] = uint32(i)
		n += oneUnlessZero(keys[id] ^ words[i])
	}
	return n
}

// probe gives a key's number, or else Missing and the slot where it belongs.
func (x *wordIndex) probe(hash uint32, word uint64) (at, id uint32) {
	mask := x.slots.mask()
	for at = hash & mask; x.slots[at] != 0; at = (at + 1) & mask {
		if id = x.slots.number(at, hash); id < mask && x.keys[id] == word {
			return at, id
		}
	}
	return at, Missing
}

func (x *wordIndex) grow(capacity int) {
	x.slots = makeSlots(capacity)
	x.keys = append(makeSlice[uint64](capacity)[:0], x.keys...)
	var hashes [rehashed]uint64
	first := 0
	for words := range slices.Chunk(x.keys, rehashed) {
		for i, word := range words {
			hashes[i] = hashing.Word(word)
		}
		x.slots.place(hashes[:len(words)], first)
		first += len(words)
	}
}

func (x *wordIndex) clear() {
	clear(x.slots)
	x.keys = x.keys[:0]
}
