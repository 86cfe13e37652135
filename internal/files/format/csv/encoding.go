package csv

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// An encoding says what a record's bytes above 127 mean.
type encoding uint8

const (
	// undecided follows a sample of plain ASCII. A record is then UTF-8 if it can be.
	undecided encoding = iota
	utf8Only
	windows1252
)

var (
	errNotUTF8 = errors.New("it is not valid UTF-8, though the start of the file is; repair the file, or convert it with iconv")
	errUnknown = errors.New("it is neither UTF-8 nor Windows-1252; convert the file to UTF-8, with iconv say")
)

func detectEncoding(sample string, final bool) encoding {
	if strings.HasPrefix(sample, byteOrderMark) {
		return utf8Only
	}
	if !final {
		sample = wholeRunes(sample)
	}
	if isASCII(sample) {
		return undecided
	} else if utf8.ValidString(sample) {
		return utf8Only
	}
	var valid, invalid int
	for line := range strings.FieldsFuncSeq(sample, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if !utf8.ValidString(line) {
			invalid++
		} else if !isASCII(line) {
			valid++
		}
	}
	switch {
	case valid >= invalid:
		return utf8Only
	case valid == 0:
		return windows1252
	}
	return undecided
}

func isASCII(s string) bool {
	for ; len(s) >= 8; s = s[8:] {
		if binary.LittleEndian.Uint64([]byte(s[:8]))&0x8080808080808080 != 0 {
			return false
		}
	}
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

// wholeRunes drops a last character that may have been cut.
func wholeRunes(s string) string {
	for i := len(s) - 1; i >= max(0, len(s)-utf8.UTFMax) && s[i] >= utf8.RuneSelf; i-- {
		if utf8.RuneStart(s[i]) {
			return s[:i]
		}
	}
	return s
}

// passes reports whether text needs no decoding.
func (e encoding) passes(text string) bool {
	if e == windows1252 {
		return isASCII(text)
	}
	return utf8.ValidString(text)
}

// maxAccents is the longest run of different letters above 127 that Western text has. Words in
// Cyrillic or Asian code pages are all such letters, and would decode to nonsense.
const maxAccents = 3

// decode returns a record as UTF-8.
func (e encoding) decode(record string) (string, error) {
	if e.passes(record) {
		return record, nil
	} else if e == utf8Only {
		return "", errNotUTF8
	}
	var decoded strings.Builder
	decoded.Grow(len(record) + 16)
	run := 0
	for i := range len(record) {
		r := charmap.Windows1252.DecodeByte(record[i])
		if r < utf8.RuneSelf || r == '\u00a0' {
			run = 0
		} else if run == 0 || record[i] != record[i-1] {
			run++
		}
		if run > maxAccents || r == utf8.RuneError {
			return "", errUnknown
		}
		decoded.WriteRune(r)
	}
	return decoded.String(), nil
}

// unmarkedUTF16 recognises UTF-16 with no byte order mark, by the zeros that go with ASCII letters.
func unmarkedUTF16(head []byte) (order unicode.Endianness, ok bool) {
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	if most := max(zeros[0], zeros[1]); most < 2 || 4*most < len(head) || 4*min(zeros[0], zeros[1]) > most {
		return order, false
	} else if zeros[0] > zeros[1] {
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, true
}

func fromUTF16(r io.Reader, order unicode.Endianness) io.Reader {
	return transform.NewReader(r, unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder())
}
