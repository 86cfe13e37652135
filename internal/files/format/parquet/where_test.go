package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	thrift "github.com/parquet-go/parquet-go/format"

	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/format/parquet/chunk"
	"github.com/iskra-go/iskra/internal/files/read/listing"
	"github.com/iskra-go/iskra/internal/files/read/where"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
)

func is(column, op string, value any) format.ReadOption {
	return format.Where.Read(where.New(column, op, value))
}

// selected gives the records that match and the rows that are bad, and what the tasks counted.
func selected[T any](t testing.TB, path string, opts ...format.ReadOption) (records []T, bad []int64, m *metrics.Task) {
	t.Helper()
	task := Task()
	task.OnBad = func(b format.BadRecord) error { bad = append(bad, b.Offset); return nil }
	records, err := Read(task, Must(NewReader[T](Format{}, opts...)), path, 0)
	if err != nil {
		t.Fatal(err)
	}
	return records, bad, task.Metrics
}

func whereError[T any](path string, opts ...format.ReadOption) error {
	r, err := NewReader[T](Format{}, opts...)
	if err == nil {
		_, err = Read(Task(), r, path, 0)
	}
	return err
}

// reading has columns that rise slowly, so that statistics rule out much.
type reading struct {
	ID    int64
	Count *uint32
	Level float64
	Name  string
	Trail []int32
}

func TestWhereEqualsFilterWhateverIsSkipped(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	rows := make([]reading, 20_000)
	for i := range rows {
		n := i/50 + r.IntN(3)
		rows[i] = reading{int64(i), new(uint32(n) + math.MaxInt32 - 200), float64(n - 200), fmt.Sprintf("%04d", n), make([]int32, r.IntN(3))}
		if i/1500%3 == 1 || i%17 == 0 {
			rows[i].Count = nil
		}
		if i%3001 == 0 {
			rows[i].Level = math.NaN()
		}
	}
	byLibrary := func(opts ...parquet.WriterOption) []byte {
		var b bytes.Buffer
		if err := parquet.Write(&b, rows, append(opts, parquet.PageBufferSize(2000), parquet.MaxRowsPerRowGroup(3000))...); err != nil {
			t.Fatal(err)
		}
		return b.Bytes()
	}
	files := map[string][]byte{
		"ours":       encodeWithin(t, 1, rows, format.Compression.Write("none")),
		"page index": byLibrary(parquet.DataPageStatistics(false)),
		"page headers": rewriteFooter(t, byLibrary(parquet.DataPageStatistics(true), parquet.DataPageVersion(1)), func(_ *thrift.FileMetaData, c *thrift.ColumnChunk) {
			c.ColumnIndexOffset = 0
		}),
	}
	for name, data := range files {
		path := saveBytes(t, data)
		var groups, pages int64
		for range 60 {
			kept, opts := slices.Clone(rows), []format.ReadOption(nil)
			for range 1 + r.IntN(2) {
				option, filter := randomCondition(r)
				opts = append(opts, option)
				kept = slices.DeleteFunc(kept, func(row reading) bool { return !filter(row) })
			}
			got, _, m := selected[reading](t, path, opts...)
			if !slices.EqualFunc(got, kept, func(a, b reading) bool { return a.ID == b.ID && a.Name == b.Name && len(a.Trail) == len(b.Trail) }) {
				t.Fatalf("%s: %v gave %d records, want %d", name, opts, len(got), len(kept))
			}
			groups += m.SkippedRowGroups
			pages += m.SkippedPages
		}
		_, _, m := selected[reading](t, path, is("Name", "=", "0123"))
		if groups == 0 || pages == 0 || m.SkippedRecords > 1500 {
			t.Errorf("%s: %d row groups and %d pages were skipped, and one name tested %d records", name, groups, pages, m.SkippedRecords)
		}
	}
}

