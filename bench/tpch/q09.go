package tpch

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/iskra-go/iskra"
)

// Q9 sums the profit on green parts, by the supplier's nation and the order's year.
func Q9(ctx context.Context, db DB) ([]Row, error) {
	type part struct {
		Key  int64  `parquet:"p_partkey"`
		Name string `parquet:"p_name"`
	}
	type offer struct {
		Part     int64   `parquet:"ps_partkey"`
		Supplier int64   `parquet:"ps_suppkey"`
		Cost     float64 `parquet:"ps_supplycost"`
	}
	type order struct {
		Key  int64     `parquet:"o_orderkey"`
		Date time.Time `parquet:"o_orderdate"`
	}
	type line struct {
		Order    int64   `parquet:"l_orderkey"`
		Part     int64   `parquet:"l_partkey"`
		Supplier int64   `parquet:"l_suppkey"`
		Quantity float64 `parquet:"l_quantity"`
		Price    float64 `parquet:"l_extendedprice"`
		Discount float64 `parquet:"l_discount"`
	}
	type offerKey struct{ part, supplier int64 }
	type source struct {
		nation string
		cost   float64
	}
	type sale struct {
		nation string
		profit float64
	}
	type group struct {
		nation string
		year   int
	}
	type total = iskra.Pair[group, float64]

	parts := read[part](db, "part").Filter(func(p part) bool { return strings.Contains(p.Name, "green") })
	green := iskra.MapToPair(parts, func(p part) (int64, none) { return p.Key, none{} })
	byPart := iskra.KeyBy(read[offer](db, "partsupp"), func(o offer) int64 { return o.Part })
	bySupplier := rekey(iskra.Join(byPart, green), func(_ int64, o offer, _ none) (int64, offer) { return o.Supplier, o })
	sources := rekey(iskra.Join(bySupplier, suppliersOf(db, allNations(db))), func(_ int64, o offer, nation string) (offerKey, source) {
		return offerKey{o.Part, o.Supplier}, source{nation, o.Cost}
	})

	lines := iskra.KeyBy(read[line](db, "lineitem"), func(l line) offerKey { return offerKey{l.Part, l.Supplier} })
	sales := rekey(iskra.Join(lines, sources), func(_ offerKey, l line, s source) (int64, sale) {
		return l.Order, sale{s.nation, l.Price*(1-l.Discount) - s.cost*l.Quantity}
	})
	years := iskra.MapToPair(read[order](db, "orders"), func(o order) (int64, int) { return o.Key, o.Date.Year() })
	profits := rekey(iskra.Join(sales, years), func(_ int64, s sale, year int) (group, float64) { return group{s.nation, year}, s.profit })

	byGroup := func(a, b total) int {
		return cmp.Or(cmp.Compare(a.Key.nation, b.Key.nation), cmp.Compare(b.Key.year, a.Key.year))
	}
	return sorted(ctx, iskra.ReduceByKey(profits, add), byGroup, func(t total) Row { return Row{t.Key.nation, t.Key.year, t.Value} })
}
