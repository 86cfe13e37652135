// Gen writes the tables of TPC-H into DATA_DIR/tpch, each as a directory of
// Parquet, and lineitem also as CSV. The rows come from go-tpc's port of dbgen,
// and the files from the DuckDB CLI that the variable DUCKDB names.
//
// It is a module of its own, to keep go-tpc's old dependencies out of iskra's.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

// leastScale leaves ten suppliers, where each part needs four.
const leastScale = 0.001

func main() {
	log.SetFlags(0)
	log.SetPrefix("tpch-gen: ")
	scale := flag.Float64("scale", 1, "scale factor")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: tpch-gen [flags] DATA_DIR")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	if !(*scale >= leastScale) {
		log.Fatalf("-scale must be at least %g", leastScale)
	}
	duckdb := os.Getenv("DUCKDB")
	if duckdb == "" {
		log.Fatal("DUCKDB must name the DuckDB CLI")
	}
	if err := generate(duckdb, flag.Arg(0), *scale); err != nil {
		log.Fatal(err)
	}
}

// generate writes root/tpch. The directory appears only once it is complete.
func generate(duckdb, root string, scale float64) error {
	dst := filepath.Join(root, "tpch")
	if _, err := os.Stat(dst); err == nil {
		return fmt.Errorf("%s exists already", dst)
	}
	if err := os.MkdirAll(root, 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(root, ".tpch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	text := filepath.Join(work, "text")
	tables := filepath.Join(work, "tables")
	if err := errors.Join(os.Mkdir(text, 0o755), os.Mkdir(tables, 0o755)); err != nil {
		return err
	}
	if err := writeText(text, sizeAt(scale)); err != nil {
		return err
	}
	if err := convert(duckdb, text, tables); err != nil {
		return err
	}
	return os.Rename(tables, dst)
}
