package csv

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/testing/filetest"
)

// An answer is what Spark and others made of a public file. A null is decoded as "".
type answer struct {
	Format, Path string
	Options      struct {
		Header  bool
		Comment string
	}
	Columns       []string
	Count         int
	Rows          [][]string
	DropMalformed *[][]string `json:"rows_dropmalformed"`
	DuckDB        json.RawMessage
	OtherPatterns map[string][][]string `json:"rows_for_other_patterns"`

	NonNull map[string]int `json:"non_null"`
	Sums    map[string]string
	TopBy   string  `json:"top10_by"`
	Top     [][]any `json:"top10"`
}

// options leaves the separator to be detected.
func (a *answer) options() options {
	opts := options{NoHeader.Read(!a.Options.Header)}
	if a.Options.Comment != "" {
		opts = append(opts, Comment.Read(rune(a.Options.Comment[0])))
	}
	return opts
}

func sizesUpTo(n int64) []int64 {
	if n > 1000 {
		return []int64{0, n / 7}
	}
	var sizes []int64
	for size := range n + 1 {
		sizes = append(sizes, size)
	}
	return sizes
}

func sameRows(a, b [][]string) bool { return slices.EqualFunc(a, b, slices.Equal) }

func TestPublicFiles(t *testing.T) {
	answers := filetest.Must(filepath.Glob(filetest.Data(t, "csv/*/*.expected.json")))
	if len(answers) == 0 {
		t.Fatal("found no files")
	}
	for _, answerPath := range answers {
		path := strings.TrimSuffix(answerPath, ".expected.json")
		t.Run(filepath.Base(path), func(t *testing.T) {
			want := filetest.Answer[answer](t, answerPath)
			if strings.Contains(string(want.DuckDB), `\r\n`) { // which RFC 4180 keeps inside quotes, and Spark does not
				want.Rows = filetest.Answer[struct{ DuckDB [][]string }](t, answerPath).DuckDB
			}
			wellFormed := cmp.Or(want.DropMalformed, &want.Rows)
			strict, ragged := newReader[[]string](t, want.options()...), newReader[[]string](t, append(want.options(), Ragged.Read(true))...)
			for _, size := range sizesUpTo(filetest.Must(os.Stat(path)).Size()) {
				got, all := filetest.ReadAll(strict, path, size), filetest.ReadAll(ragged, path, size)
				if got.Err != nil || len(got.Records)+len(got.Bad) != want.Count || len(all.Records) != want.Count ||
					want.Rows != nil && (!sameRows(got.Records, *wellFormed) || !sameRows(all.Records, want.Rows)) {
					t.Fatalf("in pieces of %d: %.500s\nand ragged: %.500s", size, fmt.Sprint(got), fmt.Sprint(all))
				}
			}
			records := filetest.ReadAll(newReader[map[string]string](t, append(want.options(), Ragged.Read(true))...), path, 0).Records
			if len(records) > 0 && !slices.Equal(slices.Sorted(maps.Keys(records[0])), slices.Sorted(slices.Values(want.Columns))) {
				t.Errorf("a record is %v, want columns %q", records[0], want.Columns)
			}
			checkAggregates(t, records, want)
		})
	}
}

func checkAggregates(t *testing.T, records []map[string]string, want answer) {
	nonNull, sums, counts := map[string]int{}, map[string]float64{}, map[string]int{}
	for _, r := range records {
		for column := range want.NonNull {
			if r[column] != "" {
				nonNull[column]++
			}
		}
		for column := range want.Sums {
			sums[column] += filetest.Must(strconv.ParseFloat(cmp.Or(r[column], "0"), 64))
		}
		counts[r[want.TopBy]]++
	}
	if !maps.Equal(nonNull, want.NonNull) {
		t.Errorf("values in each column: %v, want %v", nonNull, want.NonNull)
	}
	for column, sum := range want.Sums {
		if math.Abs(sums[column]-filetest.Must(strconv.ParseFloat(sum, 64))) > 1e-6 {
			t.Errorf("%s sums to %v, want %s", column, sums[column], sum)
		}
	}
	for _, top := range want.Top {
		if got := counts[top[0].(string)]; fmt.Sprint(got) != fmt.Sprint(top[1]) {
			t.Errorf("%v has %d rows, want %v", top[0], got, top[1])
		}
	}
}

