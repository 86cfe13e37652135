package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/bench/tpch"
	"github.com/iskra-go/iskra/parquetio"
)

// A scan reduces lineitem to one number.
type scan struct {
	name string
	run  func(context.Context, tpch.DB) (float64, error)
}

var scans = []scan{{"q6", q6}, {"all columns", allColumns}}

func q6(ctx context.Context, db tpch.DB) (float64, error) {
	rows, err := tpch.Q6(ctx, db)
	if err != nil {
		return 0, err
	}
	revenue, _ := rows[0][0].(float64) // Null counts as zero.
	return revenue, nil
}

func allColumns(ctx context.Context, db tpch.DB) (float64, error) {
	type line = tpch.Lineitem[time.Time]
	lines := parquetio.Read[line](db.App, db.Dir+"/lineitem")
	prices := iskra.Map(lines, func(l line) float64 { return l.Price })
	return prices.Reduce(ctx, func(a, b float64) float64 { return a + b })
}

// A bench is the same table on disk and, behind a proxy, on S3.
type bench struct {
	proxy         *proxy
	local, remote tpch.DB
}

type result struct {
	name            string
	prompt, delayed []float64 // seconds
	requests        int64     // of the last delayed run
}

// measure runs a scan with and without the latency in turns, and checks each answer against the one from disk.
func (b bench) measure(ctx context.Context, s scan, latency time.Duration, repeats int) (result, error) {
	r := result{name: s.name}
	want, err := s.run(ctx, b.local)
	if err != nil {
		return r, err
	}
	for range repeats {
		prompt, err := b.once(ctx, s, 0, want)
		if err != nil {
			return r, err
		}
		delayed, err := b.once(ctx, s, latency, want)
		if err != nil {
			return r, err
		}
		r.prompt = append(r.prompt, prompt.Seconds())
		r.delayed = append(r.delayed, delayed.Seconds())
		r.requests = b.proxy.requests.Load()
	}
	return r, nil
}

func (b bench) once(ctx context.Context, s scan, latency time.Duration, want float64) (time.Duration, error) {
	const tolerance = 1e-9 // relative
	b.proxy.reset(latency)
	start := time.Now()
	got, err := s.run(ctx, b.remote)
	took := time.Since(start)
	if err == nil && !(math.Abs(got-want) <= tolerance*want) {
		err = fmt.Errorf("the answer is %v from S3 and %v from disk", got, want)
	}
	return took, err
}

func printTable(out io.Writer, latency time.Duration, results []result) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(w, "scan\tno latency, s\t%v, s\tratio\trequests\t\n", latency)
	for _, r := range results {
		prompt, delayed := median(r.prompt), median(r.delayed)
		fmt.Fprintf(w, "%s\t%.3f\t%.3f\t%.2f\t%d\t\n", r.name, prompt, delayed, delayed/prompt, r.requests)
	}
	return w.Flush()
}

func median(v []float64) float64 {
	slices.Sort(v)
	return (v[(len(v)-1)/2] + v[len(v)/2]) / 2
}
