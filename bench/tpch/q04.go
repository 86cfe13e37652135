package tpch

import (
	"context"
	"time"

	"github.com/iskra-go/iskra"
)

// Q4 counts the orders of a quarter that had a late line, by priority.
func Q4(ctx context.Context, db DB) ([]Row, error) {
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Date     time.Time `parquet:"o_orderdate"`
		Priority string    `parquet:"o_orderpriority"`
	}
	type line struct {
		Order     int64     `parquet:"l_orderkey"`
		Committed time.Time `parquet:"l_commitdate"`
		Received  time.Time `parquet:"l_receiptdate"`
	}
	quarter := months(3, date(1993, 7, 1))

	orders := read[order](db, "orders").Filter(func(o order) bool { return quarter.has(o.Date) })
	priorities := iskra.MapToPair(orders, func(o order) (int64, string) { return o.Key, o.Priority })

	lines := read[line](db, "lineitem").Filter(func(l line) bool { return l.Committed.Before(l.Received) })
	lateLines := iskra.MapToPair(lines, func(l line) (int64, int64) { return l.Order, 1 })
	lateOrders := iskra.ReduceByKey(lateLines, add)

	ones := rekey(iskra.Join(priorities, lateOrders), func(_ int64, priority string, _ int64) (string, int64) { return priority, 1 })
	return sorted(ctx, iskra.ReduceByKey(ones, add), byKey, keyAndValue)
}