func TestPublicFilesIntoStructs(t *testing.T) {
	type strike struct {
		FlightDate time.Time
		Cost       int  `csv:"Cost Total $"`
		Speed      *int `csv:"Speed IAS in knots"`
	}
	path := filetest.Data(t, "csv/tables/birdstrikes.csv")
	var cost, speed int
	for _, s := range filetest.ReadAll(newReader[strike](t), path, 100_000).Records {
		cost, speed = cost+s.Cost, speed+*cmp.Or(s.Speed, new(0))
	}
	got := map[string]string{"Cost Total $": fmt.Sprint(cost), "Speed IAS in knots": fmt.Sprint(speed)}
	if want := filetest.Answer[answer](t, path+".expected.json").Sums; !maps.Equal(got, want) {
		t.Errorf("sums %v, want %v", got, want)
	}

	type car struct{ Price float64 }
	cars := filetest.ReadAll(newReader[car](t, Ragged.Read(true)), filetest.Data(t, "csv/spark-csv/cars.tsv"), 0)
	if !reflect.DeepEqual(cars.Records, []car{{80000.65}, {35000}, {5000.10}}) {
		t.Errorf("got %v", cars)
	}
}

func TestReportedFaults(t *testing.T) {
	cases := 0
	for _, answerPath := range filetest.Must(filepath.Glob(filetest.Data(t, "reports/*/expected.json"))) {
		if filetest.Answer[struct{ Format string }](t, answerPath).Format != "csv" {
			continue
		}
		cases++
		want := filetest.Answer[answer](t, answerPath)
		patterns := map[string][][]string{want.Path: want.Rows}
		maps.Copy(patterns, want.OtherPatterns)
		for pattern, rows := range patterns {
			for _, size := range sizesUpTo(64) {
				got := filetest.ReadAll(newReader[map[string]string](t, want.options()...), filepath.Dir(answerPath)+"/"+pattern, size)
				if got.Err != nil || got.Bad != nil || !sameRows(sorted(rowsOf(got.Records, want.Columns)), sorted(rows)) {
					t.Fatalf("%s, %s in pieces of %d: %v", answerPath, pattern, size, got)
				}
			}
		}
	}
	if cases == 0 {
		t.Fatal("found no cases")
	}
}

func rowsOf(records []map[string]string, columns []string) [][]string {
	rows := make([][]string, len(records))
	for i, r := range records {
		for _, column := range columns {
			rows[i] = append(rows[i], r[column])
		}
	}
	return rows
}

func sorted(rows [][]string) [][]string {
	return slices.SortedFunc(slices.Values(rows), slices.Compare)
}

func TestDirectoriesAreColumns(t *testing.T) {
	type row struct {
		Name string
		Year *int
		Zone string `csv:",omitempty"`
	}
	dir := filetest.Put(t, filepath.ToSlash(t.TempDir()), map[string]string{
		"zone=a/year=2026/x.csv":                       "name,year\nann,1\n",
		"zone=a/year=__HIVE_DEFAULT_PARTITION__/x.csv": "name,zone\nbo,own\n",
		"bare/year=7/x.csv":                            "cy,z\n",
		"wrong/year=x/x.csv":                           "name\ndi\n",
	})
	for _, c := range []struct {
		path string
		r    filetest.Reader[row]
		want []row
	}{
		{"/zone=a", newReader[row](t), []row{{"ann", new(2026), "a"}, {"bo", nil, "own"}}},
		{"/bare", newReader[row](t, NoHeader.Read(true)), []row{{"cy", new(7), "z"}}},
	} {
		if got := filetest.ReadAll(c.r, dir+c.path, 3); !reflect.DeepEqual(got.Records, c.want) {
			t.Errorf("%s: %v", c.path, got)
		}
	}
	if got := filetest.ReadAll(newReader[map[string]string](t), dir+"/zone=a", 0); fmt.Sprint(got.Records) != "[map[name:ann year:2026] map[name:bo year: zone:own]]" {
		t.Errorf("as maps: %v", got)
	}
	if got := filetest.ReadAll(newReader[[]string](t), dir+"/wrong", 0); fmt.Sprint(got.Records) != "[[di x]]" {
		t.Errorf("as slices: %v", got)
	}
	filetest.WantError(t, filetest.ReadAll(newReader[row](t), dir+"/wrong", 0).Err, "year=x does not fit field Year", "not a number")
}
