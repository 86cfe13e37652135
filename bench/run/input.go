package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// input generates the workload's input if it is missing, reads it into the
// page cache and returns DATA_DIR.
func (c *config) input(ctx context.Context, workload string) (string, error) {
	data := filepath.Join(c.dir, fmt.Sprintf("scale-%g-seed-%d", c.scale, c.seed))
	dir := filepath.Join(data, workload)
	gen := exec.CommandContext(ctx, filepath.Join(c.bin, "gen"), "-scale", fmt.Sprint(c.scale), "-seed", fmt.Sprint(c.seed), data, workload)
	if slices.Contains(tpchWorkloads, workload) {
		dir = filepath.Join(data, tpchInput)
		gen = exec.CommandContext(ctx, filepath.Join(c.bin, "tpch-gen"), "-scale", fmt.Sprint(c.scale), data)
	}
	if !exists(dir) {
		if msg, err := gen.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", gen.Path, err, msg)
		}
	}
	return data, filepath.WalkDir(dir, func(path string, d os.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		return preload(path)
	})
}

// preload leaves a file in the page cache with nothing still to be written back.
func preload(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteTo(io.Discard)
	return errors.Join(err, f.Sync())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
