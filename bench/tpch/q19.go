package tpch

import (
	"context"
	"slices"

	"github.com/iskra-go/iskra"
)

// Q19 sums the revenue from three classes of parts, each in its range of quantities, flown and delivered in person.
func Q19(ctx context.Context, db DB) ([]Row, error) {
	type part struct {
		Key       int64  `parquet:"p_partkey"`
		Brand     string `parquet:"p_brand"`
		Size      int    `parquet:"p_size"`
		Container string `parquet:"p_container"`
	}
	type line struct {
		Part        int64   `parquet:"l_partkey"`
		Quantity    float64 `parquet:"l_quantity"`
		Price       float64 `parquet:"l_extendedprice"`
		Discount    float64 `parquet:"l_discount"`
		Instruction string  `parquet:"l_shipinstruct"`
		Mode        string  `parquet:"l_shipmode"`
	}
	type quantities struct{ least, most float64 }
	type class struct {
		containers []string
		largest    int
		quantities quantities
	}
	classes := map[string]class{
		"Brand#12": {[]string{"SM CASE", "SM BOX", "SM PACK", "SM PKG"}, 5, quantities{1, 11}},
		"Brand#23": {[]string{"MED BAG", "MED BOX", "MED PKG", "MED PACK"}, 10, quantities{10, 20}},
		"Brand#34": {[]string{"LG CASE", "LG BOX", "LG PACK", "LG PKG"}, 15, quantities{20, 30}},
	}

	parts := read[part](db, "part").Filter(func(p part) bool {
		c := classes[p.Brand]
		return slices.Contains(c.containers, p.Container) && p.Size >= 1 && p.Size <= c.largest
	})
	ranges := iskra.MapToPair(parts, func(p part) (int64, quantities) { return p.Key, classes[p.Brand].quantities })
	lines := read[line](db, "lineitem").Filter(func(l line) bool {
		return (l.Mode == "AIR" || l.Mode == "AIR REG") && l.Instruction == "DELIVER IN PERSON"
	})
	byPart := iskra.KeyBy(lines, func(l line) int64 { return l.Part })

	type match = iskra.Tuple[line, quantities]
	matches := iskra.Values(iskra.Join(byPart, ranges)).Filter(func(m match) bool {
		return m.Left.Quantity >= m.Right.least && m.Left.Quantity <= m.Right.most
	})
	revenues := iskra.Map(matches, func(m match) float64 { return m.Left.Price * (1 - m.Left.Discount) })
	return single(revenues.Reduce(ctx, add))
}
