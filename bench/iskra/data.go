package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/textio"
)

func add[N int | int64 | float64](a, b N) N { return a + b }

func (b bench) wordcount(ctx context.Context) error {
	words := iskra.FlatMap(b.table("text"), func(line string) []string { return strings.Split(line, " ") })
	ones := iskra.MapToPair(words, func(word string) (string, int64) { return word, 1 })
	counts := iskra.ReduceByKey(ones, add)
	lines := iskra.Map(counts, func(p iskra.Pair[string, int64]) string { return fmt.Sprintf("%s,%d", p.Key, p.Value) })
	return textio.Write(ctx, lines, b.out)
}

func (b bench) sort(ctx context.Context) error {
	sorted := iskra.SortBy(b.table("records"), func(line string) string { return line[:10] })
	return textio.Write(ctx, sorted, b.out)
}

func (b bench) aggregate(ctx context.Context) error {
	sales := iskra.MapToPair(b.table("sales"), func(line string) (user, total int64) {
		f := strings.Split(line, ",")
		return integer(f[1]), integer(f[2]) * integer(f[3])
	})
	totals := iskra.ReduceByKey(sales, add)
	lines := iskra.Map(totals, func(p iskra.Pair[int64, int64]) string { return fmt.Sprintf("%d,%d", p.Key, p.Value) })
	return textio.Write(ctx, lines, b.out)
}

func (b bench) join(ctx context.Context) error {
	type totals struct{ orders, amount int64 }
	cities := iskra.MapToPair(b.table("customers"), func(line string) (customer int64, city string) {
		f := strings.Split(line, ",")
		return integer(f[0]), f[1]
	})
	orders := iskra.MapToPair(b.table("orders"), func(line string) (customer, amount int64) {
		f := strings.Split(line, ",")
		return integer(f[1]), integer(f[2])
	})
	byCity := iskra.MapToPair(iskra.Join(orders, cities), func(j iskra.Joined[int64, int64, string]) (string, totals) {
		return j.Value.Right, totals{1, j.Value.Left}
	})
	sums := iskra.ReduceByKey(byCity, func(a, b totals) totals { return totals{a.orders + b.orders, a.amount + b.amount} })
	lines := iskra.Map(sums, func(p iskra.Pair[string, totals]) string {
		return fmt.Sprintf("%s,%d,%d", p.Key, p.Value.orders, p.Value.amount)
	})
	return textio.Write(ctx, lines, b.out)
}

func (b bench) groupby(ctx context.Context) error {
	groups := iskra.GroupByKey(iskra.MapToPair(b.table("events"), twoIntegers))
	lines := iskra.Map(groups, func(g iskra.Pair[int64, []int64]) string {
		values := slices.Clone(g.Value) // A record may not be changed.
		slices.Sort(values)
		return fmt.Sprintf("%d,%d,%d", g.Key, len(values), values[(len(values)-1)/2])
	})
	return textio.Write(ctx, lines, b.out)
}
