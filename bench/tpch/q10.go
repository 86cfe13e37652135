package tpch

import (
	"cmp"
	"context"
	"time"

	"github.com/iskra-go/iskra"
)

// Q10 finds the twenty customers who returned the most from a quarter's orders.
func Q10(ctx context.Context, db DB) ([]Row, error) {
	type customer struct {
		Key     int64   `parquet:"c_custkey"`
		Name    string  `parquet:"c_name"`
		Address string  `parquet:"c_address"`
		Nation  int64   `parquet:"c_nationkey"`
		Phone   string  `parquet:"c_phone"`
		Balance float64 `parquet:"c_acctbal"`
		Comment string  `parquet:"c_comment"`
	}
	type order struct {
		Key      int64     `parquet:"o_orderkey"`
		Customer int64     `parquet:"o_custkey"`
		Date     time.Time `parquet:"o_orderdate"`
	}
	type line struct {
		Order    int64   `parquet:"l_orderkey"`
		Price    float64 `parquet:"l_extendedprice"`
		Discount float64 `parquet:"l_discount"`
		Flag     string  `parquet:"l_returnflag"`
	}
	type loss struct {
		customer
		nation  string
		revenue float64
	}
	quarter := months(3, date(1993, 10, 1))

	orders := read[order](db, "orders").Filter(func(o order) bool { return quarter.has(o.Date) })
	buyers := iskra.MapToPair(orders, func(o order) (int64, int64) { return o.Key, o.Customer })
	lines := read[line](db, "lineitem").Filter(func(l line) bool { return l.Flag == "R" })
	byOrder := iskra.MapToPair(lines, func(l line) (int64, float64) { return l.Order, l.Price * (1 - l.Discount) })
	byCustomer := rekey(iskra.Join(byOrder, buyers), func(_ int64, revenue float64, buyer int64) (int64, float64) { return buyer, revenue })
	returned := iskra.ReduceByKey(byCustomer, add)

	customers := iskra.KeyBy(read[customer](db, "customer"), func(c customer) int64 { return c.Key })
	byNation := rekey(iskra.Join(customers, returned), func(_ int64, c customer, revenue float64) (int64, loss) {
		return c.Nation, loss{customer: c, revenue: revenue}
	})
	losses := iskra.Map(iskra.Join(byNation, allNations(db)), func(j iskra.Joined[int64, loss, string]) loss {
		l := j.Value.Left
		l.nation = j.Value.Right
		return l
	})

	byRevenue := func(a, b loss) int { return cmp.Or(cmp.Compare(b.revenue, a.revenue), cmp.Compare(a.Key, b.Key)) }
	return first(ctx, 20, losses, byRevenue, func(l loss) Row {
		return Row{l.Key, l.Name, l.revenue, l.Balance, l.nation, l.Address, l.Phone, l.Comment}
	})
}
