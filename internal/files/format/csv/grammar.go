package csv

import "strings"

// A grammar is the part of a dialect that decides where cells and records end.
type grammar struct {
	separator string
	comment   byte // starts a line to be ignored; 0 for none
	padded    bool // spaces around a cell are not part of it
}

// A state is where the grammar stands between two bytes.
type state uint8

const (
	atLineStart state = iota
	atCellStart
	inCell
	inQuotes
	afterQuote // which closes the cell, unless another follows
	inComment
	states
)

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// step is the grammar, for a separator of one byte. The scanner and advance must agree with it.
func (g *grammar) step(s state, c byte) state {
	switch {
	case s == inQuotes && c == '"':
		return afterQuote
	case s == inQuotes:
		return inQuotes
	case isLineEnd(c):
		return atLineStart
	case s == inComment, s == atLineStart && c == g.comment && c != 0:
		return inComment
	case c == g.separator[0]:
		return atCellStart
	case c == '"' && s != inCell:
		return inQuotes
	case c == ' ' && g.padded && s <= atCellStart:
		return atCellStart
	}
	return inCell
}

// advance is step over all of text. It leaps from quote to quote.
func (g *grammar) advance(s state, text string) state {
	for {
		quote := strings.IndexByte(text, '"')
		if quote < 0 {
			return g.advanceUnquoted(s, text)
		}
		s = g.step(g.advanceUnquoted(s, text[:quote]), '"')
		text = text[quote+1:]
	}
}

// advanceUnquoted is step over text with no quotes, of which only the last line can matter.
func (g *grammar) advanceUnquoted(s state, text string) state {
	if s == inQuotes {
		return s
	}
	if i := strings.LastIndexAny(text, "\r\n"); i >= 0 {
		s = atLineStart
		text = text[i+1:]
	}
	for i := range len(text) {
		s = g.step(s, text[i])
	}
	return s
}

// A transition gives, for each state before some text, the state after it.
type transition [states]state

func identity() (t transition) {
	for s := range states {
		t[s] = s
	}
	return t
}

// extend appends text to what t covers. Most states soon lead to the same one, and then share the work.
func (t *transition) extend(g *grammar, text string) {
	var after transition
	var known [states]bool
	for i, s := range t {
		if !known[s] {
			after[s] = g.advance(s, text)
			known[s] = true
		}
		t[i] = after[s]
	}
}

// settled reports whether the state after the text is the same whatever came before it.
func (t *transition) settled() bool {
	for _, s := range t {
		if s != t[0] {
			return false
		}
	}
	return true
}
