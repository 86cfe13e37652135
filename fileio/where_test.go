package fileio_test

import (
	"cmp"
	"database/sql"
	stdjson "encoding/json"
	"fmt"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/csvio"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/testing/apptest"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
	"github.com/iskra-go/iskra/jsonio"
	"github.com/iskra-go/iskra/parquetio"
	"github.com/iskra-go/iskra/textio"
)

type visit struct {
	ID    int
	Shop  int8
	Day   time.Time
	City  *string
	Big   uint64
	Score float32
	Paid  *bool
}

var cities = []string{"Graz", "Köln", "Lund", "a/b=c", "10", "9"}

func march(day int) time.Time { return time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC) }

func randomVisit(r *rand.Rand, id int) visit {
	v := visit{ID: id, Shop: int8(r.IntN(4) - 1), Day: march(r.IntN(3)), Big: 1<<63 + r.Uint64N(4) - 2, Score: float32(r.IntN(5)) / 10}
	if r.IntN(4) > 0 {
		v.City = &cities[r.IntN(len(cities))]
	}
	if r.IntN(4) > 0 {
		v.Paid = new(r.IntN(2) == 0)
	}
	return v
}

// randomOperand gives a value for a column, and how a visit compares with it unless that has a null.
func randomOperand(r *rand.Rand, column string) (value any, compare func(visit) (order int, ok bool)) {
	switch column {
	case "Shop":
		x := float64(r.IntN(8)-3) / 2
		return x, func(v visit) (int, bool) { return cmp.Compare(float64(v.Shop), x), true }
	case "Day":
		x := march(r.IntN(3)).Add(time.Duration(r.IntN(2))).In(time.FixedZone("", 7200))
		return x, func(v visit) (int, bool) { return v.Day.Compare(x), true }
	case "City":
		x := cities[r.IntN(len(cities))]
		return []byte(x), func(v visit) (int, bool) { return cmp.Compare(*cmp.Or(v.City, &x), x), v.City != nil }
	case "Big":
		x := math.MaxInt64 - r.Int64N(3)
		return x, func(v visit) (int, bool) { return cmp.Compare(v.Big, uint64(x)), true }
	case "Score":
		x := float32(r.IntN(5)) / 10
		return x, func(v visit) (int, bool) { return cmp.Compare(v.Score, x), true }
	}
	x := r.IntN(2) == 0
	return x, func(v visit) (int, bool) {
		return cmp.Compare(fmt.Sprint(*cmp.Or(v.Paid, &x)), fmt.Sprint(x)), v.Paid != nil
	}
}

// randomCondition gives an option, and the filter that means the same.
func randomCondition(r *rand.Rand) (fileio.ReadOption, func(visit) bool) {
	column := []string{"Shop", "Day", "City", "Big", "Score", "Paid"}[r.IntN(6)]
	op := []string{"=", "!=", "<", "<=", ">", ">=", "in"}[r.IntN(7)]
	if op != "in" {
		value, compare := randomOperand(r, column)
		orders := map[string][]int{"=": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}[op]
		return fileio.Where(column, op, value), func(v visit) bool {
			order, ok := compare(v)
			return ok && slices.Contains(orders, order)
		}
	}
	values := make([]any, r.IntN(4))
	compares := make([]func(visit) (int, bool), len(values))
	for i := range values {
		values[i], compares[i] = randomOperand(r, column)
	}
	return fileio.Where(column, op, values), func(v visit) bool {
		return slices.ContainsFunc(compares, func(compare func(visit) (int, bool)) bool {
			order, ok := compare(v)
			return ok && order == 0
		})
	}
}

