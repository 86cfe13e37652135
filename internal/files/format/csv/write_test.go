package csv

import (
	stdcsv "encoding/csv"
	"math"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/testing/filetest"
)

func write[T any](t rapid.TB, records []T, opts ...format.WriteOption) string {
	t.Helper()
	w, err := filetest.NewWriter[T](Format{}, opts...)
	if err != nil {
		t.Fatal(err)
	}
	text, err := filetest.Write(w, records...)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestWrittenText(t *testing.T) {
	type cells struct {
		Text *string `csv:"a;b"`
		N    *float64
	}
	type mixed struct {
		When time.Time
		Host netip.Addr
		Rare int `csv:"rare,omitempty"`
		Any  any
	}
	const head = "\"a;b\",N\n"
	for want, got := range map[string]string{
		head: write[cells](t, nil),
		head + ",1\n\"\",\nnull,-Infinity\n pad ,1e+21\n\"a,\"\"\n\",\n,\"\"\n": write(t, []cells{
			{nil, new(1.0)}, {new(""), nil}, {new("null"), new(math.Inf(-1))}, {new(" pad "), new(1e21)}, {new("a,\"\n"), nil}, {}}),
		head + "\"'=1+1\",-1\n\"'-2\",\n\"''@x\",\n'tis,\n": write(t, []cells{
			{new("=1+1"), new(-1.0)}, {new("-2"), nil}, {new("'@x"), nil}, {new("'tis"), nil}}, SpreadsheetSafe.Write(true)),
		"x;1,2340\n": write(t, []cells{{new("x"), new(1.234)}}, Separator.Write(';'), DecimalMark.Write(','), NoHeader.Write(true)),
		"When,Host,rare,Any\n1970-01-01T01:00:00.5+01:00,::1,,7\n": write(t, []mixed{{time.Unix(0, 5e8).In(time.FixedZone("", 3600)), netip.IPv6Loopback(), 0, 7}}),

		"a,b\n1,\n,2\n\"\",\n": write(t, []map[string]string{{"a": "1"}, {"b": "2"}, nil}),
		"_c0\n\"a|b\"\n\"\"\n": write(t, [][]string{{"a|b"}, {""}}),
	} {
		if got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

var awkwardText = rapid.OneOf(rapid.StringOf(rapid.SampledFrom([]rune("a1 ,;|\t\"\n\r='é\ufeff"))), rapid.Just("sep=;"))

func TestWhatIsWrittenReadsBack(t *testing.T) {
	type record struct {
		Name  string
		Note  *string
		Count *int32
		Share float64
	}
	records := rapid.Custom(func(t *rapid.T) record {
		return record{
			awkwardText.Draw(t, "name"), rapid.Ptr(awkwardText, true).Draw(t, "note"),
			rapid.Ptr(rapid.Int32(), true).Draw(t, "count"), float64(rapid.IntRange(-5000, 5000).Draw(t, "share")) / 1000,
		}
	})
	rapid.Check(t, func(r *rapid.T) {
		separator := Separator.Write(rapid.SampledFrom([]rune(separators)).Draw(r, "separator"))
		mark := DecimalMark.Write(rapid.SampledFrom([]rune(".,")).Draw(r, "mark"))
		safe := SpreadsheetSafe.Both(rapid.Bool().Draw(r, "safe"))
		want := rapid.SliceOfN(records, 1, 5).Draw(r, "records")
		text := write(r, want, separator, mark, safe)
		if got := read[record](t, text, []int64{5}, safe); !reflect.DeepEqual(got.Records, want) {
			r.Fatalf("%q came back as %v", text, got)
		}

		width := rapid.IntRange(1, 3).Draw(r, "width")
		rows := rapid.SliceOfN(rapid.SliceOfN(awkwardText, width, width), 1, 5).Draw(r, "rows")
		text = write(r, rows, separator, safe)
		if got := read[[]string](t, text, nil, safe); !reflect.DeepEqual(got.Records, rows) {
			r.Fatalf("%q came back as %q, %v, %v", text, got.Records, got.Bad, got.Err)
		}
		text = write(r, rows, NoHeader.Write(true))
		if got, err := stdcsv.NewReader(strings.NewReader(text)).ReadAll(); err != nil || !strings.Contains(text, "\r\n") && !reflect.DeepEqual(got, rows) {
			r.Fatalf("encoding/csv reads %q as %q, %v", text, got, err)
		}
	})
}

func TestValuesThatHoldTheSeparatorAreQuoted(t *testing.T) {
	type row struct {
		N    int
		X    float64
		When time.Time
	}
	rows := []row{{-1, 0.5, time.Unix(0, 0).UTC()}}
	for want, got := range map[string]string{
		`-1,"0,5",1970-01-01T00:00:00Z`:   write(t, rows, NoHeader.Write(true), DecimalMark.Write(',')),
		`"-1"-0.5-"1970-01-01T00:00:00Z"`: write(t, rows, NoHeader.Write(true), Separator.Write('-')),
		`-1§0.5§1970-01-01T00:00:00Z`:     write(t, rows, NoHeader.Write(true), Separator.Write('§')),
	} {
		if got != want+"\n" {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

type counter int

func (c *counter) MarshalText() ([]byte, error) {
	*c++
	return []byte("counted"), nil
}

func TestMethodsAreGivenCopies(t *testing.T) {
	rows := make([]struct{ N counter }, 1)
	if text := write(t, rows); text != "N\ncounted\n" || rows[0].N != 0 {
		t.Errorf("wrote %q and left %v", text, rows)
	}
}
