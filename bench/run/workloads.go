package main

import (
	"fmt"
	"slices"
	"strings"
)

const (
	csvToParquet  = "csv2parquet"
	parquetToJSON = "parquet2json"

	// tpchInput is the directory that the queries and the conversions share.
	tpchInput = "tpch"
)

var (
	dataWorkloads      = []string{"wordcount", "sort", "aggregate", "join", "skewjoin", "groupby", "pagerank", "kmeans"}
	schedulerWorkloads = []string{"tasks", "jobs", "wide", "startup"}
	queries            = numbered("q", 22)
	conversions        = []string{csvToParquet, parquetToJSON}
	tpchWorkloads      = slices.Concat(queries, conversions)
	allWorkloads       = slices.Concat(dataWorkloads, schedulerWorkloads, tpchWorkloads)

	groups = map[string][]string{
		"all":         allWorkloads,
		"data":        dataWorkloads,
		"scheduler":   schedulerWorkloads,
		"tpch":        tpchWorkloads,
		"queries":     queries,
		"conversions": conversions,
	}
)

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i+1)
	}
	return names
}

// selectWorkloads expands a comma-separated list of workloads and groups. Each workload comes once.
func selectWorkloads(list string) ([]string, error) {
	var selected []string
	for name := range strings.SplitSeq(list, ",") {
		members := groups[name]
		if slices.Contains(allWorkloads, name) {
			members = []string{name}
		}
		if members == nil {
			return nil, fmt.Errorf("unknown workload %q", name)
		}
		for _, w := range members {
			if !slices.Contains(selected, w) {
				selected = append(selected, w)
			}
		}
	}
	return selected, nil
}
