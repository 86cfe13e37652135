package csv

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"strings"
	"unsafe"
)

// A span is a cell's place in the scanner's text, inside any quotes.
type span struct {
	start, end uint32
	quoting    quoting
}

type quoting uint32

const (
	bare quoting = iota
	quoted
	escaped // quoted, with doubled quotes inside
)

var (
	errAfterQuote = errors.New("text follows the cell's closing quote; a quote inside quotes must be doubled")
	errOpenQuote  = errors.New("the cell's quote is never closed, so it takes in the rest of the file")
)

// A scanner cuts text into records. It first marks, 64 bytes to a word, the bytes that may mean
// something, and then hops from mark to mark, so it takes no branch for the bytes in between.
type scanner struct {
	grammar
	text  string
	marks []uint64
	final bool // text ends where the file does
	pos   int  // of the next record, or of line ends before it

	// The latest record:
	start, end int
	cells      []span
	fault      error // of its quoting, if any, and
	faultCell  int   // in which cell
}

func (s *scanner) reset(text string, final bool) {
	s.text, s.final, s.pos = text, final, 0
	s.marks = slices.Grow(s.marks[:0], len(text)/64+1)[:len(text)/64+1]
	b := unsafe.Slice(unsafe.StringData(text), len(text))
	for i := range len(text) / 64 {
		s.marks[i] = mark((*[64]byte)(b[i*64:]), s.separator[0])
	}
	var tail [64]byte
	n := copy(tail[:], b[len(b)&^63:])
	s.marks[len(s.marks)-1] = mark(&tail, s.separator[0]) & (1<<n - 1)
}

// mark sets a bit for each separator, quote and line end, and for a few other bytes, which the
// scanner ignores: it is cheaper to take every byte below 14, and to let a match spill into
// the byte above it.
func mark(block *[64]byte, separator byte) (marks uint64) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	separators := ones * uint64(separator)
	for i := 0; i < 64; i += 8 {
		w := binary.LittleEndian.Uint64(block[i:])
		a, b := w^separators, w^(ones*'"')
		found := ((a-ones)&^a | ((b-ones)|(w-ones*14))&^w) & highs
		marks = marks>>8 | (found*0x0002040810204081)&(0xff<<56)
	}
	return marks
}

// next scans a record, and reports whether the text holds a whole one. If not, pos is at its start.
func (s *scanner) next() bool {
	text, start := s.text, s.pos
	for start < len(text) && (isLineEnd(text[start]) || text[start] == s.comment && s.comment != 0) {
		if isLineEnd(text[start]) {
			start++
		} else if n := strings.IndexAny(text[start:], "\r\n"); n >= 0 {
			start += n
		} else if s.final {
			start = len(text)
		} else {
			s.pos = start
			return false
		}
	}
	if s.pos = start; start == len(text) {
		return false
	}
	if s.start = start; s.fault != nil {
		s.fault = nil
	}

	separator, width := s.separator[0], len(s.separator)
	marks, n := s.marks, 0
	cells := s.cells[:cap(s.cells)]
	var inside span // of the present cell's quotes, if it has them
	word := start >> 6
	pending := marks[word] &^ (1<<(start&63) - 1)
	for {
		i, c := len(text), byte('\n')
		for pending == 0 && word+1 < len(marks) {
			word++
			pending = marks[word]
		}
		if pending != 0 {
			i = word<<6 + bits.TrailingZeros64(pending)
			c = text[i]
			pending &= pending - 1
		} else if !s.final {
			return false
		}

		if c == separator && (width == 1 || strings.HasPrefix(text[i:], s.separator)) || isLineEnd(c) {
			if n == len(cells) {
				s.cells = slices.Grow(cells, 16)
				cells = s.cells[:cap(s.cells)]
			}
			if inside.quoting == bare {
				cells[n] = span{uint32(start), uint32(i), bare}
			} else {
				if after := int(inside.end) + 1; after < i {
					s.checkAfterQuote(text[after:i], n)
				}
				cells[n], inside.quoting = inside, bare
			}
			n++
			if c != separator {
				s.cells, s.end, s.pos = s.cells[:n], i, i
				return true
			}
			start = i + width
		} else if c == '"' && (i == start || s.padded && strings.Trim(text[start:i], " ") == "") {
			inside = closeQuote(text, i+1)
			if int(inside.end) == len(text) && s.final {
				s.fault, s.faultCell = errOpenQuote, n
			}
			resume := min(int(inside.end)+1, len(text))
			word = resume >> 6
			pending = marks[word] &^ (1<<(resume&63) - 1)
		}
	}
}

// closeQuote finds the end of quoted text, or else of all the text.
func closeQuote(text string, start int) span {
	inside := span{uint32(start), uint32(len(text)), quoted}
	for at := start; ; at += 2 {
		n := strings.IndexByte(text[at:], '"')
		if n < 0 {
			return inside
		}
		if at += n; at+1 == len(text) || text[at+1] != '"' {
			inside.end = uint32(at)
			return inside
		}
		inside.quoting = escaped
	}
}

func (s *scanner) checkAfterQuote(after string, cell int) {
	if s.fault == nil && strings.Trim(after, " \t") != "" {
		s.fault, s.faultCell = errAfterQuote, cell
	}
}

// record is the latest record as the file has it.
func (s *scanner) record() string { return s.text[s.start:s.end] }

// value is the text of a cell.
func (s *scanner) value(c span) string {
	text := s.text[c.start:c.end]
	if c.quoting == escaped {
		return strings.ReplaceAll(text, `""`, `"`)
	} else if s.padded && c.quoting == bare {
		return strings.Trim(text, " ")
	}
	return text
}

func (s *scanner) values() []string {
	values := make([]string, len(s.cells))
	for i, c := range s.cells {
		values[i] = s.value(c)
	}
	return values
}

// blank reports whether the latest record is an empty row: nothing but separators and spaces.
func (s *scanner) blank() bool {
	for _, c := range s.cells {
		if c.quoting != bare {
			return false
		}
		for i := c.start; i < c.end; i++ {
			if s.text[i] != ' ' && s.text[i] != '\t' {
				return false
			}
		}
	}
	return true
}
