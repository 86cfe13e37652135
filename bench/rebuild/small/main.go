// Small is seven of the benchmark's data jobs, written plainly. Its rebuild is what is measured.
//
//	small WORKLOAD DATA_DIR OUT_DIR MASTER
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/textio"
)

// A job makes the lines of its output from the tables in a directory.
type job func(ctx context.Context, app *iskra.App, dir string) (iskra.RDD[string], error)

var jobs = map[string]job{
	"wordcount": wordcount, "sort": sortLines, "aggregate": aggregate, "join": join,
	"groupby": groupby, "pagerank": pagerank, "kmeans": kmeans,
}

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: small WORKLOAD DATA_DIR OUT_DIR MASTER")
	}
	name, data, out, master := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	if jobs[name] == nil {
		os.Exit(77) // the harness's status for a workload that is not implemented
	}
	if err := run(context.Background(), jobs[name], filepath.Join(data, name), out, master); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, job job, in, out, master string) error {
	app, err := iskra.Start(ctx, iskra.WithMaster(master))
	if err != nil {
		return err
	}
	defer app.Close()
	start := time.Now()
	lines, err := job(ctx, app, in)
	if err != nil {
		return err
	}
	if err := textio.Write(ctx, lines, out); err != nil {
		return err
	}
	fmt.Printf("seconds=%.4f\n", time.Since(start).Seconds())
	return nil
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func twoNumbers(line string) (int64, int64) {
	a, b, _ := strings.Cut(line, ",")
	return number(a), number(b)
}

func wordcount(_ context.Context, app *iskra.App, dir string) (iskra.RDD[string], error) {
	words := iskra.FlatMap(textio.Read(app, dir+"/text"), strings.Fields)
	ones := iskra.MapToPair(words, func(word string) (string, int64) { return word, 1 })
	counts := iskra.ReduceByKey(ones, func(a, b int64) int64 { return a + b })
	return iskra.Map(counts, func(p iskra.Pair[string, int64]) string { return fmt.Sprintf("%s,%d", p.Key, p.Value) }), nil
}

func sortLines(_ context.Context, app *iskra.App, dir string) (iskra.RDD[string], error) {
	return iskra.SortBy(textio.Read(app, dir+"/records"), func(line string) string { return line[:10] }), nil
}

func aggregate(_ context.Context, app *iskra.App, dir string) (iskra.RDD[string], error) {
	sales := iskra.MapToPair(textio.Read(app, dir+"/sales"), func(line string) (int64, int64) {
		f := strings.Split(line, ",")
		return number(f[1]), number(f[2]) * number(f[3])
	})
	totals := iskra.ReduceByKey(sales, func(a, b int64) int64 { return a + b })
	return iskra.Map(totals, func(p iskra.Pair[int64, int64]) string { return fmt.Sprintf("%d,%d", p.Key, p.Value) }), nil
}

func join(_ context.Context, app *iskra.App, dir string) (iskra.RDD[string], error) {
	type totals struct{ orders, amount int64 }
	cities := iskra.MapToPair(textio.Read(app, dir+"/customers"), func(line string) (int64, string) {
		customer, city, _ := strings.Cut(line, ",")
		return number(customer), city
	})
	orders := iskra.MapToPair(textio.Read(app, dir+"/orders"), func(line string) (int64, int64) {
		_, rest, _ := strings.Cut(line, ",")
		return twoNumbers(rest)
	})
	byCity := iskra.MapToPair(iskra.Join(orders, cities), func(j iskra.Joined[int64, int64, string]) (string, totals) {
		return j.Value.Right, totals{1, j.Value.Left}
	})
	sums := iskra.ReduceByKey(byCity, func(a, b totals) totals { return totals{a.orders + b.orders, a.amount + b.amount} })
	return iskra.Map(sums, func(p iskra.Pair[string, totals]) string {
		return fmt.Sprintf("%s,%d,%d", p.Key, p.Value.orders, p.Value.amount)
	}), nil
}

func groupby(_ context.Context, app *iskra.App, dir string) (iskra.RDD[string], error) {
	groups := iskra.GroupByKey(iskra.MapToPair(textio.Read(app, dir+"/events"), twoNumbers))
	return iskra.Map(groups, func(g iskra.Pair[int64, []int64]) string {
		values := slices.Clone(g.Value)
		slices.Sort(values)
		return fmt.Sprintf("%d,%d,%d", g.Key, len(values), values[(len(values)-1)/2])
	}), nil
}

const iterations = 10

func pagerank(_ context.Context, app *iskra.App, dir string) (iskra.RDD[string], error) {
	links := iskra.GroupByKey(iskra.MapToPair(textio.Read(app, dir+"/edges"), twoNumbers)).Cache()
	ranks := iskra.MapValues(links, func([]int64) float64 { return 1 })
	for range iterations {
		shares := iskra.FlatMap(iskra.Join(links, ranks), func(j iskra.Joined[int64, []int64, float64]) []iskra.Pair[int64, float64] {
			var shares []iskra.Pair[int64, float64]
			for _, target := range j.Value.Left {
				shares = append(shares, iskra.KV(target, j.Value.Right/float64(len(j.Value.Left))))
			}
			return shares
		})
		sums := iskra.ReduceByKey(shares, func(a, b float64) float64 { return a + b })
		ranks = iskra.MapValues(sums, func(sum float64) float64 { return 0.15 + 0.85*sum })
	}
	return iskra.Map(ranks, func(p iskra.Pair[int64, float64]) string { return fmt.Sprintf("%d,%v", p.Key, p.Value) }), nil
}

type point [10]float64

type cluster struct {
	sum   point
	count float64
}

func parsePoint(line string) (p point) {
	for d, text := range strings.Split(line, ",") {
		p[d], _ = strconv.ParseFloat(text, 64)
	}
	return p
}

func nearest(centroids []point, p point) int {
	best, least := 0, math.Inf(1)
	for i, c := range centroids {
		var distance float64
		for d := range p {
			distance += (p[d] - c[d]) * (p[d] - c[d])
		}
		if distance < least {
			best, least = i, distance
		}
	}
	return best
}

func merge(a, b cluster) cluster {
	for d := range a.sum {
		a.sum[d] += b.sum[d]
	}
	a.count += b.count
	return a
}

func kmeans(ctx context.Context, app *iskra.App, dir string) (iskra.RDD[string], error) {
	points := iskra.Map(textio.Read(app, dir+"/points"), parsePoint).Cache()
	centroids, err := iskra.Map(textio.Read(app, dir+"/centroids"), parsePoint).Collect(ctx)
	for i := 0; i < iterations && err == nil; i++ {
		assigned := iskra.MapToPair(points, func(p point) (int, cluster) { return nearest(centroids, p), cluster{p, 1} })
		var clusters map[int]cluster
		clusters, err = iskra.CollectMap(ctx, iskra.ReduceByKey(assigned, merge))
		for i, c := range clusters {
			for d := range c.sum {
				centroids[i][d] = c.sum[d] / c.count
			}
		}
	}
	lines := make([]string, len(centroids))
	for i, c := range centroids {
		lines[i] = strconv.Itoa(i)
		for _, x := range c {
			lines[i] += fmt.Sprint(",", x)
		}
	}
	return iskra.Parallelize(app, lines, 1), err
}
