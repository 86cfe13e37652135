package csv

import (
	"bufio"
	stdcsv "encoding/csv"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/filetest"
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
	orders := make([]order, n)
	for i := range orders {
		orders[i] = order{
			r.Int64N(1e9), "customer-" + strconv.Itoa(r.IntN(1e5)), pick("Lund", "Graz", "San Francisco", "Zürich", "Nairobi", "Washington, DC"),
			pick("bolt", "hex nut", "washer", "threaded rod"), 1 + r.IntN(200), float64(r.IntN(1e5)) / 100, time.Unix(17e8+r.Int64N(1e8), 0).UTC(), r.IntN(4) > 0,
		}
	}
	return filetest.File(t, write(t, orders))
}

// readWithEncodingCSV is the fastest usual way: a large buffer, a reused record and no reflection.
func readWithEncodingCSV(path string, yield func(order) bool) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	r := stdcsv.NewReader(bufio.NewReaderSize(f, 64<<10))
	r.ReuseRecord = true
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
	if err == io.EOF {
		return nil
	}
	return err
}

func TestBenchmarkedReadersAgree(t *testing.T) {
	path, r := ordersFile(t, 5000), newReader[order](t)
	want, i := filetest.Sift(r, path, 0).Records, 0
	err := readWithEncodingCSV(path, func(o order) bool {
		if o != want[i] {
			t.Fatalf("record %d: %v, but encoding/csv has %v", i, want[i], o)
		}
		i++
		return true
	})
	if err != nil || i != 5000 {
		t.Fatal(i, err)
	}
}

func TestRecordsCostNoAllocation(t *testing.T) {
	allocations := func(n int) float64 {
		path, r := ordersFile(t, n), newReader[order](t)
		return testing.AllocsPerRun(1, func() {
			if err := filetest.Each(r, path, 0, nil, func(order) bool { return true }); err != nil {
				t.Fatal(err)
			}
		})
	}
	if extra := allocations(15_000) - allocations(5000); extra > 100 {
		t.Errorf("10,000 more records took %v more allocations", extra)
	}
}

func BenchmarkRead(b *testing.B) {
	const n = 100_000
	path, r := ordersFile(b, n), newReader[order](b)
	var units int
	yield := func(o order) bool {
		units += o.Units
		return true
	}
	run := func(name string, read func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := read(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/n, "ns/record")
		})
	}
	run("iskra", func() error { return filetest.Each(r, path, 0, nil, yield) })
	run("iskra-split", func() error { return filetest.Each(r, path, 2<<20, nil, yield) })
	run("encoding-csv", func() error { return readWithEncodingCSV(path, yield) })
}
