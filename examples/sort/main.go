// Sort sorts the lines of text files, of any size, into a directory of part files.
//
//	go run ./examples/sort 'logs/*.txt' sorted
package main

import (
	"context"
	"errors"
	"flag"
	"log"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/textio"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	reverse := flag.Bool("r", false, "put the greatest line first")
	unique := flag.Bool("u", false, "keep each line once")
	flag.Parse()
	if flag.NArg() != 2 {
		return errors.New("usage: sort [-r] [-u] INPUT OUTPUT_DIRECTORY")
	}
	app, err := iskra.Start(ctx)
	if err != nil {
		return err
	}
	defer app.Close()

	return textio.Write(ctx, sortLines(textio.Read(app, flag.Arg(0)), *reverse, *unique), flag.Arg(1))
}

func sortLines(lines iskra.RDD[string], reverse, unique bool) iskra.RDD[string] {
	if unique {
		lines = iskra.Distinct(lines)
	}
	var opts []iskra.SortOption
	if reverse {
		opts = append(opts, iskra.Descending())
	}
	return iskra.SortBy(lines, func(line string) string { return line }, opts...)
}
