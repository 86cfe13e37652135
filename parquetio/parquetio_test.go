package parquetio_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
	"github.com/iskra-go/iskra/parquetio"
	_ "github.com/iskra-go/iskra/s3"
)

func TestMain(m *testing.M) {
	iskra.ServeIfExecutor()
	os.Exit(m.Run())
}

type sale struct {
	ID     int64                   `parquet:"id"`
	Day    time.Time               `parquet:"day,date"`
	Shop   *string                 `parquet:"shop"`
	Amount string                  `parquet:"amount,decimal(2:9)"`
	Items  []string                `parquet:"items"`
	Coupon iskra.Optional[float64] `parquet:"coupon"`
}

func sales() (records []sale) {
	shops := []*string{nil, new("north/south"), new("50%+tax"), new("Zürich 08:30"), new("..")}
	for i := range 300 {
		records = append(records, sale{
			int64(i), time.Date(2026, 1, 1+i%2, 0, 0, 0, 0, time.UTC), shops[i%len(shops)], fmt.Sprintf("%d.05", i), []string{"a", fmt.Sprint(i)},
			iskra.Optional[float64]{Value: float64(i % 2), Valid: i%2 == 1},
		})
	}
	return records
}

func TestPartitionedRoundTrip(t *testing.T)     { testPartitioned(t, t.TempDir()) }
func TestPartitionedRoundTripOnS3(t *testing.T) { testPartitioned(t, S3Dir(t)) }

func testPartitioned(t *testing.T, dir string) {
	app, want := iskratest.Start(t), sales()
	if err := parquetio.Write(t.Context(), iskra.Parallelize(app, want, 2), dir+"/structs", fileio.PartitionBy("day", "shop"), fileio.Compression("zstd")); err != nil {
		t.Fatal(err)
	}
	iskratest.Equal(t, parquetio.Read[sale](app, dir+"/structs"), want...)
	if files := Tree(t, dir+"/structs/day=2026-01-02/shop=north%2Fsouth"); len(files) != 2 {
		t.Errorf("%d files, want one for each partition", len(files))
	}

	maps := parquetio.Read[map[string]any](app, dir+"/structs")
	if err := parquetio.Write(t.Context(), maps, dir+"/maps", fileio.PartitionBy("shop")); err != nil {
		t.Fatal(err)
	}
	iskratest.Equal(t, parquetio.Read[map[string]any](app, dir+"/maps"), Must(maps.Collect(t.Context()))...)

	for name, data := range Tree(t, dir+"/maps") {
		if strings.Contains(data, "shop") {
			t.Errorf("%s stores the column that its path gives", name)
		}
	}
}

// The file is too large to come with its footer, so its chunks are fetched ahead.
func TestLargeFileOnS3(t *testing.T) {
	type noise struct{ ID, Hash uint64 }
	const n, odd = 600_000, 0x9e3779b97f4a7c15
	dir := S3Dir(t)
	app := iskratest.Start(t)
	all := iskra.Map(iskra.Range(app, 0, n, 1), func(i int) noise { return noise{uint64(i), uint64(i) * odd} })
	if err := parquetio.Write(t.Context(), all, dir); err != nil {
		t.Fatal(err)
	}
	intact := parquetio.Read[noise](app, dir).Filter(func(r noise) bool { return r.Hash == r.ID*odd })
	if got := Must(intact.Count(t.Context())); got != n {
		t.Errorf("%d of %d rows came back", got, n)
	}
	iskratest.Equal(t, parquetio.Read[noise](app, dir, fileio.Where("ID", "=", 1)), noise{1, odd})
}

func TestDamagedPageFailsTheJobByName(t *testing.T) {
	type row struct{ Word string }
	app, dir := iskratest.Start(t), t.TempDir()
	if err := parquetio.Write(t.Context(), iskra.Parallelize(app, []row{{"sound"}}, 1), dir, fileio.Compression("none")); err != nil {
		t.Fatal(err)
	}
	for name, data := range Tree(t, dir) {
		Put(t, dir, map[string]string{name: strings.Replace(data, "sound", "found", 1)})
	}
	_, err := parquetio.Read[row](app, dir).Count(t.Context())
	WantError(t, err, "part-0000", `column "Word"`, "checksum")
}

func TestBadRecordsAreCounted(t *testing.T) {
	app, dir := iskratest.Start(t), t.TempDir()
	if err := parquetio.Write(t.Context(), iskra.Parallelize(app, sales(), 3), dir); err != nil {
		t.Fatal(err)
	}
	type coupon struct{ Coupon float64 }
	_, err := parquetio.Read[coupon](app, dir).Count(t.Context())
	WantError(t, err, "parquetio.Read at parquetio_test.go", "part-0000", `column "coupon"`, "null")

	bad := iskra.NewCounter(app, "bad")
	good := Must(parquetio.Read[coupon](app, dir, fileio.OnBadRecord(func(fileio.BadRecord) error { bad.Add(1); return nil })).Count(t.Context()))
	if good != 150 || bad.Value() != 150 {
		t.Errorf("%d good and %d bad, want 150 of each", good, bad.Value())
	}
}

func TestEmptyRDDs(t *testing.T) {
	app, dir := iskratest.Start(t, iskra.WithMaster("local")), t.TempDir()
	for i, opts := range [][]fileio.WriteOption{nil, {fileio.PartitionBy("day")}} {
		structs, maps := filepath.Join(dir, fmt.Sprint("structs", i)), filepath.Join(dir, fmt.Sprint("maps", i))
		if err := parquetio.Write(t.Context(), iskra.Parallelize(app, []sale{}, 2), structs, opts...); err != nil {
			t.Fatal(err)
		}
		if err := parquetio.Write(t.Context(), parquetio.Read[map[string]any](app, structs), maps, opts...); err != nil {
			t.Fatal(err)
		}
		iskratest.Equal(t, parquetio.Read[sale](app, maps))
	}
}

func TestMistakesAreRefusedBeforeAnyJob(t *testing.T) {
	app, dir := iskratest.Start(t, iskra.WithMaster("local")), t.TempDir()
	r := iskra.Parallelize(app, sales(), 1)
	WantError(t, parquetio.Read[int](app, dir).Err(), "parquetio_test.go", "parquetio.Read", "struct")
	WantError(t, parquetio.Write(t.Context(), r, dir, fileio.PartitionBy("month")), "parquetio_test.go", "parquetio.Write", `"month"`, "id, day")
	WantError(t, parquetio.Write(t.Context(), r, dir, fileio.PartitionBy("items")), `"items"`, "list")
	WantError(t, parquetio.Write(t.Context(), r, dir, fileio.PartitionBy("day", "Day")), "twice")
	WantError(t, parquetio.Write(t.Context(), r, dir, fileio.Compression("lzo")), "lzo", "snappy")
	WantError(t, parquetio.Write(t.Context(), iskra.Parallelize(app, []struct{ A int }{}, 1), dir, fileio.PartitionBy("A")), "no column is left")
}
