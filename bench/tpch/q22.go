package tpch

import (
	"context"
	"slices"

	"github.com/iskra-go/iskra"
)

// Q22 counts the customers of seven countries who have a balance above the mean and have never ordered.
func Q22(ctx context.Context, db DB) ([]Row, error) {
	type customer struct {
		Key     int64   `parquet:"c_custkey"`
		Phone   string  `parquet:"c_phone"`
		Balance float64 `parquet:"c_acctbal"`
	}
	type order struct {
		Customer int64 `parquet:"o_custkey"`
	}
	countries := []string{"13", "31", "23", "29", "30", "18", "17"}
	country := func(c customer) string { return c.Phone[:2] }

	customers := read[customer](db, "customer").Filter(func(c customer) bool { return slices.Contains(countries, country(c)) })
	inCredit := customers.Filter(func(c customer) bool { return c.Balance > 0 })
	credits := iskra.Map(inCredit, func(c customer) tally { return tally{c.Balance, 1} })
	credit, err := iskra.Aggregate(ctx, credits, tally{}, tally.plus, tally.plus)
	if err != nil {
		return nil, err
	}

	wealthy := customers.Filter(func(c customer) bool { return c.Balance > credit.mean() })
	byCustomer := iskra.KeyBy(wealthy, func(c customer) int64 { return c.Key })
	buyers := iskra.MapToPair(read[order](db, "orders"), func(o order) (int64, none) { return o.Customer, none{} })
	idle := iskra.Values(iskra.SubtractByKey(byCustomer, buyers))
	balances := iskra.MapToPair(idle, func(c customer) (string, tally) { return country(c), tally{c.Balance, 1} })

	return sorted(ctx, iskra.ReduceByKey(balances, tally.plus), byKey, func(t iskra.Pair[string, tally]) Row {
		return Row{t.Key, t.Value.count, t.Value.sum}
	})
}
