package csvio_test

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/csvio"
	"github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
)

type order struct {
	ID       int64
	Customer string
	City     string
	Product  string
	Units    int
	Price    float64
	Placed   time.Time
	Paid     bool
}

func ordersFile(t testing.TB, n int) string {
	r := rand.New(rand.NewPCG(1, 2))
	pick := func(words ...string) string { return words[r.IntN(len(words))] }
	var text strings.Builder
	text.WriteString("id,customer,city,product,units,price,placed,paid\n")
	for range n {
		fmt.Fprintf(&text, "%d,customer-%d,%s,%s,%d,%.2f,%s,%t\n", r.Int64N(1e9), r.IntN(1e5),
			pick("Lund", "Graz", "San Francisco", "Zürich", "Nairobi", `"Washington, DC"`), pick("bolt", "hex nut", "washer", "threaded rod"),
			1+r.IntN(200), float64(r.IntN(1e5))/100, time.Unix(17e8+r.Int64N(1e8), 0).UTC().Format(time.RFC3339), r.IntN(4) > 0)
	}
	return filetest.File(t, text.String())
}

// readWithEncodingCSV converts each cell by hand, with no reflection. Tuned, it also has a large
// buffer and reuses the record.
func readWithEncodingCSV(path string, tuned bool, yield func(order)) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	r := csv.NewReader(f)
	if tuned {
		r = csv.NewReader(bufio.NewReaderSize(f, 64<<10))
		r.ReuseRecord = true
	}
	for _, err = r.Read(); err == nil; {
		var cells []string
		if cells, err = r.Read(); err != nil {
			break
		}
		o := order{Customer: cells[1], City: cells[2], Product: cells[3]}
		var errs [5]error
		o.ID, errs[0] = strconv.ParseInt(cells[0], 10, 64)
		o.Units, errs[1] = strconv.Atoi(cells[4])
		o.Price, errs[2] = strconv.ParseFloat(cells[5], 64)
		o.Placed, errs[3] = time.Parse(time.RFC3339, cells[6])
		o.Paid, errs[4] = strconv.ParseBool(cells[7])
		err = errors.Join(errs[:]...)
		yield(o)
	}
	if err == io.EOF { //nolint:errorlint // as users write it, and no slower
		return nil
	}
	return err
}

func TestBenchmarkedReadersAgree(t *testing.T) {
	path := ordersFile(t, 2000)
	var want []order
	if err := readWithEncodingCSV(path, true, func(o order) { want = append(want, o) }); err != nil || len(want) != 2000 {
		t.Fatal(len(want), err)
	}
	iskratest.Equal(t, csvio.Read[order](iskratest.Start(t, iskra.WithMaster("local[1]")), path), want...)
}

// BenchmarkRead sets a whole job on one slot against a bare loop in the same process.
func BenchmarkRead(b *testing.B) {
	const n = 500_000
	path, app := ordersFile(b, n), iskratest.Start(b, iskra.WithMaster("local[1]"))
	run := func(name string, count func() (int64, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if got, err := count(); got != n || err != nil {
					b.Fatal(got, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/n, "ns/record")
		})
	}
	run("csvio", func() (int64, error) { return csvio.Read[order](app, path).Count(b.Context()) })
	for i, name := range []string{"encoding-csv", "encoding-csv-tuned"} {
		run(name, func() (count int64, err error) {
			err = readWithEncodingCSV(path, i == 1, func(order) { count++ })
			return count, err
		})
	}
}
