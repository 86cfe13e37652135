package csvio_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/csvio"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
	"github.com/iskra-go/iskra/jsonio"
)

func TestMain(m *testing.M) {
	iskra.ServeIfExecutor()
	os.Exit(m.Run())
}

func tempDir(t testing.TB) string { return filepath.ToSlash(t.TempDir()) }

func day(d int) time.Time { return time.Date(2026, 3, d, 0, 0, 0, 0, time.UTC) }

// partsIn joins the files of each directory below dir.
func partsIn(t *testing.T, dir string) map[string]string {
	parts := map[string]string{}
	for name, text := range filetest.Tree(t, dir) {
		if sub, base, _ := strings.Cut(name, "part-"); base != "" {
			parts[sub] += text
		}
	}
	return parts
}

func TestOnExecutors(t *testing.T) {
	app, ctx := iskratest.Start(t), t.Context()
	sales := []Sale{{"Lund", day(4), 1.234, new("two\r\n\"lines\"")}, {"a/b", day(25), -2, nil}, {"", day(4), 1e6, new("=1+1")}}

	t.Run("splits", func(t *testing.T) {
		dir := filetest.Put(t, tempDir(t), map[string]string{
			"a.csv": "Report\r\n\r\nCITY;Day;Net amount;Note\r\nLund;04/03/2026;1,234;\"two\r\n\"\"lines\"\"\"\r\na/b;25/03/2026;-2,0;\r\n",
			"b.csv": "",
			"c.csv": "note,net_amount,day,city\n=1+1,1e6,2026-03-04,",
		})
		for _, size := range []int64{1, 13, 1 << 20} {
			iskratest.Equal(t, csvio.Read[Sale](app, dir, fileio.SplitSize(size)), sales...)
		}
	})

	t.Run("round trip", func(t *testing.T) {
		for _, c := range []struct {
			both  csvio.Option
			write fileio.WriteOption
		}{
			{csvio.Separator('\t'), fileio.Compression("gzip")},
			{csvio.NoHeader(), fileio.PartitionBy("day", "city")},
			{csvio.SpreadsheetSafe(), fileio.Compression("zstd")},
			{csvio.DecimalMark(','), fileio.PartitionBy("note")},
		} {
			dir := tempDir(t)
			if err := csvio.Write(ctx, iskra.Parallelize(app, sales, 4), dir, c.both, c.write); err != nil {
				t.Fatal(err)
			}
			iskratest.Equal(t, csvio.Read[Sale](app, dir, c.both), sales...)
		}
	})

	t.Run("partitioned maps", func(t *testing.T) {
		dir := tempDir(t)
		rows := iskra.Parallelize(app, []map[string]string{{"k": "x", "a": "1"}, {"b": "2"}}, 2)
		if err := csvio.Write(ctx, rows, dir, fileio.PartitionBy("k")); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%q", partsIn(t, dir)); got != `map["k=__HIVE_DEFAULT_PARTITION__/":"a,b\n,2\n" "k=x/":"a,b\n1,\n"]` {
			t.Errorf("wrote %s", got)
		}
		filetest.WantError(t, csvio.Write(ctx, rows, tempDir(t), fileio.PartitionBy("c")), `no record has the key "c"`)
	})

	t.Run("bad records", func(t *testing.T) {
		path := filetest.File(t, "city,day,net_amount,note\nLund,2026-03-04,ten,\na/b,2026-03-25,-2,\n")
		_, err := csvio.Read[Sale](app, path).Count(ctx)
		filetest.WantError(t, err, "csvio_test.go:", path, "line 2", "column 3 (net_amount)", `"ten"`, "OnBadRecord")

		iskratest.Equal(t, csvio.Read[Sale](app, path, fileio.OnBadRecord(func(bad fileio.BadRecord) error {
			if bad.Offset != 25 || bad.Text != "Lund,2026-03-04,ten," {
				return errors.New("not the bad record")
			}
			return nil
		})), sales[1])
	})

	t.Run("mistakes", func(t *testing.T) {
		path := filetest.File(t, "town\nLund\nGraz\n")
		_, err := csvio.Read[Sale](app, path, fileio.SplitSize(6)).Count(ctx)
		filetest.WantError(t, err, "csvio_test.go:", path, "no column matches field City")
		filetest.WantError(t, csvio.Read[Sale](app, path, csvio.DecimalMark(';')).Err(), "csvio_test.go:", "csvio.DecimalMark(';')")
		filetest.WantError(t, csvio.Write(ctx, iskra.Parallelize(app, sales, 1), tempDir(t), fileio.PartitionBy("town")), `no column "town"`)
	})

	t.Run("null versus empty", func(t *testing.T) {
		type value struct {
			ID int     `json:"id" csv:"id"`
			S  *string `json:"s" csv:"s"`
		}
		report := filetest.Data(t, "reports/null-versus-empty")
		want := filetest.Answer[map[string]any](t, report+"/expected.json")["written_csv"]
		dir := tempDir(t)
		if err := csvio.Write(ctx, jsonio.Read[value](app, report+"/input", fileio.SplitSize(1)).Coalesce(1), dir); err != nil {
			t.Fatal(err)
		}
		if got := partsIn(t, dir)[""]; got != want {
			t.Errorf("wrote %q, want %q", got, want)
		}
		iskratest.Equal(t, csvio.Read[value](app, dir), value{1, nil}, value{2, new("")}, value{3, new("null")}, value{4, new(" pad ")})
	})
}
