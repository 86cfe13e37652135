package mapout

import "encoding/binary"

// totals adds up the sizes of many maps for each reducer. The uniform form has a bit for most
// blocks, or nothing, so those are counted 64 at a time, apart for each code of a mean.
type totals struct {
	bytes   []int64
	uniform map[byte]*tally
}

// tally counts the maps that have a block for each reducer. Bit r of planes[p] is bit p of reducer r's count.
type tally struct {
	full   int64 // maps that have one for all
	planes [][]uint64
}

func (t *totals) add(s sizes) {
	size := codeSizes()
	if s[0] != formUniform {
		s.each(len(t.bytes), func(r int, c byte) { t.bytes[r] += size[c] })
		return
	}
	mean := s[1]
	large, bitmap := s.uniform()
	for ; len(large) > 0; large = large[largeWidth:] {
		t.bytes[binary.LittleEndian.Uint32(large)] += size[large[4]] - size[mean]
	}
	if t.uniform[mean] == nil {
		t.uniform[mean] = new(tally)
	}
	t.uniform[mean].add(bitmap)
}

func (t *tally) add(bitmap []byte) {
	if len(bitmap) == 0 {
		t.full++
	}
	words := (len(bitmap) + 7) / 8
	for w := range words {
		for p, carry := 0, wordAt(bitmap, w); carry != 0; p++ {
			if p == len(t.planes) {
				t.planes = append(t.planes, make([]uint64, words))
			}
			bits := &t.planes[p][w]
			*bits, carry = *bits^carry, *bits&carry
		}
	}
}

func (t *totals) finish() []int64 {
	for mean, counts := range t.uniform {
		size := codeSizes()[mean]
		for r := range t.bytes {
			maps := counts.full
			for p, plane := range counts.planes {
				maps += int64(plane[r/64]>>(r%64)&1) << p
			}
			t.bytes[r] += maps * size
		}
	}
	return t.bytes
}

func wordAt(bitmap []byte, w int) uint64 {
	if rest := bitmap[8*w:]; len(rest) >= 8 {
		return binary.LittleEndian.Uint64(rest)
	}
	var last [8]byte
	copy(last[:], bitmap[8*w:])
	return binary.LittleEndian.Uint64(last[:])
}
