package json

import (
	"strings"
	"unicode/utf8"
)

// appendString appends s in quotes, escaped as encoding/json does when it leaves HTML alone.
func appendString(b []byte, s string) []byte {
	b = append(b, '"')
	for {
		n := verbatimRun(s)
		b = append(b, s[:n]...)
		if n == len(s) {
			return append(b, '"')
		}
		r, size := utf8.DecodeRuneInString(s[n:])
		b = appendEscape(b, r)
		s = s[n+size:]
	}
}

// verbatimRun returns the length of the start of s that needs no escape.
func verbatimRun(s string) int {
	i := asciiRun(s, 0)
	for i < len(s) && s[i] >= utf8.RuneSelf {
		r, size := utf8.DecodeRuneInString(s[i:])
		if size == 1 || r == '\u2028' || r == '\u2029' { // not UTF-8, or a line end to JavaScript
			break
		}
		i += size
		if at(s, i) < utf8.RuneSelf {
			i = asciiRun(s, i)
		}
	}
	return i
}

func appendEscape(b []byte, r rune) []byte {
	if i := strings.IndexRune(escapeMeanings, r); i >= 0 {
		return append(b, '\\', escapeLetters[i])
	}
	const hex = "0123456789abcdef"
	return append(b, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
