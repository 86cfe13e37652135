package table

import (
	"slices"

	"github.com/iskra-go/iskra/internal/base/hashing"
)

// wordIndex indexes keys that fit a word.
type wordIndex struct {
	slots     slots
	shortcuts shortcuts
	keys      []uint64
}

func (x *wordIndex) size() int64 {
	return 4*int64(len(x.slots)) + 2*int64(len(x.shortcuts.ids)) + 8*int64(cap(x.keys))
}

func (x *wordIndex) insert(f *forms, ids []uint32) {
	if n := capacityFor(len(x.keys)+len(ids), cap(x.keys)); n > cap(x.keys) {
		x.grow(n)
	}
	others, runs := x.findMost(f, ids)
	for _, i := range others {
		word := f.words[i]
		hash := uint32(hashing.Word(word))
		at, id := x.probe(hash, word)
		if id == Missing {
			id = uint32(len(x.keys))
			x.keys = append(x.keys, word)
			x.slots.set(at, hash, id)
			x.shortcuts.offer(word, id)
		}
		ids[i] = id
	}
	if runs {
		fillRuns(ids, f.words)
	}
}

func (x *wordIndex) find(f *forms, ids []uint32) {
	others, runs := x.findMost(f, ids)
	for _, i := range others {
		_, ids[i] = x.probe(uint32(hashing.Word(f.words[i])), f.words[i])
	}
	if runs {
		fillRuns(ids, f.words)
	}
}

// findMost numbers the keys that are quick to find, and lists the places of the others in the batch.
// If it reports runs, it has left out the keys that equal the one before them, for [fillRuns] to number.
func (x *wordIndex) findMost(f *forms, ids []uint32) (others []uint32, runs bool) {
	if !x.shortcuts.exist() {
		prefetchHashed(x.slots, f.allHashes())
	}
	room := f.shortlist.room(len(ids))
	switch {
	case len(x.keys) == 0 || f.shortlist.resting():
		others = runStarts(room, f.words)
		return others, len(others) < len(ids)
	case x.shortcuts.exist():
		return f.shortlist.cut(x.findByShortcut(f, ids, room)), false
	}
	return f.shortlist.cut(x.findByGuess(f, ids, room)), false
}

// runStarts lists the places of the words that differ from the one before. In sorted input each
// run is a new key, and to probe for all its records would be mispredicted at each end.
func runStarts(room []uint32, words []uint64) []uint32 {
	if len(words) == 0 {
		return nil
	}
	n, before := 0, ^words[0]
	for i, word := range words {
		room[n] = uint32(i)
		n += oneUnlessZero(word ^ before)
		before = word
	}
	return room[:n]
}

// fillRuns gives all of each run of equal words the number at its start.
func fillRuns(ids []uint32, words []uint64) {
	id, before := ids[0], words[0]
	for i, word := range words[:len(ids)] {
		if own := ids[i]; word != before {
			id = own
		}
		ids[i], before = id, word
	}
}

func (x *wordIndex) findByShortcut(f *forms, ids, others []uint32) (n int) {
	shortcuts, keys := x.shortcuts, x.keys
	for i, word := range f.words[:len(ids)] {
		id := shortcuts.get(word)
		ids[i] = id
		if uint(id) >= uint(len(keys)) || keys[id] != word {
			others[n] = uint32(i)
			n++
		}
	}
	return n
}

func (x *wordIndex) findByGuess(f *forms, ids, others []uint32) (n int) {
	keys, words := x.keys, f.words[:len(ids)]
	x.slots.guess(ids, f.allHashes(), len(keys))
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
	x.slots, x.shortcuts = makeSlots(capacity), makeShortcuts(capacity)
	x.keys = append(makeSlice[uint64](capacity)[:0], x.keys...)
	var hashes [rehashed]uint64
	first := 0
	for words := range slices.Chunk(x.keys, rehashed) {
		for i, word := range words {
			hashes[i] = hashing.Word(word)
			x.shortcuts.offer(word, uint32(first+i))
		}
		x.slots.place(hashes[:len(words)], first)
		first += len(words)
	}
}

func (x *wordIndex) clear() {
	clear(x.slots)
	clear(x.shortcuts.ids)
	x.keys = x.keys[:0]
}
