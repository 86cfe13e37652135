package csv

import (
	"bufio"
	"strings"
)

// A line builds one record's text.
type line struct {
	separator string
	special   [256]bool // bytes that may call for quotes
	safe      bool

	buf   []byte
	cells int
	// blank says that a reader would skip the line as an empty row. If it ends so, the cell at
	// spare is given quotes.
	blank bool
	spare int
}

func newLine(s *settings) *line {
	l := &line{separator: s.separator, safe: s.safe, blank: true, spare: -1}
	for _, c := range []byte{'"', '\r', '\n', s.separator[0]} {
		l.special[c] = true
	}
	return l
}

func (l *line) startCell() {
	switch {
	case l.cells == 0:
	case len(l.separator) == 1: // which spares a call to copy it
		l.buf = append(l.buf, l.separator[0])
	default:
		l.buf = append(l.buf, l.separator...)
	}
	l.cells++
}

// null adds a cell with no value. Quoting it would make it an empty string if it is textual.
func (l *line) null(textual bool) {
	l.startCell()
	if !textual && l.spare < 0 {
		l.spare = len(l.buf)
	}
}

// text adds a cell that a spreadsheet must not compute. A lone one is also quoted if it holds
// anything that could be detected as a separator, as no other cell shows what the separator is.
func (l *line) text(s string, lone bool) {
	if l.safe && isFormula(s) {
		l.quoted("'" + s)
	} else if lone && strings.ContainsAny(s, separators) {
		l.quoted(s)
	} else {
		l.value(s)
	}
}

func (l *line) value(s string) {
	quote := isBlank(s) || l.cells == 0 && (strings.HasPrefix(s, byteOrderMark) || strings.HasPrefix(s, "sep="))
	if quote || l.hasSpecial(s) {
		l.quoted(s)
		return
	}
	l.startCell()
	l.buf = append(l.buf, s...)
	l.blank = false
}

func isBlank(s string) bool {
	for i := range len(s) {
		if s[i] != ' ' && s[i] != '\t' {
			return false
		}
	}
	return true
}

func (l *line) hasSpecial(s string) bool {
	for i := range len(s) {
		if l.special[s[i]] {
			return true
		}
	}
	return false
}

func (l *line) quoted(s string) {
	l.startCell()
	l.buf = append(l.buf, '"')
	for i := strings.IndexByte(s, '"'); i >= 0; i = strings.IndexByte(s, '"') {
		l.buf = append(append(l.buf, s[:i]...), `""`...)
		s = s[i+1:]
	}
	l.buf = append(append(l.buf, s...), '"')
	l.blank = false
}

func (l *line) end(w *bufio.Writer) error {
	if l.blank {
		at := max(l.spare, 0)
		l.buf = append(l.buf[:at:at], `""`+string(l.buf[at:])...)
	}
	l.buf = append(l.buf, '\n')
	_, err := w.Write(l.buf)
	l.buf = l.buf[:0]
	l.cells = 0
	l.blank = true
	l.spare = -1
	return err
}

func (l *line) header(w *bufio.Writer, names []string) error {
	for _, name := range names {
		if strings.HasPrefix(name, " ") { // or the file would seem padded
			l.quoted(name)
		} else {
			l.text(name, true)
		}
	}
	return l.end(w)
}

// strings adds the cells of a map or a slice, which do not tell null from empty.
func (l *line) strings(values []string) {
	for _, v := range values {
		if v == "" {
			l.null(false)
		} else {
			l.text(v, len(values) == 1)
		}
	}
}
