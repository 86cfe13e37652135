package tpch

import (
	"cmp"
	"context"
	"time"

	"github.com/iskra-go/iskra"
)

// Q18 finds the hundred dearest orders of over 300 units, and who placed them.
func Q18(ctx context.Context, db DB) ([]Row, error) {
	type customer struct {
		Key  int64  `parquet:"c_custkey"`
		Name string `parquet:"c_name"`
	}
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Customer int64     `parquet:"o_custkey"`
		Price    float64   `parquet:"o_totalprice"`
		Date     time.Time `parquet:"o_orderdate"`
	}
	type line struct {
		Order    int64   `parquet:"l_orderkey"`
		Quantity float64 `parquet:"l_quantity"`
	}
	type purchase struct {
		order
		quantity float64
		buyer    string
	}

	quantities := iskra.MapToPair(read[line](db, "lineitem"), func(l line) (int64, float64) { return l.Order, l.Quantity })
	large := iskra.ReduceByKey(quantities, add).Filter(func(q iskra.Pair[int64, float64]) bool { return q.Value > 300 })
	orders := iskra.KeyBy(read[order](db, "orders"), func(o order) int64 { return o.Key })
	byCustomer := rekey(iskra.Join(orders, large), func(_ int64, o order, quantity float64) (int64, purchase) {
		return o.Customer, purchase{order: o, quantity: quantity}
	})

	names := iskra.MapToPair(read[customer](db, "customer"), func(c customer) (int64, string) { return c.Key, c.Name })
	purchases := iskra.Map(iskra.Join(byCustomer, names), func(j iskra.Joined[int64, purchase, string]) purchase {
		p := j.Value.Left
		p.buyer = j.Value.Right
		return p
	})

	byPrice := func(a, b purchase) int {
		return cmp.Or(cmp.Compare(b.Price, a.Price), a.Date.Compare(b.Date), cmp.Compare(a.Key, b.Key))
	}
	return first(ctx, 100, purchases, byPrice, func(p purchase) Row { return Row{p.buyer, p.Customer, p.Key, p.Date, p.Price, p.quantity} })
}
