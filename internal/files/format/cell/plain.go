package cell

import (
	"encoding/binary"
	"math/bits"
	"time"
	"unsafe"
)

// The functions here read only the spellings that programs write, eight bytes at a time. A loop
// over digits would end at a place that the processor cannot predict, which costs more than the digits.

// NotPlain is the end that a scan returns when the text is not in its spelling.
const NotPlain = -1

const (
	eachByte = 0x0101010101010101
	topBits  = 0x80 * eachByte
)

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// maxDigits always fit an int64.
const maxDigits = len(powersOfTen) - 1

// word returns the eight bytes at i, which must be in s.
func word(s string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))[:])
}

// pairs turns each digit into the number that it makes with the next.
func pairs(digits uint64) uint64 { return digits*10 + digits>>8 }

// nonDigits sets the top bit of each byte above 9, and perhaps of some after the first.
func nonDigits(w uint64) uint64 { return (w + (0x80-10)*eachByte | w) & topBits }

// eightDigits is the number that they make, first digit lowest.
func eightDigits(w uint64) int64 {
	w = (w * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	w = (w * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return int64(w * (10000<<32 + 1) >> 32)
}

// lastDigits returns as digits the count bytes that end at end, after zeros. There must be 1 to 8.
func lastDigits(s string, end, count int) uint64 {
	return (word(s, end-8) ^ '0'*eachByte) & (^uint64(0) << ((64 - 8*count) & 63))
}

// PlainInt is [ScanInt] for all of s[start:end]. Knowing the end saves the search for it.
func PlainInt(s string, start, end int) (n int64, ok bool) {
	if count := end - start; start >= 8 && end <= len(s) && uint(count-1) < 16 && s[start] != '-' {
		low := lastDigits(s, end, min(count, 8))
		if count <= 8 {
			return eightDigits(low), nonDigits(low) == 0
		}
		high := lastDigits(s, end-8, count-8)
		return eightDigits(high)*1e8 + eightDigits(low), nonDigits(high)|nonDigits(low) == 0
	}
	n, stop := ScanInt(s, start)
	return n, stop == end
}

// PlainFloat is [ScanFloat] for all of s[start:end].
func PlainFloat(s string, start, end int, mark byte) (x float64, ok bool) {
	if count := end - start; start >= 8 && end <= len(s) && uint(count-1) < 8 && s[start]-'0' <= 9 {
		w := lastDigits(s, end, count)
		other := nonDigits(w)
		if other == 0 {
			return float64(eightDigits(w)), true
		}
		// Close the gap that the mark leaves.
		places := 7 - bits.TrailingZeros64(other)/8
		before, through := other>>7-1, other<<1-1
		x = float64(eightDigits(w&before<<8|w&^through)) / float64(powersOfTen[places&7])
		return x, other&(other-1) == 0 && places > 0 && s[end-1-places] == mark
	}
	x, stop := ScanFloat(s, start, mark)
	return x, stop == end
}

// scanDigits appends to n the digits from i on. It may overflow.
func scanDigits(s string, i int, n int64) (_ int64, end int) {
	for ; i >= 0 && i+8 <= len(s); i += 8 {
		w := word(s, i) ^ '0'*eachByte
		count := bits.TrailingZeros64(nonDigits(w)) / 8
		n = n*powersOfTen[count] + eightDigits(w<<uint(64-8*count))
		if count < 8 {
			return n, i + count
		}
	}
	for ; uint(i) < uint(len(s)) && s[i]-'0' <= 9; i++ {
		n = n*10 + int64(s[i]-'0')
	}
	return n, i
}

// ScanInt reads an optional minus and up to 18 digits at i. It is fastest if s goes on after them.
func ScanInt(s string, i int) (n int64, end int) {
	sign := int64(1)
	if uint(i) < uint(len(s)) && s[i] == '-' {
		sign = -1
		i++
	}
	if n, end = scanDigits(s, i, 0); end == i || end-i > maxDigits {
		return 0, NotPlain
	}
	return sign * n, end
}

// ScanFloat reads at i an optional minus, digits, and the mark if digits follow it. The digits
// must fit a float64 exactly, so that one division rounds correctly.
func ScanFloat(s string, i int, mark byte) (x float64, end int) {
	sign := 1.0
	if uint(i) < uint(len(s)) && s[i] == '-' {
		sign = -1
		i++
	}
	n, end := scanDigits(s, i, 0)
	whole, places := end-i, 0
	if whole > 0 && end+1 < len(s) && s[end] == mark && s[end+1]-'0' <= 9 {
		i = end + 1
		n, end = scanDigits(s, i, n)
		places = end - i
	}
	if whole == 0 || whole+places > maxDigits || n > 1<<53 {
		return 0, NotPlain
	}
	return sign * float64(n) / float64(powersOfTen[places]), end
}

const (
	datePattern, dateSlack   = 0x2d30302d30303030, 0x0009090009090909 // 0000-00-
	clockPattern, clockSlack = 0x30303a30303a3030, 0x0909000909000909 // 00:00:00
)

// matchDigits checks eight bytes against a pattern such as "00:00:00", and returns their pairs.
// slack has 9 where the pattern has a digit, and 0 elsewhere.
func matchDigits(w, pattern, slack uint64) (_ uint64, ok bool) {
	w ^= pattern
	return pairs(w), (w+(0x7f*eachByte-slack)|w)&topBits == 0
}

// PlainTime reads 2006-01-02, and 2006-01-02T15:04:05Z with an optional fraction. It reports false for anything else.
func PlainTime(s string) (t time.Time, ok bool) {
	if len(s) < 10 {
		return t, false
	}
	date, ok := matchDigits(word(s, 0), datePattern, dateSlack)
	year, month, day := int(date&0xff)*100+int(date>>16&0xff), int(date>>40&0xff), twoDigits(s, 8)
	if !ok || !isDate(year, month, day) {
		return t, false
	}
	seconds, nanos := 86400*daysSinceEpoch(year, month, day), 0
	if len(s) > 10 {
		if len(s) < 20 || s[10] != 'T' || s[len(s)-1] != 'Z' {
			return t, false
		}
		clock, ok := matchDigits(word(s, 11), clockPattern, clockSlack)
		hour, minute, second := clock&0xff, clock>>24&0xff, clock>>48&0xff
		if !ok || hour > 23 || minute > 59 || second > 59 {
			return t, false
		}
		seconds += int64(hour*3600 + minute*60 + second)
		if len(s) > 20 {
			var rest string
			if nanos, rest = cutFraction(s[19:]); s[19] != '.' || rest != "Z" {
				return t, false
			}
		}
	}
	return time.Unix(seconds, int64(nanos)).UTC(), true
}

// PlainBool reads true and false, with no branch on which it is.
func PlainBool(s string) (value, ok bool) {
	const lastFourOfTrue, lastFourOfFalse = 0x65757274, 0x65736c61
	if uint(len(s)-4) > 1 {
		return false, false
	}
	which := (len(s) - 4) & 1
	last := binary.LittleEndian.Uint32([]byte(s[len(s)-4:]))
	return which == 0, last == [2]uint32{lastFourOfTrue, lastFourOfFalse}[which] && s[0] == "tf"[which]
}
