package format

// block is how many bytes are searched at once.
const block = 64

// cutBlocks does as much of cutAtByte as lies in whole blocks of buf. A search for each line would
// cost a call, and could not start before the last had ended. For short lines that is most of the work.
func cutBlocks(lines []string, buf string, delimiter byte) (n, at int) {
	var room [256 + block]uint32
	for searched := 0; n < len(lines) && len(buf)-searched >= block; {
		found, bytes := findAll(&room[0], min(len(lines)-n, len(room)-block), buf[searched:], delimiter)
		cut := lines[n:min(n+found, len(lines))]
		for i, offset := range room[:len(cut)] {
			end := searched + int(offset)
			cut[i] = buf[at:end]
			at = end + 1
		}
		n += len(cut)
		searched += bytes
	}
	return n, at
}

// findAll stores the offsets of b in whole blocks of s, until it has found enough. It says how many it
// found, and in how many bytes. There must be room for a block of offsets more than enough.
//
//go:noescape
func findAll(offsets *uint32, enough int, s string, b byte) (found, searched int)
