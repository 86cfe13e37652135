package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// lastDecimal is what Spark SQL rounds the means and quotients of decimals to.
const lastDecimal = 1e-6

// An answerChecker compares the rows of a query's answer with DuckDB's, in order.
type answerChecker struct{ want []string }

// newAnswerChecker runs the DuckDB contender, off the clock.
func (c *config) newAnswerChecker(ctx context.Context, query, data string) (checker, error) {
	scratch, err := os.MkdirTemp(c.dir, "answer-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	out := filepath.Join(scratch, "out")
	if _, err := execute(ctx, []string{"TMPDIR=" + scratch}, filepath.Join(c.bin, "duckdb"), query, data, out, c.masters[0]); err != nil {
		return nil, fmt.Errorf("%s, DuckDB's answer: %w", query, err)
	}
	want, err := readRows(out)
	return answerChecker{want}, err
}

func (answerChecker) compared() bool { return true }

func (c answerChecker) add(_ context.Context, _, dir string) error {
	got, err := readRows(dir)
	if err != nil {
		return err
	}
	if len(got) != len(c.want) {
		return fmt.Errorf("MISMATCH with DuckDB: %d rows, want %d", len(got), len(c.want))
	}
	for i, want := range c.want {
		if !slices.EqualFunc(strings.Split(got[i], "|"), strings.Split(want, "|"), sameField) {
			return fmt.Errorf("MISMATCH with DuckDB: row %d is %q, want %q", i+1, got[i], want)
		}
	}
	return nil
}

// sameField allows for rounding in a number that DuckDB wrote with a point. Keys, counts and text must be equal.
func sameField(got, want string) bool {
	a, gotErr := strconv.ParseFloat(got, 64)
	b, wantErr := strconv.ParseFloat(want, 64)
	if gotErr != nil || wantErr != nil || !strings.Contains(want, ".") {
		return got == want
	}
	return near(a, b) || math.Abs(a-b) <= lastDecimal
}

func readRows(dir string) ([]string, error) {
	var rows []string
	err := eachLine(dir, func(line []byte) error {
		rows = append(rows, string(line))
		return nil
	})
	return rows, err
}
