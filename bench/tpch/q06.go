package tpch

import (
	"context"
	"time"

	"github.com/iskra-go/iskra"
)

// Q6 sums the revenue that a year's small discounts on small quantities gave away.
func Q6(ctx context.Context, db DB) ([]Row, error) {
	type line struct {
		Quantity float64   `parquet:"l_quantity"`
		Price    float64   `parquet:"l_extendedprice"`
		Discount float64   `parquet:"l_discount"`
		Shipped  time.Time `parquet:"l_shipdate"`
	}
	year := months(12, date(1994, 1, 1))

	lines := read[line](db, "lineitem").Filter(func(l line) bool {
		return year.has(l.Shipped) && l.Discount >= 0.05 && l.Discount <= 0.07 && l.Quantity < 24
	})
	discounts := iskra.Map(lines, func(l line) float64 { return l.Price * l.Discount })
	return single(discounts.Reduce(ctx, add))
}
