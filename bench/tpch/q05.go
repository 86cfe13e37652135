package tpch

import (
	"context"
	"time"

	"github.com/iskra-go/iskra"
)

// Q5 sums a year's revenue from trade within each nation of Asia.
func Q5(ctx context.Context, db DB) ([]Row, error) {
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Customer int64     `parquet:"o_custkey"`
		Date     time.Time `parquet:"o_orderdate"`
	}
	type line struct {
		Order    int64   `parquet:"l_orderkey"`
		Supplier int64   `parquet:"l_suppkey"`
		Price    float64 `parquet:"l_extendedprice"`
		Discount float64 `parquet:"l_discount"`
	}
	type sale struct {
		to      string
		revenue float64
	}
	year := months(12, date(1994, 1, 1))
	asia := nationsIn(db, "ASIA")

	orders := read[order](db, "orders").Filter(func(o order) bool { return year.has(o.Date) })
	byCustomer := iskra.MapToPair(orders, func(o order) (int64, int64) { return o.Customer, o.Key })
	destinations := rekey(iskra.Join(byCustomer, customersOf(db, asia)), func(_, order int64, nation string) (int64, string) {
		return order, nation
	})

	lines := iskra.KeyBy(read[line](db, "lineitem"), func(l line) int64 { return l.Order })
	sales := rekey(iskra.Join(lines, destinations), func(_ int64, l line, nation string) (int64, sale) {
		return l.Supplier, sale{nation, l.Price * (1 - l.Discount)}
	})
	domestic := iskra.Join(sales, suppliersOf(db, asia)).Filter(func(j iskra.Joined[int64, sale, string]) bool {
		return j.Value.Left.to == j.Value.Right
	})
	revenues := rekey(domestic, func(_ int64, s sale, nation string) (string, float64) { return nation, s.revenue })
	return sorted(ctx, iskra.ReduceByKey(revenues, add), byFallingValue, keyAndValue)
}
