package tpch

import (
	"context"
	"slices"
	"time"

	"github.com/iskra-go/iskra"
)

// Q21 finds the hundred Saudi suppliers that were most often the only late one among an order's suppliers.
func Q21(ctx context.Context, db DB) ([]Row, error) {
	type supplier struct {
		Key    int64  `parquet:"s_suppkey"`
		Name   string `parquet:"s_name"`
		Nation int64  `parquet:"s_nationkey"`
	}
	type order struct {
		Key    int64  `parquet:"o_orderkey"`
		Status string `parquet:"o_orderstatus"`
	}
	type line struct {
		Order     int64     `parquet:"l_orderkey"`
		Supplier  int64     `parquet:"l_suppkey"`
		Committed time.Time `parquet:"l_commitdate"`
		Received  time.Time `parquet:"l_receiptdate"`
	}

	orders := read[order](db, "orders").Filter(func(o order) bool { return o.Status == "F" })
	finished := iskra.MapToPair(orders, func(o order) (int64, none) { return o.Key, none{} })
	deliveries := iskra.MapToPair(read[line](db, "lineitem"), func(l line) (int64, delivery) {
		return l.Order, delivery{l.Supplier, l.Received.After(l.Committed)}
	})
	ofFinished := iskra.MapValues(iskra.Join(deliveries, finished), func(t iskra.Tuple[delivery, none]) delivery { return t.Left })
	blamed := iskra.FlatMap(iskra.Values(iskra.GroupByKey(ofFinished)), soleDelays)
	ones := iskra.MapToPair(blamed, func(d delivery) (int64, int64) { return d.supplier, 1 })
	delays := iskra.ReduceByKey(ones, add)

	suppliers := iskra.KeyBy(read[supplier](db, "supplier"), func(s supplier) int64 { return s.Nation })
	saudis := rekey(iskra.Join(suppliers, nationsNamed(db, "SAUDI ARABIA")), func(_ int64, s supplier, _ string) (int64, string) {
		return s.Key, s.Name
	})
	byName := rekey(iskra.Join(saudis, delays), func(_ int64, name string, count int64) (string, int64) { return name, count })
	return first(ctx, 100, byName, byFallingValue, keyAndValue)
}

type delivery struct {
	supplier int64
	late     bool
}

// soleDelays returns an order's late deliveries, if it has several suppliers and only one of them was late.
func soleDelays(order []delivery) []delivery {
	var late []delivery
	for _, d := range order {
		if d.late {
			late = append(late, d)
		}
	}
	if len(late) == 0 {
		return nil
	}
	fromAnother := func(d delivery) bool { return d.supplier != late[0].supplier }
	if !slices.ContainsFunc(order, fromAnother) || slices.ContainsFunc(late, fromAnother) {
		return nil
	}
	return late
}
