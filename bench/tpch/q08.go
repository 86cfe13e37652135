package tpch

import (
	"context"
	"time"

	"github.com/iskra-go/iskra"
)

// Q8 finds Brazil's share of America's market for one type of part, by year.
func Q8(ctx context.Context, db DB) ([]Row, error) {
	type part struct {
		Key  int64  `parquet:"p_partkey"`
		Type string `parquet:"p_type"`
	}
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Customer int64     `parquet:"o_custkey"`
		Date     time.Time `parquet:"o_orderdate"`
	}
	type line struct {
		Order    int64   `parquet:"l_orderkey"`
		Part     int64   `parquet:"l_partkey"`
		Supplier int64   `parquet:"l_suppkey"`
		Price    float64 `parquet:"l_extendedprice"`
		Discount float64 `parquet:"l_discount"`
	}
	type sale struct {
		year    int
		revenue float64
	}
	years := months(24, date(1995, 1, 1))

	orders := read[order](db, "orders").Filter(func(o order) bool { return years.has(o.Date) })
	byCustomer := iskra.KeyBy(orders, func(o order) int64 { return o.Customer })
	americans := customersOf(db, nationsIn(db, "AMERICA"))
	orderYears := rekey(iskra.Join(byCustomer, americans), func(_ int64, o order, _ string) (int64, int) { return o.Key, o.Date.Year() })

	parts := read[part](db, "part").Filter(func(p part) bool { return p.Type == "ECONOMY ANODIZED STEEL" })
	partKeys := iskra.MapToPair(parts, func(p part) (int64, none) { return p.Key, none{} })
	byPart := iskra.KeyBy(read[line](db, "lineitem"), func(l line) int64 { return l.Part })
	byOrder := rekey(iskra.Join(byPart, partKeys), func(_ int64, l line, _ none) (int64, line) { return l.Order, l })
	sales := rekey(iskra.Join(byOrder, orderYears), func(_ int64, l line, year int) (int64, sale) {
		return l.Supplier, sale{year, l.Price * (1 - l.Discount)}
	})
	shares := rekey(iskra.Join(sales, suppliersOf(db, allNations(db))), func(_ int64, s sale, nation string) (int, share) {
		return s.year, shareOf(s.revenue, nation == "BRAZIL")
	})

	markets := iskra.MapValues(iskra.ReduceByKey(shares, share.plus), func(s share) float64 { return s.part / s.whole })
	return sorted(ctx, markets, byKey, keyAndValue)
}
