// Pagerank ranks the pages of a graph, given as lines of "source target".
//
//	go run ./examples/pagerank edges.txt
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"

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
	iterations := flag.Int("iterations", 10, "rounds of passing rank along the links")
	n := flag.Int("top", 10, "how many pages to print")
	flag.Parse()
	if flag.NArg() != 1 {
		return errors.New("usage: pagerank [-iterations N] [-top N] EDGES")
	}
	app, err := iskra.Start(ctx)
	if err != nil {
		return err
	}
	defer app.Close()

	ranks := pageRank(iskra.Expand(textio.Read(app, flag.Arg(0)), parseEdge), *iterations)
	top, err := ranks.Top(ctx, *n, func(a, b iskra.Pair[string, float64]) int { return cmp.Compare(a.Value, b.Value) })
	for _, p := range top {
		fmt.Printf("%10.4f %s\n", p.Value, p.Key)
	}
	return err
}

type edge = iskra.Pair[string, string]

func parseEdge(line string, emit func(edge)) error {
	switch pages := strings.Fields(line); {
	case len(pages) == 0 || strings.HasPrefix(line, "#"):
	case len(pages) == 2:
		emit(iskra.KV(pages[0], pages[1]))
	default:
		return fmt.Errorf("line %q is not an edge; write a source and a target", line)
	}
	return nil
}

// pageRank follows Spark's example, in which a page that receives nothing drops out.
func pageRank(edges iskra.RDD[edge], iterations int) iskra.RDD[iskra.Pair[string, float64]] {
	byPage := iskra.Partitions(edges.App().Parallelism())
	links := iskra.GroupByKey(iskra.Distinct(edges), byPage).Cache()
	ranks := iskra.MapValues(links, func([]string) float64 { return 1 })
	for range iterations {
		// Links and ranks have the same partitioner, so this join shuffles nothing.
		shares := iskra.Expand(iskra.Values(iskra.Join(links, ranks)), func(page iskra.Tuple[[]string, float64], emit func(iskra.Pair[string, float64])) error {
			for _, target := range page.Left {
				emit(iskra.KV(target, page.Right/float64(len(page.Left))))
			}
			return nil
		})
		sums := iskra.ReduceByKey(shares, func(a, b float64) float64 { return a + b }, byPage)
		ranks = iskra.MapValues(sums, func(sum float64) float64 { return 0.15 + 0.85*sum })
	}
	return ranks
}
