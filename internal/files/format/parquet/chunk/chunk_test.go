package chunk

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/bits"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/bitpacked"
	"github.com/parquet-go/parquet-go/encoding/rle"
	thrift "github.com/parquet-go/parquet-go/format"
	"pgregory.net/rapid"
)

func padded(b []byte) []byte { return append(make([]byte, 0, len(b)+padding), b...) }

// runsOf draws numbers below limit, some in long runs and some not.
func runsOf(t *rapid.T, limit int) (values []int32) {
	for range rapid.IntRange(1, 8).Draw(t, "runs") {
		v, step := rapid.IntRange(0, limit-1).Draw(t, "first"), rapid.SampledFrom([]int{0, 1, 7919}).Draw(t, "step")
		for range rapid.IntRange(1, 1200).Draw(t, "length") {
			values = append(values, int32(v))
			v = (v + step) % limit
		}
	}
	return values
}

func TestHybridAgreesWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, math.MaxInt32).Draw(t, "limit")
		want, width := runsOf(t, limit), bits.Len(uint(limit-1))
		data, err := (&rle.Encoding{BitWidth: width}).EncodeInt32(nil, want)
		if err != nil {
			t.Fatal(err)
		}
		var h hybrid
		err = h.reset(padded(data), uint(width), limit)
		for len(want) > 0 && err == nil {
			got := make([]uint32, rapid.IntRange(1, len(want)).Draw(t, "n"))
			err = h.readIndexes(got)
			for i := range got {
				if got[i] != uint32(want[i]) {
					t.Fatalf("got %d, want %d (%v)", got[i], want[i], err)
				}
			}
			want = want[len(got):]
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestOldLevelsAgreeWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		most := rapid.Uint8Range(1, 200).Draw(t, "most")
		want := rapid.SliceOfN(rapid.Uint8Range(0, most), 1, 50).Draw(t, "levels")
		data, _ := (&bitpacked.Encoding{BitWidth: int(widthOf(most))}).EncodeLevels(nil, want)
		r, got := &Reader{left: len(want)}, make([]uint8, len(want))
		rest, err := r.cutLevels(&r.def, most, thrift.BitPacked, append(data, "values"...))
		if err := errors.Join(err, r.def.readLevels(got)); err != nil || !slices.Equal(got, want) || string(rest) != "values" {
			t.Fatalf("got %v and %q (%v)", got, rest, err)
		}
	})
}

func FuzzHybrid(f *testing.F) {
	f.Add([]byte{3, 0x88, 0xc6, 0xfa, 20, 5}, uint8(3), 8)
	f.Fuzz(func(t *testing.T, data []byte, width uint8, limit int) {
		var h hybrid
		got := make([]uint32, 1500)
		limit &= math.MaxInt32
		if h.reset(padded(data), uint(width), limit) == nil && h.readIndexes(got) == nil && int(slices.Max(got)) >= limit {
			t.Errorf("the index %d passed a limit of %d", slices.Max(got), limit)
		}
	})
}

// memory is a file, which refuses a reader that goes back.
type memory struct {
	data []byte
	end  int64
}

func (m *memory) ReadAt(p []byte, offset int64) error {
	if offset < m.end || offset+int64(len(p)) > int64(len(m.data)) {
		panic("a read went back, or out of the chunk")
	}
	m.end = offset + int64(copy(p, m.data[offset:]))
	return nil
}

type entry struct {
	rep, def uint8
	value    Value
}

func entriesOf(c Column, b *Batch) (entries []entry) {
	b.Resolve()
	next := 0
	for i := range b.Entries {
		var e entry
		if c.MaxRep > 0 {
			e.rep = b.Rep[i]
		}
		if c.MaxDef > 0 {
			e.def = b.Def[i]
		}
		if e.def == c.MaxDef {
			e.value = b.Values.At(next)
			next++
		}
		entries = append(entries, e)
	}
	return entries
}

var types = []thrift.Type{thrift.Boolean, thrift.Int32, thrift.Int64, thrift.Float, thrift.Double, thrift.ByteArray, thrift.FixedLenByteArray}

func valueOf(c Column, n int32) Value {
	switch c.Type {
	case thrift.Boolean:
		return Value{Word: int64(n & 1)}
	case thrift.ByteArray:
		return Value{String: strings.Repeat(string('a'+n%1000), int(n%90))}
	case thrift.FixedLenByteArray:
		return Value{String: string([]byte{byte(n), byte(n >> 8), byte(n >> 16)})}
	}
	return Value{Word: int64(n * 2654435)}
}

func drawRows(t *rapid.T, c Column) (rows [][]entry) {
	shapes := runsOf(t, 12)
	for i, n := range runsOf(t, rapid.IntRange(1, 1<<20).Draw(t, "distinct")) {
		shape := uint8(shapes[i%len(shapes)])
		e := entry{rep: shape % 3 % (c.MaxRep + 1), def: c.MaxDef - shape/3%(c.MaxDef+1)}
		if e.def == c.MaxDef {
			e.value = valueOf(c, n)
		}
		if e.rep == 0 || i == 0 {
			e.rep = 0
			rows = append(rows, nil)
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], e)
	}
	return rows
}

