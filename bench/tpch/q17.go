package tpch

import (
	"context"

	"github.com/iskra-go/iskra"
)

// Q17 finds the yearly revenue from lines of under a fifth of their part's mean quantity, for one brand and container.
func Q17(ctx context.Context, db DB) ([]Row, error) {
	type part struct {
		Key       int64  `parquet:"p_partkey"`
		Brand     string `parquet:"p_brand"`
		Container string `parquet:"p_container"`
	}
	type line struct {
		Part     int64   `parquet:"l_partkey"`
		Quantity float64 `parquet:"l_quantity"`
		Price    float64 `parquet:"l_extendedprice"`
	}
	const years = 7

	parts := read[part](db, "part").Filter(func(p part) bool { return p.Brand == "Brand#23" && p.Container == "MED BOX" })
	partKeys := iskra.MapToPair(parts, func(p part) (int64, none) { return p.Key, none{} })
	byPart := iskra.KeyBy(read[line](db, "lineitem"), func(l line) int64 { return l.Part })
	lines := iskra.MapValues(iskra.Join(byPart, partKeys), func(t iskra.Tuple[line, none]) line { return t.Left })

	prices := iskra.FlatMap(iskra.Values(iskra.GroupByKey(lines)), func(lines []line) []float64 {
		var quantity tally
		for _, l := range lines {
			quantity = quantity.plus(tally{l.Quantity, 1})
		}
		var small []float64
		for _, l := range lines {
			if l.Quantity < quantity.mean()/5 {
				small = append(small, l.Price)
			}
		}
		return small
	})

	total, err := prices.Reduce(ctx, add)
	return single(total/years, err)
}
