package mapout

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync"
)

// Block is a non-empty reduce partition of one map output.
type Block struct {
	Reduce int
	Size   int64
}

// sizes holds the approximate size of every block of a map output. Whether a block is empty
// is always exact. The first byte names the form:
//
//	sparse   for each non-empty block: the gap since the last (uvarint), its code
//	exact    a code for each reducer
//	uniform  the code of the mean; a count (uint32) of large blocks, and for each its reducer
//	         (uint32) and code; then a bit for each reducer, or nothing if no block is empty
type sizes []byte

const (
	formSparse = iota
	formExact
	formUniform

	// maxExact is the most reducers for which a dense output spends a byte on each.
	maxExact = 2000
	// A block is large at largeFactor times the mean, if it also has largeSize bytes.
	largeFactor = 4
	largeSize   = 16 << 10

	uniformHead = 6
	largeWidth  = 5
)

// codeSizes gives the size that each code stands for. Each is a tenth more than the last.
var codeSizes = sync.OnceValue(func() *[256]int64 {
	var t [256]int64
	for c := 1; c < len(t); c++ {
		t[c] = max(t[c-1]+1, int64(math.Ceil(float64(t[c-1])*1.1)))
	}
	return &t
})

// code rounds up, so that no block with data gets the code of an empty one.
func code(size int64) byte {
	c, _ := slices.BinarySearch(codeSizes()[:255], max(size, 1))
	return byte(c)
}

func encodeSizes(reducers int, blocks []Block) sizes {
	n := len(blocks)
	switch {
	case n*16 <= reducers && (n <= 256 || n*64 <= reducers):
		s, next := append(make(sizes, 0, 1+2*n), formSparse), 0
		for _, b := range blocks {
			s = append(binary.AppendUvarint(s, uint64(b.Reduce-next)), code(b.Size))
			next = b.Reduce + 1
		}
		return s
	case reducers <= maxExact:
		s := make(sizes, 1+reducers)
		s[0] = formExact
		for _, b := range blocks {
			s[1+b.Reduce] = code(b.Size)
		}
		return s
	}
	return encodeUniform(reducers, blocks)
}

func encodeUniform(reducers int, blocks []Block) sizes {
	var total int64
	for _, b := range blocks {
		total += b.Size
	}
	var large []Block
	threshold := max(total/int64(len(blocks))*largeFactor, largeSize)
	for _, b := range blocks {
		if b.Size >= threshold {
			large = append(large, b)
		}
	}
	if most := reducers / 128; len(large) > most {
		slices.SortStableFunc(large, func(a, b Block) int { return cmp.Compare(b.Size, a.Size) })
		large = large[:most]
		slices.SortFunc(large, func(a, b Block) int { return a.Reduce - b.Reduce })
	}
	bitmap := 0
	if len(blocks) < reducers {
		bitmap = (reducers + 7) / 8
	}
	s := make(sizes, 2, uniformHead+largeWidth*len(large)+bitmap)
	s = binary.LittleEndian.AppendUint32(s, uint32(len(large)))
	for _, b := range large {
		s = append(binary.LittleEndian.AppendUint32(s, uint32(b.Reduce)), code(b.Size))
		total -= b.Size
	}
	s[0], s[1] = formUniform, code(total/int64(len(blocks)-len(large)))
	if bitmap > 0 {
		set := s[len(s):cap(s)]
		for _, b := range blocks {
			set[b.Reduce/8] |= 1 << (b.Reduce % 8)
		}
	}
	return s[:cap(s)]
}

func (s sizes) uniform() (large, bitmap []byte) {
	end := uniformHead + largeWidth*int(binary.LittleEndian.Uint32(s[2:]))
	return s[uniformHead:end], s[end:]
}

// valid reports whether the other methods are safe on s.
func (s sizes) valid(reducers int) bool {
	if len(s) == 0 {
		return false
	}
	switch s[0] {
	case formSparse:
		for rest, next := s[1:], 0; len(rest) > 0; {
			gap, n := binary.Uvarint(rest)
			if n <= 0 || n == len(rest) || gap >= uint64(reducers-next) || rest[n] == 0 {
				return false
			}
			rest, next = rest[n+1:], next+int(gap)+1
		}
		return true
	case formExact:
		return len(s) == 1+reducers
	case formUniform:
		if len(s) < uniformHead || s[1] == 0 || int64(binary.LittleEndian.Uint32(s[2:])) > int64((len(s)-uniformHead)/largeWidth) {
			return false
		}
		large, bitmap := s.uniform()
		for ; len(large) > 0; large = large[largeWidth:] {
			if int64(binary.LittleEndian.Uint32(large)) >= int64(reducers) || large[4] == 0 {
				return false
			}
		}
		return len(bitmap) == 0 || len(bitmap) == (reducers+7)/8 && bits.Len8(bitmap[len(bitmap)-1]) <= (reducers-1)%8+1
	}
	return false
}

// at gives the code of one block. For the sparse form it is a scan.
func (s sizes) at(reduce int) (c byte) {
	switch s[0] {
	case formExact:
		return s[1+reduce]
	case formSparse:
		s.each(0, func(r int, found byte) {
			if r == reduce {
				c = found
			}
		})
		return c
	}
	large, bitmap := s.uniform()
	if len(bitmap) > 0 && bitmap[reduce/8]&(1<<(reduce%8)) == 0 {
		return 0
	}
	for lo, hi := 0, len(large)/largeWidth; lo < hi; {
		mid := (lo + hi) / 2
		switch r := int(binary.LittleEndian.Uint32(large[mid*largeWidth:])); {
		case r == reduce:
			return large[mid*largeWidth+4]
		case r < reduce:
			lo = mid + 1
		default:
			hi = mid
		}
	}
	return s[1]
}

// each calls f for every non-empty block, in order.
func (s sizes) each(reducers int, f func(reduce int, code byte)) {
	if s[0] != formSparse {
		for r := range reducers {
			if c := s.at(r); c != 0 {
				f(r, c)
			}
		}
		return
	}
	for rest, next := s[1:], 0; len(rest) > 0; {
		gap, n := binary.Uvarint(rest)
		r := next + int(gap)
		f(r, rest[n])
		rest, next = rest[n+1:], r+1
	}
}
