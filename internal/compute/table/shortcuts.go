package table

import "math/bits"

// shortcuts find the numbers of a few words with one multiplication, where a word's hash takes several steps.
// Each word has one place, which the first to come takes. The others must be found by their hashes,
// so words that fall badly cost time and no more. Integers that lie close together do not share a place.
type shortcuts struct {
	ids   []uint16 // a key's number plus one, so that 0 is an empty place
	shift uint8
}

// mostShortcuts is the largest capacity at which shortcuts stay in the nearer caches.
const mostShortcuts = 8 << 10

// makeShortcuts gives none for a large capacity.
func makeShortcuts(capacity int) shortcuts {
	if capacity > mostShortcuts {
		return shortcuts{}
	}
	n := 8 * capacity
	return shortcuts{make([]uint16, n), uint8(bits.LeadingZeros64(uint64(n - 1)))}
}

func (s shortcuts) exist() bool { return s.ids != nil }

func (s shortcuts) place(word uint64) *uint16 {
	const golden = 0x9e3779b97f4a7c15 // 2⁶⁴ over the golden ratio, whose multiples spread most evenly
	return &s.ids[word*golden>>(s.shift&63)]
}

// get gives the number in a word's place, which may be another word's, or Missing.
func (s shortcuts) get(word uint64) uint32 { return uint32(*s.place(word)) - 1 }

func (s shortcuts) offer(word uint64, id uint32) {
	if s.exist() && *s.place(word) == 0 {
		*s.place(word) = uint16(id + 1)
	}
}
