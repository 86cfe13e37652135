package tpch

import (
	"context"

	"github.com/iskra-go/iskra"
)

// Q11 finds the parts that make up a notable share of the value of Germany's stock.
func Q11(ctx context.Context, db DB) ([]Row, error) {
	type offer struct {
		Part      int64   `parquet:"ps_partkey"`
		Supplier  int64   `parquet:"ps_suppkey"`
		Available float64 `parquet:"ps_availqty"`
		Cost      float64 `parquet:"ps_supplycost"`
	}

	offers := iskra.KeyBy(read[offer](db, "partsupp"), func(o offer) int64 { return o.Supplier })
	germans := suppliersOf(db, nationsNamed(db, "GERMANY"))
	values := rekey(iskra.Join(offers, germans), func(_ int64, o offer, _ string) (int64, float64) { return o.Part, o.Cost * o.Available })
	stock := iskra.ReduceByKey(values, add)

	total, err := iskra.Aggregate(ctx, iskra.Values(stock), 0.0, add, add)
	if err != nil {
		return nil, err
	}
	notable := stock.Filter(func(s iskra.Pair[int64, float64]) bool { return s.Value > total*0.0001 })
	return sorted(ctx, notable, byFallingValue, keyAndValue)
}