func randomCondition(r *rand.Rand) (format.ReadOption, func(reading) bool) {
	op, n := []string{"=", "!=", "<", "<=", ">", ">="}[r.IntN(6)], r.IntN(420)-10
	switch r.IntN(4) {
	case 0:
		count := uint32(n) + math.MaxInt32 - 200
		return is("count", op, count), func(row reading) bool { return row.Count != nil && holds(*row.Count, op, count) }
	case 1:
		return is("Level", op, n-200), func(row reading) bool { return holds(row.Level, op, float64(n-200)) }
	case 2:
		ids := []int64{int64(50 * n), r.Int64N(20_000)}
		return is("ID", "in", ids), func(row reading) bool { return slices.Contains(ids, row.ID) }
	}
	name := fmt.Sprintf("%04d", n)
	return is("Name", op, name), func(row reading) bool { return holds(row.Name, op, name) }
}

func holds[T uint32 | float64 | string](a T, op string, b T) bool {
	switch op {
	case "=":
		return a == b
	case "!=":
		return a != b
	case "<":
		return a < b
	case "<=":
		return a <= b
	case ">":
		return a > b
	}
	return a >= b
}

// rewriteFooter calls edit for each column chunk of a file.
func rewriteFooter(t testing.TB, data []byte, edit func(*thrift.FileMetaData, *thrift.ColumnChunk)) []byte {
	t.Helper()
	meta := Must(parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true))).Metadata()
	for _, g := range meta.RowGroups {
		for i := range g.Columns {
			edit(meta, &g.Columns[i])
		}
	}
	footer := Must(chunk.Marshal(meta))
	body := data[:len(data)-trailer-int(binary.LittleEndian.Uint32(data[len(data)-trailer:]))]
	return slices.Concat(body, binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), []byte(magic))
}