// write gives a chunk's bytes, at offset 4 of a file.
func write(t rapid.TB, w *Writer, rows [][]entry) ([]byte, Chunk) {
	for some := range slices.Chunk(rows, 100) {
		var l Levels
		var v Values
		for _, e := range slices.Concat(some...) {
			l = Levels{l.Entries + 1, append(l.Rep, e.rep), append(l.Def, e.def)}
			if e.def == w.MaxDef {
				v.Add(w.Column, e.value)
			}
		}
		if err := w.Write(l, v); err != nil {
			t.Fatal(err)
		}
	}
	c, err := w.Finish()
	if err != nil {
		t.Fatal(err)
	}
	c.Meta.DataPageOffset = 4
	return slices.Concat([]byte("PAR1"), c.Dictionary, slices.Concat(c.Pages...)), c
}

func TestRowsComeBackWhateverIsSkipped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := Column{Type: rapid.SampledFrom(types).Draw(t, "type"), Width: 3, MaxDef: rapid.Uint8Range(0, 3).Draw(t, "def")}
		c.MaxRep = rapid.Uint8Range(0, min(c.MaxDef, 2)).Draw(t, "rep")
		w := &Writer{Column: c, Shared: &Shared{
			Codec: rapid.SampledFrom([]compress.Codec{&parquet.Uncompressed, &parquet.Snappy}).Draw(t, "codec"),
			Page:  rapid.IntRange(1, 20_000).Draw(t, "page"), Dictionary: rapid.IntRange(1, 50_000).Draw(t, "dictionary"),
		}}
		r := &Reader{Column: c, LeastRead: rapid.IntRange(0, 50_000).Draw(t, "read")}
		for range 2 { // both are used again
			rows := drawRows(t, c)
			data, written := write(t, w, rows)
			r.Open(&memory{data: data}, &written.Meta)
			var got, want []entry
			for len(rows) > 0 {
				n := rapid.IntRange(1, len(rows)).Draw(t, "rows")
				if rapid.Bool().Draw(t, "skip") {
					r.Skip(n)
				} else {
					b, err := r.Read(n)
					if err != nil {
						t.Fatal(err)
					}
					got, want = append(got, entriesOf(c, b)...), append(want, slices.Concat(rows[:n]...)...)
				}
				rows = rows[n:]
			}
			if err := r.Finish(); err != nil || !slices.Equal(got, want) { // compared last, since strings must outlive their batch
				t.Fatalf("the entries differ (%v)", err)
			}
		}
	})
}

func column(n int, value func(i int) int64) (rows [][]entry) {
	for i := range n {
		rows = append(rows, []entry{{value: Value{Word: value(i)}}})
	}
	return rows
}

func TestDictionaryIsUsedWhereItPays(t *testing.T) {
	for name, test := range map[string]struct {
		value func(i int) int64
		want  bool
	}{
		"few values in no order": {func(i int) int64 { return int64(uint32(i)*2654435761>>7) % 50 * 1e9 }, true},
		"distinct":               {func(i int) int64 { return int64(i) }, false},
		"ascending in pairs":     {func(i int) int64 { return int64(i / 2) }, false},
	} {
		w := &Writer{Column: Column{Type: thrift.Int64}, Shared: &Shared{Codec: &parquet.Snappy, Page: 256 << 10, Dictionary: 4 << 20}}
		if _, c := write(t, w, column(100_000, test.value)); (c.Dictionary != nil) != test.want {
			t.Errorf("%s: a dictionary of %d bytes", name, len(c.Dictionary))
		}
	}
}

func TestSkippedPagesAreNotRead(t *testing.T) {
	w := &Writer{Column: Column{Type: thrift.Int64}, Shared: &Shared{Codec: &parquet.Uncompressed, Page: 8000}}
	data, c := write(t, w, column(3000, func(i int) int64 { return int64(i) }))
	data[len(data)/2] ^= 1
	r := &Reader{Column: w.Column}
	r.Open(&memory{data: data}, &c.Meta)
	r.Skip(2999)
	if b, err := r.Read(1); err != nil || b.Values.Words[0] != 2999 || r.SkippedPages != int64(len(c.Pages)-1) {
		t.Errorf("%v, with %d of %d pages skipped", err, r.SkippedPages, len(c.Pages))
	}
	r.Open(&memory{data: data}, &c.Meta)
	if _, err := r.Read(3000); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("reading it all: %v", err)
	}
}

