package jsonio_test

import (
	"context"
	"fmt"
	"log"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/jsonio"
)

type Visit struct {
	Page   string   `json:"page"`
	Status int      `json:"status"`
	Tags   []string `json:"tags,omitempty"`
}

// One of the file's three lines has a string for a status.
func ExampleRead() {
	ctx := context.Background()
	app, err := iskra.Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer app.Close()

	skip := fileio.OnBadRecord(func(fileio.BadRecord) error { return nil })
	visits, err := jsonio.Read[Visit](app, "testdata/visits.jsonl", skip).Collect(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(visits)
	// Output: [{/ 200 [new]} {/help 404 []}]
}
