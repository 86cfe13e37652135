package tpch

import (
	"context"
	"strings"
	"time"

	"github.com/iskra-go/iskra"
)

// Q20 finds the Canadian suppliers whose stock of a forest part is over half of what they shipped in a year.
func Q20(ctx context.Context, db DB) ([]Row, error) {
	type part struct {
		Key  int64  `parquet:"p_partkey"`
		Name string `parquet:"p_name"`
	}
	type supplier struct {
		Key     int64  `parquet:"s_suppkey"`
		Name    string `parquet:"s_name"`
		Address string `parquet:"s_address"`
		Nation  int64  `parquet:"s_nationkey"`
	}
	type offer struct {
		Part      int64   `parquet:"ps_partkey"`
		Supplier  int64   `parquet:"ps_suppkey"`
		Available float64 `parquet:"ps_availqty"`
	}
	type line struct {
		Part     int64     `parquet:"l_partkey"`
		Supplier int64     `parquet:"l_suppkey"`
		Quantity float64   `parquet:"l_quantity"`
		Shipped  time.Time `parquet:"l_shipdate"`
	}
	type offerKey struct{ part, supplier int64 }
	year := months(12, date(1994, 1, 1))

	parts := read[part](db, "part").Filter(func(p part) bool { return strings.HasPrefix(p.Name, "forest") })
	forest := iskra.MapToPair(parts, func(p part) (int64, none) { return p.Key, none{} })
	offers := iskra.KeyBy(read[offer](db, "partsupp"), func(o offer) int64 { return o.Part })
	stock := rekey(iskra.Join(offers, forest), func(_ int64, o offer, _ none) (offerKey, float64) {
		return offerKey{o.Part, o.Supplier}, o.Available
	})

	lines := read[line](db, "lineitem").Filter(func(l line) bool { return year.has(l.Shipped) })
	quantities := iskra.MapToPair(lines, func(l line) (offerKey, float64) { return offerKey{l.Part, l.Supplier}, l.Quantity })
	shipped := iskra.ReduceByKey(quantities, add)
	excess := iskra.Join(stock, shipped).Filter(func(j iskra.Joined[offerKey, float64, float64]) bool {
		return j.Value.Left > j.Value.Right/2
	})
	ones := iskra.MapToPair(iskra.Keys(excess), func(k offerKey) (int64, int64) { return k.supplier, 1 })
	overstocked := iskra.ReduceByKey(ones, add)

	suppliers := iskra.KeyBy(read[supplier](db, "supplier"), func(s supplier) int64 { return s.Nation })
	canadians := rekey(iskra.Join(suppliers, nationsNamed(db, "CANADA")), func(_ int64, s supplier, _ string) (int64, supplier) {
		return s.Key, s
	})
	addresses := rekey(iskra.Join(canadians, overstocked), func(_ int64, s supplier, _ int64) (string, string) { return s.Name, s.Address })
	return sorted(ctx, addresses, byKey, keyAndValue)
}
