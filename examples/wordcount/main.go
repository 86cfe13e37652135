// Wordcount prints the commonest words in text files.
//
//	go run ./examples/wordcount -min 5 -top 10 'books/*.txt'
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"unicode/utf8"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/textio"
)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	shortest := flag.Int("min", 1, "shortest word to count, in characters")
	n := flag.Int("top", 20, "how many words to print")
	flag.Parse()
	if flag.NArg() == 0 {
		return errors.New("usage: wordcount [-min N] [-top N] FILE|DIRECTORY|GLOB [more]")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	app, err := iskra.Start(ctx)
	if err != nil {
		return err
	}
	defer app.Close()

	lines := textio.Read(app, flag.Arg(0), fileio.Also(flag.Args()[1:]...))
	words := iskra.FlatMap(lines, strings.Fields).
		Filter(func(w string) bool { return utf8.RuneCountInString(w) >= *shortest })
	ones := iskra.MapToPair(words, func(w string) (string, int) { return w, 1 })
	counts := iskra.ReduceByKey(ones, func(a, b int) int { return a + b })

	top, err := counts.Top(ctx, *n, func(a, b iskra.Pair[string, int]) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(b.Key, a.Key))
	})
	for _, p := range top {
		fmt.Printf("%8d %s\n", p.Value, p.Key)
	}
	return err
}
