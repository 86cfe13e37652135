package tpch

import (
	"context"
	"math"
	"time"

	"github.com/iskra-go/iskra"
)

// Q15 finds the suppliers with the most revenue in a quarter.
func Q15(ctx context.Context, db DB) ([]Row, error) {
	type supplier struct {
		Key     int64  `parquet:"s_suppkey"`
		Name    string `parquet:"s_name"`
		Address string `parquet:"s_address"`
		Phone   string `parquet:"s_phone"`
	}
	type line struct {
		Supplier int64     `parquet:"l_suppkey"`
		Price    float64   `parquet:"l_extendedprice"`
		Discount float64   `parquet:"l_discount"`
		Shipped  time.Time `parquet:"l_shipdate"`
	}
	quarter := months(3, date(1996, 1, 1))

	lines := read[line](db, "lineitem").Filter(func(l line) bool { return quarter.has(l.Shipped) })
	sales := iskra.MapToPair(lines, func(l line) (int64, float64) { return l.Supplier, l.Price * (1 - l.Discount) })
	// Both jobs must see the same sums, and floats that are added again can differ in their last digits.
	revenues := iskra.ReduceByKey(sales, add).Cache()
	defer revenues.Unpersist()

	most, err := iskra.Aggregate(ctx, iskra.Values(revenues), 0, math.Max, math.Max)
	if err != nil {
		return nil, err
	}
	best := revenues.Filter(func(r iskra.Pair[int64, float64]) bool { return r.Value == most })
	suppliers := iskra.KeyBy(read[supplier](db, "supplier"), func(s supplier) int64 { return s.Key })
	return sorted(ctx, iskra.Join(suppliers, best), byKey, func(j iskra.Joined[int64, supplier, float64]) Row {
		s := j.Value.Left
		return Row{s.Key, s.Name, s.Address, s.Phone, j.Value.Right}
	})
}
