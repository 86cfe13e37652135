// Kmeans clusters points, given as lines of comma-separated numbers, and prints the centres.
//
//	go run ./examples/kmeans -k 3 points.csv
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"strconv"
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
	k := flag.Int("k", 3, "number of clusters")
	iterations := flag.Int("iterations", 20, "most rounds to run")
	seed := flag.Uint64("seed", 1, "picks the first centres")
	flag.Parse()
	if flag.NArg() != 1 || *k < 1 {
		return errors.New("usage: kmeans [-k N] [-iterations N] [-seed N] POINTS")
	}
	app, err := iskra.Start(ctx)
	if err != nil {
		return err
	}
	defer app.Close()

	points := iskra.TryMap(textio.Read(app, flag.Arg(0)), parsePoint).Cache()
	centres, err := points.TakeSample(ctx, *k, *seed)
	if err != nil {
		return err
	}
	if err := refine(ctx, points, centres, *iterations); err != nil {
		return err
	}
	for _, c := range centres {
		fmt.Printf("%.4f\n", c)
	}
	return nil
}

type point []float64

func parsePoint(line string) (p point, _ error) {
	for field := range strings.SplitSeq(line, ",") {
		x, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		if err != nil {
			return nil, fmt.Errorf("line %q is not a point: %w", line, err)
		}
		p = append(p, x)
	}
	return p, nil
}

// cluster is the sum of some points.
type cluster struct {
	sum   point
	count float64
}

// refine moves each centre to the mean of the points nearest to it, until none moves.
func refine(ctx context.Context, points iskra.RDD[point], centres []point, iterations int) error {
	for moved := true; moved && iterations > 0; iterations-- {
		shared := iskra.NewBroadcast(points.App(), centres)
		assigned := iskra.MapToPair(points, func(p point) (int, cluster) { return nearest(shared.Value(), p), cluster{p, 1} })
		clusters, err := iskra.CollectMap(ctx, iskra.ReduceByKey(assigned, func(a, b cluster) cluster {
			for d := range a.sum {
				a.sum[d] += b.sum[d] // the first argument is a copy, so the cached points stay as they are
			}
			return cluster{a.sum, a.count + b.count}
		}))
		if err != nil {
			return err
		}
		moved = false
		for i, c := range clusters {
			for d := range c.sum {
				c.sum[d] /= c.count
			}
			moved = moved || squaredDistance(centres[i], c.sum) > 1e-18
			centres[i] = c.sum
		}
	}
	return nil
}

func nearest(centres []point, p point) (best int) {
	least := math.Inf(1)
	for i, c := range centres {
		if d := squaredDistance(c, p); d < least {
			best, least = i, d
		}
	}
	return best
}

func squaredDistance(a, b point) (sum float64) {
	if len(a) != len(b) {
		panic(fmt.Sprintf("points %v and %v have different numbers of coordinates", a, b))
	}
	for d := range a {
		sum += (a[d] - b[d]) * (a[d] - b[d])
	}
	return sum
}
