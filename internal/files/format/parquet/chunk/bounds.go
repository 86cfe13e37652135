package chunk

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	thrift "github.com/parquet-go/parquet-go/format"
)

// mostBound is the longest bound that is written. Readers hold all of a file's in memory, and pyarrow refuses long ones.
const mostBound = 64

// Bounds are what statistics tell of the values of a chunk or a page. The zero Bounds tell nothing.
type Bounds struct {
	// Known says that Least and Most are given. They leave out NaNs. A writer may have cut a byte
	// array short, so there may be values above Most that start with it.
	Known       bool
	Least, Most Value
	OnlyNulls   bool
}

// Bounds interprets the statistics of some entries. It never looks at the deprecated
// fields, which old writers filled by comparing signed bytes.
func (c Column) Bounds(s *thrift.Statistics, entries int64) Bounds {
	if c.MaxDef > 0 && entries > 0 && s.NullCount == entries && s.MinValue == nil && s.Min == nil {
		return Bounds{OnlyNulls: true}
	}
	return c.between(s.MinValue, s.MaxValue)
}

// between interprets two bounds as they are stored.
func (c Column) between(least, most []byte) Bounds {
	b := Bounds{Known: true}
	var leastOK, mostOK bool
	b.Least, leastOK = c.parseBound(least)
	b.Most, mostOK = c.parseBound(most)
	if !leastOK || !mostOK || c.compare(b.Least, b.Most) > 0 {
		return Bounds{}
	}
	return b
}

// PageBounds interprets a chunk's page index, and gives the bounds by the offsets of the pages.
// The index is only a hint, so one that cannot be understood tells nothing.
func (c Column) PageBounds(columnIndex, offsetIndex []byte) map[int64]Bounds {
	var (
		index   thrift.ColumnIndex
		offsets thrift.OffsetIndex
	)
	_, indexErr := unmarshal(columnIndex, &index)
	_, offsetsErr := unmarshal(offsetIndex, &offsets)
	n := len(offsets.PageLocations)
	if indexErr != nil || offsetsErr != nil || len(index.NullPages) != n || len(index.MinValues) != n || len(index.MaxValues) != n {
		return nil
	}
	bounds := make(map[int64]Bounds, n)
	for i, page := range offsets.PageLocations {
		if !index.NullPages[i] { // which some writers set of pages for which they merely have no statistics
			bounds[page.Offset] = c.between(index.MinValues[i], index.MaxValues[i])
		}
	}
	return bounds
}

func (c Column) parseBound(b []byte) (Value, bool) {
	switch {
	case c.Type == thrift.ByteArray:
		return Value{String: string(b)}, b != nil && !c.Decimal // a number's prefix bounds nothing
	case c.Type == thrift.Int96, len(b) != max(c.size(), 1): // the first has no order
		return Value{}, false
	case c.Type == thrift.FixedLenByteArray:
		return Value{String: string(b)}, true
	}
	var values Values
	err := (&plain{Column: c, data: b}).read(&values, 1)
	return values.At(0), err == nil && !math.IsNaN(c.float(values.Words[0]))
}

// float gives a word of a column of floats as a number, and any other word as 0.
func (c Column) float(word int64) float64 {
	switch c.Type {
	case thrift.Float:
		return float64(math.Float32frombits(uint32(word)))
	case thrift.Double:
		return math.Float64frombits(uint64(word))
	}
	return 0
}

func (c Column) isFloat() bool { return c.Type == thrift.Float || c.Type == thrift.Double }

func (c Column) compare(a, b Value) int {
	switch {
	case c.isFloat():
		return cmp.Compare(c.float(a.Word), c.float(b.Word))
	case c.HasWords() && c.Unsigned: // sign extension keeps this order too
		return cmp.Compare(uint64(a.Word), uint64(b.Word))
	case c.HasWords():
		return cmp.Compare(a.Word, b.Word)
	case c.Decimal:
		return cmp.Or(cmp.Compare(int8(a.String[0]), int8(b.String[0])), strings.Compare(a.String, b.String))
	}
	return strings.Compare(a.String, b.String)
}

// extremes follow the least and the most of the values that are written.
type extremes struct {
	seen, sawNaN bool
	least, most  Value
}

func (e *extremes) add(c Column, v Values) {
	switch {
	case v.Len() == 0:
	case c.HasWords() && !c.isFloat() && !c.Unsigned:
		e.include(c, Value{Word: slices.Min(v.Words)})
		e.include(c, Value{Word: slices.Max(v.Words)})
	case !c.HasWords() && !c.Decimal:
		e.include(c, Value{String: slices.Min(v.Strings)})
		e.include(c, Value{String: slices.Max(v.Strings)})
	default:
		for i := range v.Len() {
			e.include(c, v.At(i))
		}
	}
}

func (e *extremes) include(c Column, v Value) {
	if math.IsNaN(c.float(v.Word)) {
		e.sawNaN = true
		return
	}
	if !e.seen || c.compare(v, e.least) < 0 {
		e.least = kept(v)
	}
	if !e.seen || c.compare(v, e.most) > 0 {
		e.most = kept(v)
	}
	e.seen = true
}

// kept copies as much of a value as a bound can need: one byte more than is written shows that it was longer.
func kept(v Value) Value {
	v.String = strings.Clone(v.String[:min(len(v.String), mostBound+1)])
	return v
}

func (e *extremes) merge(c Column, o extremes) {
	e.sawNaN = e.sawNaN || o.sawNaN
	if o.seen {
		e.include(c, o.least)
		e.include(c, o.most)
	}
}

// stored gives the bounds to write, or nil for both. With a NaN there are none, as readers disagree on where it sorts.
func (e *extremes) stored(c Column) (least, most []byte) {
	switch {
	case !e.seen || e.sawNaN || c.size() > mostBound:
		return nil, nil
	case c.Type == thrift.ByteArray:
		most = roundedUp([]byte(e.most.String))
		if most == nil {
			return nil, nil
		}
		return cutShort([]byte(e.least.String)), most
	case !c.HasWords():
		return []byte(e.least.String), []byte(e.most.String)
	}
	words := []int64{e.least.Word, e.most.Word}
	if c.isFloat() { // the two zeros are equal, so either may stand for both
		if c.float(words[0]) == 0 {
			words[0] = -1 << (8*c.size() - 1)
		}
		if c.float(words[1]) == 0 {
			words[1] = 0
		}
	}
	both := c.appendPlain(nil, Values{Words: words})
	return both[:len(both)/2], both[len(both)/2:]
}

// cutShort gives a prefix that is short enough, and is UTF-8 if b is.
func cutShort(b []byte) []byte {
	if len(b) <= mostBound {
		return b
	}
	end := mostBound
	for end > mostBound-utf8.UTFMax && !utf8.RuneStart(b[end]) {
		end--
	}
	return b[:end]
}

// roundedUp gives b if it is short, or else a short value above all that start as b does, or nil if there is none.
func roundedUp(b []byte) []byte {
	if len(b) <= mostBound {
		return b
	}
	for b = cutShort(b); len(b) > 0; {
		last, size := utf8.DecodeLastRune(b)
		rest := bytes.Clone(b[:len(b)-size])
		switch isByte := last == utf8.RuneError && size == 1; {
		case isByte && b[len(rest)] < 0xff:
			return append(rest, b[len(rest)]+1)
		case !isByte && utf8.ValidRune(last+1):
			return utf8.AppendRune(rest, last+1)
		}
		b = rest
	}
	return nil
}
