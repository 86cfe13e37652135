package tpch

import (
	"cmp"
	"context"
	"time"

	"github.com/iskra-go/iskra"
)

// Q1 sums up the lines that have been shipped, by return flag and status.
func Q1(ctx context.Context, db DB) ([]Row, error) {
	type line struct {
		Quantity float64   `parquet:"l_quantity"`
		Price    float64   `parquet:"l_extendedprice"`
		Discount float64   `parquet:"l_discount"`
		Tax      float64   `parquet:"l_tax"`
		Flag     string    `parquet:"l_returnflag"`
		Status   string    `parquet:"l_linestatus"`
		Shipped  time.Time `parquet:"l_shipdate"`
	}
	type group struct{ flag, status string }
	type totals struct {
		quantity, price, discounted, charge, discount float64
		count                                         int64
	}
	type summary = iskra.Pair[group, totals]

	lastDay := date(1998, 12, 1).AddDate(0, 0, -90)
	lines := read[line](db, "lineitem").Filter(func(l line) bool { return !l.Shipped.After(lastDay) })
	amounts := iskra.MapToPair(lines, func(l line) (group, totals) {
		discounted := l.Price * (1 - l.Discount)
		return group{l.Flag, l.Status}, totals{l.Quantity, l.Price, discounted, discounted * (1 + l.Tax), l.Discount, 1}
	})
	summaries := iskra.ReduceByKey(amounts, func(a, b totals) totals {
		a.quantity += b.quantity
		a.price += b.price
		a.discounted += b.discounted
		a.charge += b.charge
		a.discount += b.discount
		a.count += b.count
		return a
	})

	order := func(a, b summary) int {
		return cmp.Or(cmp.Compare(a.Key.flag, b.Key.flag), cmp.Compare(a.Key.status, b.Key.status))
	}
	return sorted(ctx, summaries, order, func(s summary) Row {
		t, n := s.Value, float64(s.Value.count)
		return Row{s.Key.flag, s.Key.status, t.quantity, t.price, t.discounted, t.charge, t.quantity / n, t.price / n, t.discount / n, t.count}
	})
}
