package main

import (
	"bytes"
	"compress/gzip"
	"os"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
	"github.com/iskra-go/iskra/parquetio"
)

func TestMain(m *testing.M) {
	iskra.ServeIfExecutor()
	os.Exit(m.Run())
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	filetest.Must(w.Write([]byte(text)))
	w.Close()
	return b.String()
}

func TestOnDisk(t *testing.T) { testETL(t, t.TempDir()) }
func TestOnS3(t *testing.T)   { testETL(t, filetest.S3Dir(t)) }

func testETL(t *testing.T, dir string) {
	filetest.Put(t, dir, map[string]string{
		"logs/web1/a.log.gz": gzipped(`192.0.2.7 - ada [01/Feb/2026:00:30:00 +0100] "GET /cart HTTP/1.1" 200 5120` + "\nnoise\n"),
		"logs/web2/b.log.gz": gzipped(`192.0.2.8 - - [01/Feb/2026:12:00:00 +0000] "GET /gone HTTP/1.1" 404 0` + "\n"),
		"users.csv":          "Login;Country;Plan\r\nada;Sweden;pro\r\nbob;Chile;free\r\n",
	})
	app := iskratest.Start(t)
	written, skipped, err := etl(t.Context(), app, dir+"/logs/**/*.gz", dir+"/users.csv", dir+"/visits")
	if written != 2 || skipped != 1 || err != nil {
		t.Fatalf("wrote %d and skipped %d: %v", written, skipped, err)
	}
	at := func(day, hour, minute int) time.Time { return time.Date(2026, 1, day, hour, minute, 0, 0, time.UTC) }
	iskratest.Equal(t, parquetio.Read[Visit](app, dir+"/visits/day=2026-01-31"), Visit{at(31, 0, 0), at(31, 23, 30), "ada", "/cart", 200, "Sweden", "pro"})
	iskratest.Equal(t, parquetio.Read[Visit](app, dir+"/visits/day=2026-02-01"), Visit{at(32, 0, 0), at(32, 12, 0), "-", "/gone", 404, "", ""})
}