func TestBoundsAreShortAndHoldEveryValue(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "é", "日", "\U0010ffff", "\ud7ff", "\x7f", "\xff", "\x80", "\x00"})
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(piece.Draw(t, "start"), rapid.IntRange(0, 70).Draw(t, "n")) + strings.Join(rapid.SliceOf(piece).Draw(t, "end"), "")
	})
	rapid.Check(t, func(t *rapid.T) {
		c, values := Column{Type: thrift.ByteArray}, rapid.SliceOfN(text, 1, 3).Draw(t, "values")
		var e extremes
		e.add(c, Values{Strings: values})
		least, most := e.stored(c)
		if least == nil {
			return
		}
		if string(least) > slices.Min(values) || string(most) < slices.Max(values) || max(len(least), len(most)) > mostBound+1 {
			t.Fatalf("from %q to %q", least, most)
		}
		if !slices.ContainsFunc(values, func(s string) bool { return !utf8.ValidString(s) }) && (!utf8.Valid(least) || !utf8.Valid(most)) {
			t.Fatalf("%q or %q is not UTF-8", least, most)
		}
	})
}

func TestBoundsFollowTheOrderOfTheType(t *testing.T) {
	word := func(f float64) int64 { return int64(math.Float64bits(f)) }
	for _, test := range []struct {
		Column
		values Values
		want   Bounds
	}{
		{Column{Type: thrift.Int32}, Values{Words: []int64{1, -1}}, Bounds{Known: true, Least: Value{Word: -1}, Most: Value{Word: 1}}},
		{Column{Type: thrift.Int32, Unsigned: true}, Values{Words: []int64{1, -1}}, Bounds{Known: true, Least: Value{Word: 1}, Most: Value{Word: -1}}},
		{Column{Type: thrift.Double}, Values{Words: []int64{word(-1), word(-2)}}, Bounds{Known: true, Least: Value{Word: word(-2)}, Most: Value{Word: word(-1)}}},
		{Column{Type: thrift.Double}, Values{Words: []int64{0}}, Bounds{Known: true, Least: Value{Word: math.MinInt64}}},
		{Column{Type: thrift.Double}, Values{Words: []int64{0, word(math.NaN())}}, Bounds{}},
		{
			Column{Type: thrift.FixedLenByteArray, Width: 2, Decimal: true}, Values{Strings: []string{"\x00\x01", "\xff\xff"}},
			Bounds{Known: true, Least: Value{String: "\xff\xff"}, Most: Value{String: "\x00\x01"}},
		},
	} {
		var e extremes
		e.add(test.Column, test.values)
		if got := test.between(e.stored(test.Column)); got != test.want {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

// FuzzReader reads pages that have no checksum, so that damage reaches the decoders.
func FuzzReader(f *testing.F) {
	type row struct {
		Plain   *string  `parquet:",plain"`
		Indexed []string `parquet:",dict"`
		Delta   int64    `parquet:",delta"`
		Shared  string   `parquet:",delta"`
		Split   float64  `parquet:",split"`
		Flag    *bool
	}
	rows := []row{{new("a"), []string{"b", "c", "b"}, 5, "same", 1.5, new(true)}, {Shared: "sample"}}
	var columns []Column
	for version := 1; version <= 2; version++ {
		var b bytes.Buffer
		if err := parquet.Write(&b, rows, parquet.DataPageVersion(version)); err != nil {
			f.Fatal(err)
		}
		file, err := parquet.OpenFile(bytes.NewReader(b.Bytes()), int64(b.Len()))
		if err != nil {
			f.Fatal(err)
		}
		for i, c := range file.Metadata().RowGroups[0].Columns {
			leaf := file.Root().Columns()[i]
			columns = append(columns, Column{Type: c.MetaData.Type, MaxRep: uint8(leaf.MaxRepetitionLevel()), MaxDef: uint8(leaf.MaxDefinitionLevel())})
			f.Add(withoutChecksums(f, b.Bytes(), &c.MetaData), uint8(len(columns)-1))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, which uint8) {
		r := &Reader{Column: columns[int(which)%len(columns)]}
		r.Open(&memory{data: data}, &thrift.ColumnMetaData{TotalCompressedSize: int64(len(data)), NumValues: 10_000})
		b, err := r.Read(len(rows))
		if err == nil && len(entriesOf(r.Column, b)) < len(rows) {
			t.Errorf("%d entries for %d rows", b.Entries, len(rows))
		}
		if err != nil && strings.Contains(err.Error(), "runtime error") && !strings.Contains(err.Error(), "the page at byte") {
			t.Errorf("our own decoder panicked: %v", err)
		}
	})
}

func withoutChecksums(t testing.TB, file []byte, meta *thrift.ColumnMetaData) (data []byte) {
	var p pages
	p.open(&memory{data: file}, meta, 0)
	for err := p.advance(); !errors.Is(err, io.EOF); err = p.advance() {
		p.header.CRC = 0
		header, headerErr := Marshal(&p.header)
		body, bodyErr := p.stored()
		if err := errors.Join(err, headerErr, bodyErr); err != nil {
			t.Fatal(err)
		}
		data = append(append(data, header...), body...)
	}
	return data
}
