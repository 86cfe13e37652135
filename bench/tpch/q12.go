package tpch

import (
	"context"
	"time"

	"github.com/iskra-go/iskra"
)

// Q12 counts a year's lines that left in time by mail or ship and arrived late, by their orders' urgency.
func Q12(ctx context.Context, db DB) ([]Row, error) {
	type order struct {
		Key      int64  `parquet:"o_orderkey"`
		Priority string `parquet:"o_orderpriority"`
	}
	type line struct {
		Order     int64     `parquet:"l_orderkey"`
		Shipped   time.Time `parquet:"l_shipdate"`
		Committed time.Time `parquet:"l_commitdate"`
		Received  time.Time `parquet:"l_receiptdate"`
		Mode      string    `parquet:"l_shipmode"`
	}
	type counts struct{ high, low int64 }
	year := months(12, date(1994, 1, 1))

	lines := read[line](db, "lineitem").Filter(func(l line) bool {
		delayed := l.Shipped.Before(l.Committed) && l.Committed.Before(l.Received)
		return (l.Mode == "MAIL" || l.Mode == "SHIP") && delayed && year.has(l.Received)
	})
	modes := iskra.MapToPair(lines, func(l line) (int64, string) { return l.Order, l.Mode })
	urgencies := iskra.MapToPair(read[order](db, "orders"), func(o order) (int64, bool) {
		return o.Key, o.Priority == "1-URGENT" || o.Priority == "2-HIGH"
	})
	ones := rekey(iskra.Join(modes, urgencies), func(_ int64, mode string, urgent bool) (string, counts) {
		if urgent {
			return mode, counts{high: 1}
		}
		return mode, counts{low: 1}
	})

	totals := iskra.ReduceByKey(ones, func(a, b counts) counts { return counts{a.high + b.high, a.low + b.low} })
	return sorted(ctx, totals, byKey, func(t iskra.Pair[string, counts]) Row { return Row{t.Key, t.Value.high, t.Value.low} })
}
