package main

import (
	"context"
	"fmt"

	"github.com/iskra-go/iskra/bench/tpch"
)

// tpchWorkloads returns the queries and the conversions, by name.
func tpchWorkloads() map[string]workload {
	named := map[string]workload{
		"csv2parquet":  func(b bench, ctx context.Context) error { return tpch.CSVToParquet(ctx, b.db(), b.out) },
		"parquet2json": func(b bench, ctx context.Context) error { return tpch.ParquetToJSON(ctx, b.db(), b.out) },
	}
	for i, query := range tpch.Queries {
		named[fmt.Sprint("q", i+1)] = func(b bench, ctx context.Context) error { return b.answer(ctx, query) }
	}
	return named
}

func (b bench) db() tpch.DB { return tpch.DB{App: b.app, Dir: b.in} }

func (b bench) answer(ctx context.Context, query tpch.Query) error {
	rows, err := query(ctx, b.db())
	if err != nil {
		return err
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = row.String()
	}
	return b.save(lines...)
}
