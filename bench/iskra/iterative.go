package main

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/textio"
)

const iterations = 10

func (b bench) pagerank(ctx context.Context) error {
	type share = iskra.Pair[int64, float64]
	links := iskra.GroupByKey(iskra.MapToPair(b.table("edges"), twoIntegers)).Cache()
	ranks := iskra.MapValues(links, func([]int64) float64 { return 1 })
	for range iterations {
		shares := iskra.FlatMap(iskra.Join(links, ranks), func(j iskra.Joined[int64, []int64, float64]) []share {
			targets, rank := j.Value.Left, j.Value.Right
			shares := make([]share, 0, len(targets))
			for _, target := range targets {
				shares = append(shares, iskra.KV(target, rank/float64(len(targets))))
			}
			return shares
		})
		ranks = iskra.MapValues(iskra.ReduceByKey(shares, add), func(sum float64) float64 { return 0.15 + 0.85*sum })
	}
	lines := iskra.Map(ranks, func(p iskra.Pair[int64, float64]) string { return fmt.Sprintf("%d,%v", p.Key, p.Value) })
	return textio.Write(ctx, lines, b.out)
}

type point [10]float64

type cluster struct {
	sum   point
	count float64
}

func (b bench) kmeans(ctx context.Context) error {
	points := iskra.Map(b.table("points"), parsePoint).Cache()
	centroids, err := iskra.Map(b.table("centroids"), parsePoint).Collect(ctx)
	if err != nil {
		return err
	}
	for range iterations {
		assigned := iskra.MapToPair(points, func(p point) (int, cluster) { return nearest(centroids, p), cluster{p, 1} })
		clusters, err := iskra.CollectMap(ctx, iskra.ReduceByKey(assigned, merge))
		if err != nil {
			return err
		}
		for i, c := range clusters {
			for d := range c.sum {
				centroids[i][d] = c.sum[d] / c.count
			}
		}
	}
	lines := make([]string, len(centroids))
	for i, c := range centroids {
		lines[i] = fmt.Sprint(i)
		for _, x := range c {
			lines[i] += "," + fmt.Sprint(x)
		}
	}
	return b.save(lines...)
}

func nearest(centroids []point, p point) int {
	best, least := 0, math.Inf(1)
	for i, c := range centroids {
		var distance float64
		for d := range p {
			x := p[d] - c[d]
			distance += x * x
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

func parsePoint(line string) point {
	var p point
	for d, field := range strings.Split(line, ",") {
		p[d] = must(strconv.ParseFloat(field, 64))
	}
	return p
}
