package csv

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/format/cell"
)

// The options, which csvio documents.
const (
	Separator       format.Key[rune]   = "csvio.Separator"
	NoHeader        format.Key[bool]   = "csvio.NoHeader"
	DecimalMark     format.Key[rune]   = "csvio.DecimalMark"
	SpreadsheetSafe format.Key[bool]   = "csvio.SpreadsheetSafe"
	Comment         format.Key[rune]   = "csvio.Comment"
	SkipLines       format.Key[int]    = "csvio.SkipLines"
	Ragged          format.Key[bool]   = "csvio.Ragged"
	DateOrder       format.Key[string] = "csvio.DateOrder"
)

// settings are the options of one call. The zero value of each leaves it to be detected.
type settings struct {
	separator string
	noHeader  bool
	safe      bool
	style     cell.Style
	comment   byte
	skipLines int
	skipGiven bool
	ragged    bool
}

func takeSettings(o *format.Options) (s settings, err error) {
	s.noHeader, _ = NoHeader.Take(o)
	s.safe, _ = SpreadsheetSafe.Take(o)
	s.ragged, _ = Ragged.Take(o)
	if r, ok := Separator.Take(o); ok {
		if !canSeparate(r) {
			return s, fmt.Errorf("%s(%q): a separator cannot be a quote, a line end or NUL", Separator, r)
		}
		s.separator = string(r)
	}
	if r, ok := Comment.Take(o); ok {
		if r > unicode.MaxASCII || !canSeparate(r) || r == ' ' || string(r) == s.separator {
			return s, fmt.Errorf("%s(%q): use an ASCII character other than a quote, a space, a line end or the separator", Comment, r)
		}
		s.comment = byte(r)
	}
	s.skipLines, s.skipGiven = SkipLines.Take(o)
	if s.skipLines < 0 {
		return s, fmt.Errorf("%s(%d): the number cannot be negative", SkipLines, s.skipLines)
	}
	if r, ok := DecimalMark.Take(o); ok {
		if s.style.Decimal, ok = map[rune]cell.Decimal{'.': cell.Point, ',': cell.Comma}[r]; !ok {
			return s, fmt.Errorf("%s(%q): use '.' or ','", DecimalMark, r)
		}
	}
	if name, ok := DateOrder.Take(o); ok {
		orders := map[string]cell.Order{"dmy": cell.DayFirst, "mdy": cell.MonthFirst, "ymd": cell.YearFirst}
		if s.style.Order, ok = orders[strings.ToLower(name)]; !ok {
			return s, fmt.Errorf(`%s(%q): use "dmy", "mdy" or "ymd"`, DateOrder, name)
		}
	}
	return s, nil
}

func canSeparate(r rune) bool {
	return utf8.ValidRune(r) && !strings.ContainsRune("\x00\"\r\n\ufeff\ufffd", r)
}

// isFormula reports whether a spreadsheet would compute text, or would once apostrophes that
// guard it are taken off. Counting those makes the guard reversible.
func isFormula(text string) bool {
	text = strings.TrimLeft(text, "'")
	return text != "" && strings.IndexByte("=+-@\t\r", text[0]) >= 0
}
