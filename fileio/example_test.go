package fileio_test

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"iter"
	"log"
	"os"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/csvio"
	"github.com/iskra-go/iskra/fileio"
)

// A format of one's own needs only an encoder and a decoder. It gets compression, globs and a safe commit.
func Example() {
	ctx := context.Background()
	app, err := iskra.Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer app.Close()
	dir, err := os.MkdirTemp("", "gob")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	err = fileio.Write(ctx, iskra.Range(app, 0, 5, 2), dir, ".gob", func(w io.Writer, records iter.Seq[int]) error {
		encoder := gob.NewEncoder(w)
		for n := range records {
			if err := encoder.Encode(n); err != nil {
				return err
			}
		}
		return nil
	}, fileio.Compression("zstd"))
	if err != nil {
		log.Fatal(err)
	}

	numbers := fileio.Read(app, dir, func(_ *iskra.Task, _ string, r io.Reader, yield func(int) bool) error {
		for decoder := gob.NewDecoder(r); ; {
			var n int
			if err := decoder.Decode(&n); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil || !yield(n) {
				return err
			}
		}
	})
	fmt.Println(numbers.Collect(ctx))
	// Output: [0 1 2 3 4] <nil>
}

// The directory year=2025 is never listed, and the sale that has no amount matches nothing.
func ExampleWhere() {
	ctx := context.Background()
	app, err := iskra.Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer app.Close()

	type Sale struct {
		Year   int
		City   string
		Amount float64
	}
	sales, err := csvio.Read[Sale](app, "testdata/sales",
		fileio.Where("year", "=", 2026),
		fileio.Where("city", "in", []string{"Graz", "Lund"}),
		fileio.Where("amount", ">", 100),
	).Collect(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(sales)
	// Output: [{2026 Graz 120.5} {2026 Lund 300}]
}