func TestDoubtfulStatisticsSkipNothing(t *testing.T) {
	type named struct{ Name string }
	data := Must(encode([]named{{"apple"}, {"Zürich"}, {"zoology"}, {"école"}}))
	for name, test := range map[string]struct {
		wanted    string
		stats     thrift.Statistics
		unordered bool
	}{
		"absent":          {wanted: "apple"},
		"half absent":     {wanted: "apple", stats: thrift.Statistics{MinValue: []byte("b")}},
		"signed":          {wanted: "Zürich", stats: thrift.Statistics{Min: []byte("école"), Max: []byte("ü")}},
		"no column order": {wanted: "apple", stats: thrift.Statistics{MinValue: []byte("x"), MaxValue: []byte("z")}, unordered: true},
		"cut short":       {wanted: "école", stats: thrift.Statistics{MinValue: []byte("Z"), MaxValue: []byte("éc")}},
		"reversed":        {wanted: "apple", stats: thrift.Statistics{MinValue: []byte("école"), MaxValue: []byte("Zürich")}},
	} {
		path := saveBytes(t, rewriteFooter(t, data, func(meta *thrift.FileMetaData, c *thrift.ColumnChunk) {
			c.MetaData.Statistics = test.stats
			if test.unordered {
				meta.ColumnOrders = nil
			}
		}))
		if got, _, _ := selected[named](t, path, is("Name", "=", test.wanted)); len(got) != 1 {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhereComparesAsTheFieldDoes(t *testing.T) {
	type stored struct {
		Amount string    `parquet:",decimal(2:9)"`
		Day    time.Time `parquet:",date"`
	}
	march := func(day int) time.Time { return time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC) }
	path := save(t, stored{"0.07", march(1)}, stored{"9.50", march(2)}, stored{"10.00", march(3)})
	type (
		cents struct {
			Amount int64 `parquet:",decimal(2:9)"`
		}
		maps = map[string]any
	)
	for i, test := range [][2]int{
		{matching[struct{ Amount float64 }](t, path, is("Amount", "=", 0.07)), 1},
		{matching[cents](t, path, is("Amount", ">=", 950)), 2},
		{matching[stored](t, path, is("Amount", ">", 9.5)), 1},
		{matching[stored](t, path, is("Amount", "in", []string{"10", "9.5"})), 2},
		{matching[struct{ Amount string }](t, path, is("Amount", ">", "9")), 2},
		{matching[struct{ Amount any }](t, path, is("Amount", "<", big.NewRat(8, 100))), 1},
		{matching[maps](t, path, is("Amount", "=", 0.07)), 1},
		{matching[maps](t, path, is("Amount", "<", 10)), 2},
		{matching[stored](t, path, is("Day", ">", march(2).Add(-time.Nanosecond))), 2},
		{matching[struct{ Day string }](t, path, is("Day", "<=", "2026-03-02")), 2},
		{matching[maps](t, path, is("Day", "=", "2026-03-02")), 1},
		{matching[struct {
			Added int `parquet:",allowmissing"`
		}](t, path, is("Added", "=", 0)), 0},
	} {
		if test[0] != test[1] {
			t.Errorf("case %d: %d records, want %d", i, test[0], test[1])
		}
	}
	WantError(t, whereError[stored](path, is("Price", "=", 1)), `"Price"`, "Amount, Day")
	WantError(t, whereError[stored](path, is("Day", "=", 1)), "time.Time")
	WantError(t, whereError[stored](path, is("Amount", "=", "much")), "decimal", `"much"`)
	WantError(t, whereError[reading](path, is("Trail", "=", 1)), "cannot be compared")
	WantError(t, whereError[maps](path, is("Price", "=", 1)), path, `"Price"`, "Amount, Day")
	WantError(t, whereError[maps](path, is("Day", "=", true)), path, "is date", "time.Time")
}

func matching[T any](t *testing.T, path string, opts ...format.ReadOption) int {
	t.Helper()
	records, _, _ := selected[T](t, path, opts...)
	return len(records)
}

func TestWhereWithNullsAndBadRecords(t *testing.T) {
	type stored struct {
		A, B *int
		Name *string
	}
	type narrow struct {
		A, B int8
		Name string
	}
	path := save(t, stored{new(1), new(1), new("")}, stored{nil, new(1), nil}, stored{new(300), new(1), nil}, stored{new(300), new(2), nil}, stored{new(2), nil, new("x")})
	for _, test := range []struct {
		opts []format.ReadOption
		want string
	}{
		{[]format.ReadOption{is("A", "=", 1)}, "[{1 1 }] [2 3]"},
		{[]format.ReadOption{is("A", "!=", 1)}, "[] [2 3 4]"},
		{[]format.ReadOption{is("A", "=", 1), is("B", "=", 1)}, "[{1 1 }] [2]"},
		{[]format.ReadOption{is("Name", "!=", "x")}, "[{1 1 }] []"},
	} {
		if got, bad, _ := selected[narrow](t, path, test.opts...); fmt.Sprint(got, bad) != test.want {
			t.Errorf("got %v %v, want %s", got, bad, test.want)
		}
	}
}

// oneAtATime is the outlet of records that it knows to be large.
type oneAtATime struct {
	format.Outlet
	decoded *int
	t       *testing.T
}

func (o oneAtATime) Room(int) record.Batch { return o.Outlet.Room(1) }

func (o oneAtATime) Advance(n int) error {
	if *o.decoded > 1 {
		o.t.Fatalf("%d records were decoded at once", *o.decoded)
	}
	*o.decoded = 0
	return o.Outlet.Advance(n)
}

var unmarshalled int

type counted struct{}

func (*counted) MarshalText() ([]byte, error) { return nil, nil }
func (*counted) UnmarshalText([]byte) error   { unmarshalled++; return nil }

func TestWhereDecodesNoMoreThanThereIsRoomFor(t *testing.T) {
	type row struct {
		ID      int
		Padding counted
	}
	file, given := Must(listing.List(t.Context(), save(t, make([]wide, 300)...)))[0], 0
	out := oneAtATime{NewOutlet(func(row) { given++ }), &unmarshalled, t}
	err := Must(NewReader[row](Format{}, is("ID", ">=", 0))).Read(Task(), format.Piece{File: file, End: format.Whole}, out)
	if err != nil || given != 300 {
		t.Errorf("%d records, %v", given, err)
	}
}
