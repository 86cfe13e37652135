// Iskra is the benchmark's contender for this engine. It uses only the public API.
//
//	iskra WORKLOAD DATA_DIR OUT_DIR MASTER
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/iskra-go/iskra"
)

// unsupported is the exit status for a workload that a contender does not implement.
const unsupported = 77

var workloads = map[string]func(bench, context.Context) error{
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
	if workloads[name] == nil {
		os.Exit(unsupported)
	}
	if err := run(context.Background(), name, filepath.Join(data, name), out, master); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, name, in, out, master string) error {
	app, err := iskra.Start(ctx, iskra.WithMaster(master), iskra.WithName(name))
	if err != nil {
		return err
	}
	defer app.Close()
	b := bench{app, in, out}
	if os.Getenv("BENCH_WARM") != "" && name != "startup" {
		if err := workloads[name](b, ctx); err != nil {
			return err
		}
		if err := os.RemoveAll(out); err != nil {
			return err
		}
	}
	start := time.Now()
	if err := workloads[name](b, ctx); err != nil {
		return err
	}
	fmt.Printf("seconds=%.4f\n", time.Since(start).Seconds())
	return nil
}
