// S3scan times scans of TPC-H's lineitem from S3, with and without a delay
// before each request. The script run.sh starts the server that it needs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/bench/tpch"
	_ "github.com/iskra-go/iskra/s3"
)

var (
	data    = flag.String("data", filepath.Join(os.TempDir(), "iskrabench", "scale-1-seed-1"), "the `directory` that tpch-gen wrote to")
	latency = flag.Duration("latency", 30*time.Millisecond, "the delay before each request")
	repeats = flag.Int("n", 5, "repeats")
	slots   = flag.Int("slots", 2, "tasks that run at once")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() > 0 || *repeats < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	server, bucket, err := findRig()
	if err != nil {
		return err
	}
	local := filepath.Join(*data, "tpch")
	if err := upload(ctx, filepath.Join(local, "lineitem"), bucket, "tpch/lineitem"); err != nil {
		return err
	}
	proxy := startProxy(server)
	defer proxy.Close()
	if err := os.Setenv("AWS_ENDPOINT_URL", proxy.URL); err != nil {
		return err
	}
	app, err := iskra.Start(ctx, iskra.WithMaster(fmt.Sprintf("local[%d]", *slots)))
	if err != nil {
		return err
	}
	defer app.Close()

	b := bench{
		proxy:  proxy,
		local:  tpch.DB{App: app, Dir: local},
		remote: tpch.DB{App: app, Dir: "s3://" + bucket + "/tpch"},
	}
	var results []result
	for _, s := range scans {
		r, err := b.measure(ctx, s, *latency, *repeats)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		results = append(results, r)
	}
	return printTable(os.Stdout, *latency, results)
}

// findRig reads what rigs/s3.sh has set. It takes only a server on loopback, since the delay is to be the proxy's alone.
func findRig() (server *url.URL, bucket string, err error) {
	server, err = url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	if err != nil {
		return nil, "", err
	}
	bucket = os.Getenv("RIG_S3_BUCKET")
	host, err := netip.ParseAddr(server.Hostname())
	if err != nil || !host.IsLoopback() || bucket == "" {
		return nil, "", errors.New("AWS_ENDPOINT_URL and RIG_S3_BUCKET must name a bucket on loopback; bench/s3scan/run.sh starts one")
	}
	return server, bucket, nil
}
