package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A checker judges the outputs of one workload.
type checker interface {
	// add returns an error if the output in dir, which source wrote, is wrong.
	add(ctx context.Context, source, dir string) error
	// compared reports whether the outputs were held against one from another source.
	compared() bool
}

func (c *config) newChecker(ctx context.Context, workload, data string) (checker, error) {
	switch {
	case slices.Contains(queries, workload):
		return c.newAnswerChecker(ctx, workload, data)
	case slices.Contains(conversions, workload):
		return newTableChecker(ctx, workload, data)
	}
	check := &lineChecker{workload: workload}
	expected := filepath.Join(data, workload, "expected")
	if !exists(expected) {
		return check, nil
	}
	return check, check.add(ctx, "the expected output", expected)
}

// partFiles returns the paths of an output's files, in name order.
func partFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), "part-") {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths, err
}

// megabytes returns the size of an output.
func megabytes(dir string) (float64, error) {
	paths, err := partFiles(dir)
	if err != nil {
		return 0, err
	}
	var bytes int64
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return 0, err
		}
		bytes += info.Size()
	}
	return float64(bytes) / 1e6, nil
}