// printIDs gives the sorted IDs of the records, in whatever type they have them.
func printIDs[T any](t *testing.T, r iskra.RDD[T], id func(T) any) string {
	t.Helper()
	records, err := r.Collect(t.Context())
	if err != nil {
		t.Fatalf("%v\n%s", err, r.Explain())
	}
	var ids []string
	for _, record := range records {
		ids = append(ids, fmt.Sprint(id(record)))
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

func TestWhereEqualsFilter(t *testing.T) {
	everywhere(t, func(t *testing.T, dir string) {
		app := iskratest.Start(t)
		for seed, columns := range [][]string{nil, {"Shop", "City"}, {"Day", "Paid"}, {"Score", "Big"}} {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			visits := make([]visit, 300)
			for i := range visits {
				visits[i] = randomVisit(r, i)
			}
			var layout []fileio.WriteOption
			if columns != nil {
				layout = append(layout, fileio.PartitionBy(columns...))
			}
			csv, json, parquet := fmt.Sprint(dir, "/csv", seed), fmt.Sprint(dir, "/json", seed), fmt.Sprint(dir, "/parquet", seed)
			all := iskra.Parallelize(app, visits, 1)
			err := cmp.Or(csvio.Write(t.Context(), all, csv, layout...), jsonio.Write(t.Context(), all, json, layout...), parquetio.Write(t.Context(), all, parquet, layout...))
			if err != nil {
				t.Fatal(err)
			}
			for range 15 {
				opts, kept := []fileio.ReadOption{fileio.SplitSize(int64(2000 << r.IntN(5)))}, slices.Clone(visits)
				for range 1 + r.IntN(2) {
					option, filter := randomCondition(r)
					opts = append(opts, option)
					kept = slices.DeleteFunc(kept, func(v visit) bool { return !filter(v) })
				}
				glob := []string{"", "/*", "/**/part-*"}[r.IntN(3)]
				id := func(v visit) any { return v.ID }
				structs, want := csvio.Read[visit](app, csv+glob, opts...), printIDs(t, iskra.Parallelize(app, kept, 1), id)
				for name, got := range map[string]string{
					"CSV structs":     printIDs(t, structs, id),
					"CSV maps":        printIDs(t, csvio.Read[map[string]string](app, csv+glob, opts...), func(m map[string]string) any { return m["ID"] }),
					"JSON structs":    printIDs(t, jsonio.Read[visit](app, json+glob, opts...), id),
					"JSON maps":       printIDs(t, jsonio.Read[map[string]any](app, json+glob, opts...), func(m map[string]any) any { return m["ID"] }),
					"Parquet structs": printIDs(t, parquetio.Read[visit](app, parquet+glob, opts...), id),
					"Parquet maps":    printIDs(t, parquetio.Read[map[string]any](app, parquet+glob, opts...), func(m map[string]any) any { return m["ID"] }),
				} {
					if got != want {
						t.Fatalf("seed %d, %s: got %s\nwant %s\n%s", seed, name, got, want, structs.Explain())
					}
				}
			}
		}
	})
}

type numbered struct {
	ID   int
	N    int
	Name string
}

// outcome reads one file, and gives its records and then those that are bad.
func outcome[T any](t *testing.T, app *iskra.App, read func(*iskra.App, string, ...fileio.ReadOption) iskra.RDD[T], name, text string, opts ...fileio.ReadOption) string {
	t.Helper()
	bad := iskra.NewCounter(app, "bad")
	opts = append(opts, fileio.OnBadRecord(func(fileio.BadRecord) error {
		bad.Add(1)
		return nil
	}))
	records, err := read(app, Put(t, t.TempDir(), map[string]string{name: text}), opts...).Collect(t.Context())
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%v, %d bad", records, bad.Value())
}

func TestWhereWithNullsAndBadRecords(t *testing.T) {
	type (
		texts    = map[string]string
		anys     = map[string]any
		optional struct {
			ID int
			N  int `csv:",omitempty"`
		}
		unusual struct {
			N int `json:"n,string"`
			V sql.NullInt64
			A any
		}
	)
	app := iskratest.Start(t)
	w := fileio.Where
	deep := strings.Repeat("[", 600) + strings.Repeat("]", 600)
	const csv = "id,n,name\n1,5,a\n2,,\n3,NA,\"\"\nx,0,b\n5,y,c\n6,7\n"
	const json = `{"id":1,"n":5,"name":"a"}
{"id":2,"name":null}
{"id":3,"N":null,"name":""}
{"id":"x","n":0,"name":"b"}
{"id":5,"n":"y","name":"c"}
{"id":6,"n":7
null`
	for i, test := range [][2]string{
		{outcome(t, app, csvio.Read[numbered], "f", csv, w("n", "!=", 0)), "[{1 5 a}], 2 bad"},
		{outcome(t, app, csvio.Read[numbered], "f", csv, w("n", "<=", 0)), "[], 3 bad"},
		{outcome(t, app, csvio.Read[numbered], "f", csv, w("n", "!=", 0), w("NAME", "<", "c")), "[{1 5 a}], 1 bad"},
		{outcome(t, app, csvio.Read[numbered], "f", "id,n,name\n1,1,\n2,2,\"\"\n", w("name", "=", "")), "[{2 2 }], 0 bad"},
		{outcome(t, app, csvio.Read[optional], "f", "id\n1\n", w("n", "=", 0)), "[], 0 bad"},
		{outcome(t, app, csvio.Read[texts], "f", csv, w("n", ">", 0.5)), "[map[id:1 n:5 name:a]], 2 bad"},
		{outcome(t, app, csvio.Read[texts], "f", "a;b\n1,5;x\n1,000;y\n", w("a", ">", 1)), "[map[a:1,5 b:x]], 0 bad"},
		{outcome(t, app, csvio.Read[texts], "f", "a\n0.10\n0.2\n", w("a", "=", big.NewRat(1, 10))), "[map[a:0.10]], 0 bad"},
		{outcome(t, app, csvio.Read[texts], "f", "a\n03/04/2026\n25/03/2026\n", w("a", ">", march(31))), "[map[a:03/04/2026]], 0 bad"},
		{outcome(t, app, csvio.Read[texts], "f", "a\n1h\n90s\n", w("a", "<", time.Hour)), "[map[a:90s]], 0 bad"},
		{outcome(t, app, csvio.Read[texts], "f", "a\nNaN\n1\n", w("a", "!=", 1)), "[map[a:NaN]], 0 bad"},
		{outcome(t, app, csvio.Read[texts], "f", "a,b\n\"1.234\",\"0,5\"\n", w("a", ">", 5)), "[map[a:1.234 b:0,5]], 0 bad"},
		{outcome(t, app, csvio.Read[texts], "f", "a\n0.1\n", w("a", "in", []any{big.NewRat(1, 10), 2})), "[map[a:0.1]], 0 bad"},
		{outcome(t, app, csvio.Read[texts], "k=x/f", "a\n1\n2\n", w("k", "=", 1), w("a", "=", 1)), "[], 1 bad"},

		{outcome(t, app, jsonio.Read[numbered], "f", json, w("n", "!=", 0)), "[{1 5 a}], 2 bad"},
		{outcome(t, app, jsonio.Read[numbered], "f", json, w("n", "<=", 0)), "[], 3 bad"},
		{outcome(t, app, jsonio.Read[numbered], "f", json, w("n", "!=", 0), w("NAME", "<", "c")), "[{1 5 a}], 1 bad"},
		{outcome(t, app, jsonio.Read[numbered], "f", json, w("name", "=", "")), "[{3 0 }], 1 bad"},
		{outcome(t, app, jsonio.Read[numbered], "f", `{"n":1,"x":`+deep+`,"\u006e":2}`, w("n", "=", 2)), "[{0 2 }], 0 bad"},
		{outcome(t, app, jsonio.Read[numbered], "f", "{\"n\":1,\"name\":\"\xff\"}", w("n", "=", 2)), "[], 0 bad"},
		{outcome(t, app, jsonio.Read[unusual], "f", `{"n":"1"}`+"\n"+`{"n":"2"}`, w("n", "=", 2)), "[{2 {0 false} <nil>}], 0 bad"},
		{outcome(t, app, jsonio.Read[unusual], "f", `{"v":{"Valid":true}}`+"\n"+`{"v":{}}`, w("v", "=", 0)), "[{0 {0 true} <nil>}], 0 bad"},
		{outcome(t, app, jsonio.Read[unusual], "f", `{"a":2}`+"\n"+`{"a":true}`+"\n"+`{"a":[2]}`, w("a", "=", 2)), "[{0 {0 false} 2}], 2 bad"},
		{outcome(t, app, jsonio.Read[struct{ N stdjson.Number }], "f", "{\"n\":9}\n{\"n\":1e1}", w("n", ">", 9)), "[{1e1}], 0 bad"},
		{outcome(t, app, jsonio.Read[anys], "f", json, w("n", ">", 0)), "[map[id:1 n:5 name:a]], 2 bad"},
		{outcome(t, app, jsonio.Read[any], "f", "1\n[2]\n{\"n\":3}", w("n", ">", 0)), "[map[n:3]], 0 bad"},
		{outcome(t, app, jsonio.Read[map[string]int], "f", `{"n":0}`+"\n"+`{"n":null}`, w("n", "=", 0)), "[map[n:0]], 0 bad"},
		{outcome(t, app, jsonio.Read[texts], "k=x/f", `{"a":"1"}`+"\n"+`{"a":"2"}`, w("k", "=", 1), w("a", "=", 1)), "[], 1 bad"},
	} {
		if test[0] != test[1] {
			t.Errorf("case %d: got %s, want %s", i, test[0], test[1])
		}
	}
}

func TestWhereFollowsTheFormatsRulesForDirectories(t *testing.T) {
	app := startLocal(t)
	for extension, read := range map[string]func(*iskra.App, string, ...fileio.ReadOption) iskra.RDD[numbered]{
		"csv": csvio.Read[numbered], "json": jsonio.Read[numbered],
	} {
		with, without := "id,n,name\n1,2,a\n", "id,name\n2,b\n"
		if extension == "json" {
			with, without = `{"id":1,"n":2,"name":"a"}`, `{"id":2,"name":"b"}`
		}
		dir := Put(t, t.TempDir(), map[string]string{
			"t/_N=01/a": with, "t/_N=01/b": without, "t/_N=2/a": "\x00 never read", "t/_N=__HIVE_DEFAULT_PARTITION__/a": with,
			"unparsed/n=x/a": with,
		})
		// Below the path a directory overrides the file. In the path it only stands in.
		iskratest.Equal(t, read(app, dir+"/t", fileio.Where("n", "!=", 2)), numbered{1, 1, "a"}, numbered{2, 1, "b"})
		for _, glob := range []string{"", "/**/*"} {
			iskratest.Equal(t, read(app, dir+"/t/_N=01"+glob, fileio.Where("n", "=", 2)), numbered{1, 2, "a"})
			iskratest.Equal(t, read(app, dir+"/t/_N=01"+glob, fileio.Where("n", "=", 1)), numbered{2, 1, "b"})
			iskratest.Equal(t, read(app, dir+"/t"+glob, fileio.Where("n", ">", 2)))
		}
		_, err := read(app, dir+"/unparsed", fileio.Where("n", "=", 1)).Count(t.Context())
		WantError(t, err, "directory n=x does not fit")
		_, err = read(app, dir+"/absent", fileio.Where("n", "=", 1)).Count(t.Context())
		WantError(t, err, "matches no file")
	}
}

func TestWhereTestsAMapByADirectoryInItsPath(t *testing.T) {
	app, dir := startLocal(t), t.TempDir()
	r, layout := iskra.Parallelize(app, []struct{ ID, N, Name string }{{"1", "2", "a"}}, 1), fileio.PartitionBy("N")
	err := cmp.Or(csvio.Write(t.Context(), r, dir+"/csv", layout), jsonio.Write(t.Context(), r, dir+"/json", layout), parquetio.Write(t.Context(), r, dir+"/parquet", layout))
	if err != nil {
		t.Fatal(err)
	}
	for name, read := range map[string]func(*iskra.App, string, ...fileio.ReadOption) iskra.RDD[map[string]string]{
		"csv": csvio.Read[map[string]string], "json": jsonio.Read[map[string]string], "parquet": parquetio.Read[map[string]string],
	} {
		keys := func(m map[string]string) int { return len(m) }
		iskratest.Equal(t, iskra.Map(read(app, dir+"/"+name+"/N=2", fileio.Where("N", "=", 2)), keys), 2)
		iskratest.Equal(t, read(app, dir+"/"+name+"/N=2", fileio.Where("N", "=", 3)))
	}
}

func TestWhereFollowsAParquetColumnBeforeItsDirectory(t *testing.T) {
	app, dir := startLocal(t), t.TempDir()
	for name, n := range map[string]int{"n=1": 2, "n=2": 1} {
		if err := parquetio.Write(t.Context(), iskra.Parallelize(app, []numbered{{N: n}}, 1), dir+"/"+name); err != nil {
			t.Fatal(err)
		}
	}
	iskratest.Equal(t, parquetio.Read[numbered](app, dir, fileio.Where("n", "=", 1)), numbered{N: 1})
	// In a map, N and n are two columns.
	iskratest.Equal(t, parquetio.Read[map[string]any](app, dir+"/n=[1]", fileio.Where("N", "=", 2)), map[string]any{"ID": int64(0), "N": int64(2), "Name": "", "n": "1"})
}

func TestWhereHidesNoMissingInput(t *testing.T) {
	app := startLocal(t)
	dir := Put(t, t.TempDir(), map[string]string{
		"unfinished/n=1/part-00000-0123456789ab.jsonl": "{}", "unfinished/_iskra1-adding-0123456789ab": "",
		"t/n=1/name=a/f.jsonl": "{}", "t/n=2/name=a/f.jsonl": "{}",
	})
	two := fileio.Where("n", "=", 2)
	for _, path := range []string{"/unfinished", "/t/*/*/*.json"} {
		_, err := jsonio.Read[numbered](app, dir+path, two).Count(t.Context())
		WantError(t, err, "holds no files")
	}
	iskratest.Equal(t, jsonio.Read[numbered](app, dir+"/t/*/*/*.jsonl", two, fileio.Where("name", "=", "b")))
}

func TestSkippedDirectoryIsNotEntered(t *testing.T) {
	dir := Put(t, t.TempDir(), map[string]string{"n=1/a": "id,name\n1,a\n", "n=2/a": ""})
	if err := os.Symlink(dir, filepath.Join(dir, "n=2", "loop")); err != nil {
		t.Skip(err)
	}
	iskratest.Equal(t, csvio.Read[numbered](startLocal(t), dir, fileio.Where("n", "=", 1)), numbered{1, 1, "a"})
}

func TestWhereMistakesAreErrorsAtTheCall(t *testing.T) {
	app := startLocal(t)
	ok := fileio.Where("n", "=", 1)
	decode := func(*iskra.Task, string, io.Reader, func(int) bool) error { return nil }
	WantError(t, csvio.Read[numbered](app, "in", fileio.Where("city", "=", 1)).Err(), here(), `"city"`, "ID, N, Name", "add a field")
	WantError(t, jsonio.Read[*numbered](app, "in", fileio.Where("city", "=", 1)).Err(), here(), "ID, N, Name", "add a field")
	WantError(t, csvio.Read[numbered](app, "in", ok, fileio.Where("n", "=", "1")).Err(), here(), "is a string; pass a number")
	WantError(t, jsonio.Read[numbered](app, "in", fileio.Where("name", "in", []int{})).Err(), here(), "pass a string")
	WantError(t, jsonio.Read[map[string]any](app, "in", fileio.Where("n", "==", 1)).Err(), here(), "operator is unknown")
	WantError(t, csvio.Read[map[string]string](app, "in", fileio.Where("n", "=", nil)).Err(), here(), "is nil")
	WantError(t, csvio.Read[[]string](app, "in", ok).Err(), here(), "have no names")
	WantError(t, jsonio.Read[[]int](app, "in", ok).Err(), here(), "has no columns")
	WantError(t, textio.Read(app, "in", ok).Err(), here(), "fileio.Where does not apply")
	WantError(t, fileio.Read(app, "in", decode, ok).Err(), here(), "fileio.Where does not apply")

	dir := Put(t, t.TempDir(), map[string]string{"lacking.csv": "a,b\n1,2\n"})
	_, err := csvio.Read[map[string]string](app, dir, ok).Count(t.Context())
	WantError(t, err, "lacking.csv", "no such column", `"a", "b"`)
}

func TestWhereShowsWhatItSkipped(t *testing.T) {
	app := iskratest.Start(t)
	var read, skipped int64
	sub := apptest.Driver(app).Bus().Subscribe(event.Lossless, func(r event.Record) {
		if e, ok := r.Event.(event.TaskEnd); ok {
			read += e.Metrics.InputRecords
			skipped += e.Metrics.SkippedRecords
		}
	})
	defer sub.Close()
	dir := Put(t, t.TempDir(), map[string]string{
		"csv/n=1/a": "id,name\n1,a\n2,b\n3,c\n", "csv/n=2/a": "id,name\n4,a\n", "csv/n=3/a": "",
		"json/a": `{"n":1,"name":"a"}` + "\n" + `{"n":2,"name":"a"}`,
	})
	opts := []fileio.ReadOption{fileio.Where("n", "<", 2), fileio.Where("name", "in", []string{"a", "z"})}
	r := csvio.Read[numbered](app, dir+"/csv", opts...)
	const conditions = `where n < 2 and name in ["a", "z"]`
	if got := r.Explain(); !strings.Contains(got, "("+conditions+")") {
		t.Errorf("before listing:\n%s", got)
	}
	iskratest.Equal(t, r, numbered{1, 1, "a"})
	if got := r.Explain(); !strings.Contains(got, conditions+", skipped 2 directories)") {
		t.Errorf("after listing:\n%s", got)
	}
	iskratest.Equal(t, jsonio.Read[numbered](app, dir+"/json", opts...), numbered{0, 1, "a"})
	sub.Flush()
	if read != 2 || skipped != 3 {
		t.Errorf("%d records were read and %d skipped", read, skipped)
	}
}

func TestWhereShowsTheRowGroupsThatItSkipped(t *testing.T) {
	app, dir := iskratest.Start(t), t.TempDir()
	var groups, pages int64
	sub := apptest.Driver(app).Bus().Subscribe(event.Lossless, func(r event.Record) {
		if e, ok := r.Event.(event.TaskEnd); ok {
			groups += e.Metrics.SkippedRowGroups
			pages += e.Metrics.SkippedPages
		}
	})
	defer sub.Close()
	all := iskra.Map(iskra.Range(app, 0, 400_000, 4), func(i int) numbered { return numbered{ID: i} })
	if err := parquetio.Write(t.Context(), all, dir); err != nil {
		t.Fatal(err)
	}
	r := parquetio.Read[numbered](app, dir, fileio.Where("id", "=", 150_000))
	iskratest.Equal(t, r, numbered{ID: 150_000})
	sub.Flush()
	if got := r.Explain(); !strings.Contains(got, "where id = 150000, skipped 3 row groups") || groups != 3 || pages == 0 {
		t.Errorf("tasks skipped %d row groups and %d pages of\n%s", groups, pages, got)
	}
	WantError(t, parquetio.Read[numbered](app, dir, fileio.Where("name", "=", 1)).Err(), here(), "pass a string")
}

func TestWhereInALongList(t *testing.T) {
	app := iskratest.Start(t)
	ids := make([]int, 1_000_000)
	for i := range ids {
		ids[i] = 3 * (len(ids) - i)
	}
	var text strings.Builder
	text.WriteString("id,n,name\n")
	for id := range 300_000 {
		fmt.Fprintf(&text, "%d,0,a\n", id+1)
	}
	r := csvio.Read[numbered](app, Put(t, t.TempDir(), map[string]string{"a": text.String()}), fileio.Where("id", "in", ids), fileio.SplitSize(100_000))
	if n, err := r.Count(t.Context()); n != 100_000 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
}
