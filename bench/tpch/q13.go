package tpch

import (
	"cmp"
	"context"
	"strings"

	"github.com/iskra-go/iskra"
)

// Q13 counts the customers by how many orders they placed, apart from special requests.
func Q13(ctx context.Context, db DB) ([]Row, error) {
	type customer struct {
		Key int64 `parquet:"c_custkey"`
	}
	type order struct {
		Customer int64  `parquet:"o_custkey"`
		Comment  string `parquet:"o_comment"`
	}

	orders := read[order](db, "orders").Filter(func(o order) bool { return !mentions(o.Comment, "special", "requests") })
	byCustomer := iskra.MapToPair(orders, func(o order) (int64, int64) { return o.Customer, 1 })
	placed := iskra.ReduceByKey(byCustomer, add)

	customers := iskra.MapToPair(read[customer](db, "customer"), func(c customer) (int64, none) { return c.Key, none{} })
	ones := rekey(iskra.LeftJoin(customers, placed), func(_ int64, _ none, orders iskra.Optional[int64]) (int64, int64) {
		return orders.Value, 1
	})

	byFrequency := func(a, b iskra.Pair[int64, int64]) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(b.Key, a.Key))
	}
	return sorted(ctx, iskra.ReduceByKey(ones, add), byFrequency, keyAndValue)
}

// mentions is SQL's text LIKE '%word%later%'.
func mentions(text, word, later string) bool {
	_, rest, found := strings.Cut(text, word)
	return found && strings.Contains(rest, later)
}
