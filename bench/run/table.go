package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// These queries sum up a table whatever its order. In them, $files stands for its files.
const (
	parquetDigest = `SELECT count(*), sum(hash(t)), any_value(typeof(t)),
		(SELECT list(DISTINCT compression) FROM parquet_metadata($files))
		FROM read_parquet($files) t`

	// JSON has no decimals and no widths of integers, so both sides are cast to what it has.
	jsonValues = `SELECT count(*), sum(hash(t)), any_value(typeof(t)) FROM (SELECT * REPLACE (
		l_linenumber::BIGINT AS l_linenumber, l_quantity::DOUBLE AS l_quantity, l_extendedprice::DOUBLE AS l_extendedprice,
		l_discount::DOUBLE AS l_discount, l_tax::DOUBLE AS l_tax)`
	jsonDigest          = jsonValues + ` FROM read_ndjson($files)) t`
	parquetAsJSONDigest = jsonValues + ` FROM read_parquet($files)) t`
)

// A tableChecker has DuckDB read a conversion's output, and compares its names,
// types and values with those of the lineitem that DuckDB wrote.
type tableChecker struct{ query, want string }

func newTableChecker(ctx context.Context, conversion, data string) (checker, error) {
	ofOriginal, ofOutput := parquetDigest, parquetDigest
	if conversion == parquetToJSON {
		ofOriginal, ofOutput = parquetAsJSONDigest, jsonDigest
	}
	want, err := digestTable(ctx, ofOriginal, filepath.Join(data, tpchInput, "lineitem"))
	return tableChecker{ofOutput, want}, err
}

func (tableChecker) compared() bool { return true }

func (c tableChecker) add(ctx context.Context, _, dir string) error {
	got, err := digestTable(ctx, c.query, dir)
	if err != nil {
		return err
	}
	if got != c.want {
		return fmt.Errorf("MISMATCH with lineitem: the rows, their digest and their type are\n%swant\n%s", got, c.want)
	}
	return nil
}

func digestTable(ctx context.Context, query, dir string) (string, error) {
	duckdb := os.Getenv("DUCKDB")
	if duckdb == "" {
		return "", errors.New("DUCKDB must name the DuckDB CLI")
	}
	files := "'" + strings.ReplaceAll(filepath.Join(dir, "part-*"), "'", "''") + "'"
	query = strings.ReplaceAll(query, "$files", files)
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, duckdb, "-init", os.DevNull, "-bail", "-batch", "-list", "-noheader", "-c", query)
	cmd.Stderr = &stderr
	digest, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("DuckDB cannot read %s: %w\n%s", dir, err, &stderr)
	}
	return string(digest), nil
}
