package parquetio_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/parquetio"
)

func Example() {
	ctx := context.Background()
	app, err := iskra.Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer app.Close()
	dir, err := os.MkdirTemp("", "sales")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	type Sale struct {
		Year  int      `parquet:"year"`
		Price string   `parquet:"price,decimal(2:9)"`
		Items []string `parquet:"items"`
	}
	sales := iskra.Parallelize(app, []Sale{{2025, "4.50", []string{"tea"}}, {2026, "12.00", []string{"tea", "cake"}}}, 1)
	if err := parquetio.Write(ctx, sales, dir, fileio.PartitionBy("year")); err != nil {
		log.Fatal(err)
	}

	// Only the price is read from the files. The year comes from their directories.
	type Takings struct {
		Year  int     `parquet:"year"`
		Price float64 `parquet:"price"`
	}
	fmt.Println(parquetio.Read[Takings](app, dir).Collect(ctx))
	// Output: [{2025 4.5} {2026 12}] <nil>
}
