package tpch

import (
	"cmp"
	"context"
	"time"

	"github.com/iskra-go/iskra"
)

// Q7 sums the trade between France and Germany, by direction and year.
func Q7(ctx context.Context, db DB) ([]Row, error) {
	type order struct {
		Key      int64 `parquet:"o_orderkey"`
		Customer int64 `parquet:"o_custkey"`
	}
	type line struct {
		Order    int64     `parquet:"l_orderkey"`
		Supplier int64     `parquet:"l_suppkey"`
		Price    float64   `parquet:"l_extendedprice"`
		Discount float64   `parquet:"l_discount"`
		Shipped  time.Time `parquet:"l_shipdate"`
	}
	type shipment struct {
		from    string
		year    int
		revenue float64
	}
	type route struct {
		from, to string
		year     int
	}
	type volume = iskra.Pair[route, float64]
	years := months(24, date(1995, 1, 1))
	nations := nationsNamed(db, "FRANCE", "GERMANY")

	orders := iskra.MapToPair(read[order](db, "orders"), func(o order) (int64, int64) { return o.Customer, o.Key })
	destinations := rekey(iskra.Join(orders, customersOf(db, nations)), func(_, order int64, nation string) (int64, string) {
		return order, nation
	})

	lines := read[line](db, "lineitem").Filter(func(l line) bool { return years.has(l.Shipped) })
	bySupplier := iskra.KeyBy(lines, func(l line) int64 { return l.Supplier })
	shipments := rekey(iskra.Join(bySupplier, suppliersOf(db, nations)), func(_ int64, l line, nation string) (int64, shipment) {
		return l.Order, shipment{nation, l.Shipped.Year(), l.Price * (1 - l.Discount)}
	})
	volumes := rekey(iskra.Join(shipments, destinations), func(_ int64, s shipment, to string) (route, float64) {
		return route{s.from, to, s.year}, s.revenue
	})
	abroad := volumes.Filter(func(v volume) bool { return v.Key.from != v.Key.to })

	byRoute := func(a, b volume) int {
		return cmp.Or(cmp.Compare(a.Key.from, b.Key.from), cmp.Compare(a.Key.to, b.Key.to), cmp.Compare(a.Key.year, b.Key.year))
	}
	return sorted(ctx, iskra.ReduceByKey(abroad, add), byRoute, func(v volume) Row {
		return Row{v.Key.from, v.Key.to, v.Key.year, v.Value}
	})
}
