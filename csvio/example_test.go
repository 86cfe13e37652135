package csvio_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/csvio"
)

type Sale struct {
	City   string
	Day    time.Time
	Amount float64 `csv:"net_amount"`
	Note   *string
}

// The file is as a German spreadsheet saves it, with a title, semicolons and decimal commas.
func ExampleRead() {
	ctx := context.Background()
	app, err := iskra.Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer app.Close()

	sales, err := csvio.Read[Sale](app, "testdata/sales.csv").Collect(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range sales {
		fmt.Println(s.City, s.Day.Format(time.DateOnly), s.Amount, s.Note != nil)
	}
	// Output:
	// Köln 2026-03-04 1234.5 false
	// Graz 2026-03-25 0.25 true
}
