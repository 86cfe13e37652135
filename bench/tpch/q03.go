package tpch

import (
	"cmp"
	"context"
	"time"

	"github.com/iskra-go/iskra"
)

// Q3 finds the ten orders of one market segment with the most revenue still to be shipped.
func Q3(ctx context.Context, db DB) ([]Row, error) {
	type customer struct {
		Key     int64  `parquet:"c_custkey"`
		Segment string `parquet:"c_mktsegment"`
	}
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Customer int64     `parquet:"o_custkey"`
		Date     time.Time `parquet:"o_orderdate"`
		Priority int       `parquet:"o_shippriority"`
	}
	type line struct {
		Order    int64     `parquet:"l_orderkey"`
		Price    float64   `parquet:"l_extendedprice"`
		Discount float64   `parquet:"l_discount"`
		Shipped  time.Time `parquet:"l_shipdate"`
	}
	type backlog struct {
		order
		revenue float64
	}
	today := date(1995, 3, 15)

	customers := read[customer](db, "customer").Filter(func(c customer) bool { return c.Segment == "BUILDING" })
	builders := iskra.MapToPair(customers, func(c customer) (int64, none) { return c.Key, none{} })
	orders := read[order](db, "orders").Filter(func(o order) bool { return o.Date.Before(today) })
	byCustomer := iskra.KeyBy(orders, func(o order) int64 { return o.Customer })
	placed := rekey(iskra.Join(byCustomer, builders), func(_ int64, o order, _ none) (int64, order) { return o.Key, o })

	lines := read[line](db, "lineitem").Filter(func(l line) bool { return l.Shipped.After(today) })
	revenues := iskra.MapToPair(lines, func(l line) (int64, float64) { return l.Order, l.Price * (1 - l.Discount) })
	unshipped := iskra.ReduceByKey(revenues, add)
	backlogs := iskra.Map(iskra.Join(placed, unshipped), func(j iskra.Joined[int64, order, float64]) backlog {
		return backlog{j.Value.Left, j.Value.Right}
	})

	byRevenue := func(a, b backlog) int {
		return cmp.Or(cmp.Compare(b.revenue, a.revenue), a.Date.Compare(b.Date), cmp.Compare(a.Key, b.Key))
	}
	return first(ctx, 10, backlogs, byRevenue, func(b backlog) Row { return Row{b.Key, b.revenue, b.Date, b.Priority} })
}
