package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
	"github.com/iskra-go/iskra/textio"
)

func TestMain(m *testing.M) {
	iskra.ServeIfExecutor()
	m.Run()
}

func TestGraphGivesSparksAnswers(t *testing.T) {
	path := filetest.Data(t, "graph/wiki-vote.txt")
	want := filetest.Answer[struct {
		Ranked     int      `json:"ranked_vertices"`
		Sum        float64  `json:"rank_sum"`
		Top        [][2]any `json:"pagerank_top20"`
		Components []int64  `json:"component_sizes"`
	}](t, path+".expected.json")
	for _, master := range []string{"local[2]", "local-cluster[2,1,512]"} {
		edges := iskra.Expand(textio.Read(iskratest.Start(t, iskra.WithMaster(master)), path), parseEdge)
		ranks, sum := filetest.Must(iskra.CollectMap(t.Context(), pageRank(edges, 10))), 0.0
		for _, rank := range ranks {
			sum += rank
		}
		if len(ranks) != want.Ranked || math.Abs(sum-want.Sum) > 1e-9 {
			t.Errorf("%s: %d pages share %v, want %d and %v", master, len(ranks), sum, want.Ranked, want.Sum)
		}
		for _, page := range want.Top {
			if got := ranks[page[0].(string)]; math.Abs(got-filetest.Must(page[1].(json.Number).Float64())) > 1e-9 {
				t.Errorf("%s: page %v has rank %v, want %v", master, page[0], got, page[1])
			}
		}
		if got := componentSizes(t, edges); !slices.Equal(got, want.Components) {
			t.Errorf("%s: components of %v, want %v", master, got, want.Components)
		}
	}
}

// componentSizes passes the least label along the edges, both ways, until none changes.
func componentSizes(t *testing.T, edges iskra.RDD[edge]) []int64 {
	both := iskra.FlatMap(edges, func(e edge) []edge { return []edge{e, iskra.KV(e.Value, e.Key)} })
	links := iskra.PartitionBy(both, iskra.HashPartitioner[string](3)).Cache()
	least := func(a, b string) string { return min(a, b) }
	labels := iskra.ReduceByKey(iskra.MapPairs(links, least), least)
	for before := map[string]int64(nil); ; {
		sizes := filetest.Must(iskra.CountByValue(t.Context(), iskra.Values(labels)))
		if maps.Equal(sizes, before) {
			return slices.SortedFunc(maps.Values(sizes), func(a, b int64) int { return cmp.Compare(b, a) })
		}
		offers := iskra.MapToPair(iskra.Values(iskra.Join(links, labels)), func(j iskra.Tuple[string, string]) (string, string) { return j.Left, j.Right })
		labels, before = iskra.ReduceByKey(offers.Union(labels), least, iskra.Partitions(3)).Checkpoint(), sizes
	}
}
