package tpch

import (
	"context"
	"strings"
	"time"

	"github.com/iskra-go/iskra"
)

// Q14 finds the percentage of a month's revenue that came from promoted parts.
func Q14(ctx context.Context, db DB) ([]Row, error) {
	type part struct {
		Key  int64  `parquet:"p_partkey"`
		Type string `parquet:"p_type"`
	}
	type line struct {
		Part     int64     `parquet:"l_partkey"`
		Price    float64   `parquet:"l_extendedprice"`
		Discount float64   `parquet:"l_discount"`
		Shipped  time.Time `parquet:"l_shipdate"`
	}
	month := months(1, date(1995, 9, 1))

	lines := read[line](db, "lineitem").Filter(func(l line) bool { return month.has(l.Shipped) })
	revenues := iskra.MapToPair(lines, func(l line) (int64, float64) { return l.Part, l.Price * (1 - l.Discount) })
	promoted := iskra.MapToPair(read[part](db, "part"), func(p part) (int64, bool) { return p.Key, strings.HasPrefix(p.Type, "PROMO") })
	shares := iskra.Map(iskra.Join(revenues, promoted), func(j iskra.Joined[int64, float64, bool]) share {
		return shareOf(j.Value.Left, j.Value.Right)
	})

	total, err := shares.Reduce(ctx, share.plus)
	return single(100*total.part/total.whole, err)
}
