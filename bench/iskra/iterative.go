package main

import (
	"context"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/iskra-go/iskra"
)

const iterations = 10

func (b bench) pagerank(ctx context.Context) error {
	byPage := b.partitions("edges", 6<<20)
	links := iskra.GroupByKey(iskra.MapToPair(b.table("edges"), twoFields), byPage).Cache()
	ranks := iskra.MapValues(links, func([]int64) float64 { return 1 })
	for range iterations {
		joined := iskra.Join(links, ranks).Coalesce(b.app.Parallelism()) // Fewer map tasks combine more.
		shares := iskra.Expand(joined, func(j iskra.Joined[int64, []int64, float64], emit func(iskra.Pair[int64, float64])) error {
			share := j.Value.Right / float64(len(j.Value.Left))
			for _, target := range j.Value.Left {
				emit(iskra.KV(target, share))
			}
			return nil
		})
		ranks = iskra.MapValues(iskra.ReduceByKey(shares, add, byPage), func(sum float64) float64 { return 0.15 + 0.85*sum })
	}
	return write(ctx, b, ranks, func(line []byte, p iskra.Pair[int64, float64]) []byte {
		return strconv.AppendFloat(append(strconv.AppendInt(line, p.Key, 10), ','), p.Value, 'g', -1, 64)
	})
}

type point [10]float64

type cluster struct {
	sum   point
	count float64
}

func (c *cluster) add(sum *point, count float64) {
	for d := range sum {
		c.sum[d] += sum[d]
	}
	c.count += count
}

func (b bench) kmeans(ctx context.Context) error {
	points := iskra.TryMap(b.table("points"), parsePoint).Cache()
	text, err := os.ReadFile(filepath.Join(b.in, "centroids"))
	if err != nil {
		return err
	}
	var centroids []point
	for line := range strings.FieldsSeq(string(text)) {
		p, err := parsePoint(line)
		if err != nil {
			return err
		}
		centroids = append(centroids, p)
	}
	for range iterations {
		clusters, err := assign(ctx, points, iskra.NewBroadcast(b.app, centroids))
		if err != nil {
			return err
		}
		for i, c := range clusters {
			for d := 0; c.count > 0 && d < len(c.sum); d++ {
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

// assign sums the points that are nearest to each centroid.
func assign(ctx context.Context, points iskra.RDD[point], shared *iskra.Broadcast[[]point]) ([]cluster, error) {
	defer shared.Unpersist()
	sums := iskra.MapPartitions(points, func(_ *iskra.Task, in iter.Seq[point], yield func([]cluster) bool) error {
		centroids := shared.Value()
		clusters := make([]cluster, len(centroids))
		for p := range in {
			clusters[nearest(centroids, &p)].add(&p, 1)
		}
		yield(clusters)
		return nil
	})
	return sums.Reduce(ctx, func(a, b []cluster) []cluster {
		for i := range a {
			a[i].add(&b[i].sum, b[i].count)
		}
		return a
	})
}

func nearest(centroids []point, p *point) int {
	// Non-negative floats order as their bits do, and integers select without a branch.
	best, least := 0, uint64(math.MaxUint64)
	for i := range centroids {
		c := &centroids[i]
		// The compiler does not unroll loops.
		a := square(p[0]-c[0]) + square(p[1]-c[1]) + square(p[2]-c[2]) + square(p[3]-c[3]) + square(p[4]-c[4])
		b := square(p[5]-c[5]) + square(p[6]-c[6]) + square(p[7]-c[7]) + square(p[8]-c[8]) + square(p[9]-c[9])
		if distance := math.Float64bits(a + b); distance < least {
			best, least = i, distance
		}
	}
	return best
}

func square(x float64) float64 { return x * x }

// parsePoint reads coordinates that have three decimals.
func parsePoint(line string) (p point, err error) {
	d, thousandths, scale := 0, 0, 1000.0
	for i := range len(line) {
		switch c := line[i]; {
		case '0' <= c && c <= '9':
			thousandths = thousandths*10 + int(c-'0')
		case c == '.':
		case c == ',' && d < len(p)-1:
			p[d], d, thousandths, scale = float64(thousandths)/scale, d+1, 0, 1000
		case c == '-':
			scale = -1000
		default:
			return p, fmt.Errorf("not a point: %q", line)
		}
	}
	p[d] = float64(thousandths) / scale
	return p, nil
}
