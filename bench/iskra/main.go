// Iskra is the benchmark's contender for this engine. It uses only the public API,
// and its data workloads match those of spark/RddBench.java step for step.
//
//	iskra WORKLOAD DATA_DIR OUT_DIR MASTER
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime/pprof"
	"time"

	"github.com/iskra-go/iskra"
)

// unsupported is the exit status for a workload that a contender does not implement.
const unsupported = 77

type workload func(bench, context.Context) error

// workloads are those that have an input of their own.
var workloads = map[string]workload{
	"wordcount": bench.wordcount,
	"sort":      bench.sort,
	"aggregate": bench.aggregate,
	"join":      bench.join,
	"skewjoin":  bench.join,
	"groupby":   bench.groupby,
	"pagerank":  bench.pagerank,
	"kmeans":    bench.kmeans,
	"tasks":     bench.tasks,
	"jobs":      bench.jobs,
	"wide":      bench.wide,
	"startup":   bench.startup,
}

// bench is one run of a workload.
type bench struct {
	app     *iskra.App
	in, out string
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: iskra WORKLOAD DATA_DIR OUT_DIR MASTER")
	}
	name, data, out, master := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	job, input := workloads[name], name
	if job == nil {
		job, input = tpchWorkloads()[name], "tpch"
	}
	if job == nil {
		os.Exit(unsupported)
	}
	if err := run(context.Background(), name, job, filepath.Join(data, input), out, master); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, name string, job workload, in, out, master string) error {
	app, err := iskra.Start(ctx, iskra.WithMaster(master), iskra.WithName(name))
	if err != nil {
		return err
	}
	defer app.Close()
	if path := os.Getenv("BENCH_CPU_PROFILE"); path != "" {
		profile, err := os.Create(path)
		if err != nil {
			return err
		}
		defer profile.Close()
		if err := pprof.StartCPUProfile(profile); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	b := bench{app, in, out}
	if err := b.time(ctx, job, "seconds"); err != nil {
		return err
	}
	if os.Getenv("BENCH_WARM") == "" {
		return nil
	}
	if err := os.RemoveAll(out); err != nil {
		return err
	}
	return b.time(ctx, job, "warm_seconds")
}

// time runs a job, and prints how long it took under a label.
func (b bench) time(ctx context.Context, job workload, label string) error {
	start := time.Now()
	if err := job(b, ctx); err != nil {
		return err
	}
	fmt.Printf("%s=%.4f\n", label, time.Since(start).Seconds())
	return nil
}
