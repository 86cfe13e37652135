package main

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/textio"
)

func add[N int | int64 | float64](a, b N) N { return a + b }

func (b bench) wordcount(ctx context.Context) error {
	lines := b.table("text").Coalesce(b.app.Parallelism()) // Fewer map tasks combine more.
	ones := iskra.Expand(lines, func(line string, emit func(iskra.Pair[string, int64])) error {
		for {
			i := strings.IndexByte(line, ' ')
			if i < 0 {
				emit(iskra.KV(line, int64(1)))
				return nil
			}
			emit(iskra.KV(line[:i], int64(1)))
			line = line[i+1:]
		}
	})
	return write(ctx, b, iskra.ReduceByKey(ones, add, b.partitions("text", 16<<20)), func(line []byte, p iskra.Pair[string, int64]) []byte {
		return then(append(line, p.Key...), p.Value)
	})
}

func (b bench) sort(ctx context.Context) error {
	sorted := iskra.SortBy(b.table("records"), func(line string) string { return line[:10] }, b.partitions("records", 8<<20))
	return textio.Write(ctx, sorted, b.out)
}

func (b bench) aggregate(ctx context.Context) error {
	sales := iskra.MapToPair(b.table("sales"), func(line string) (user, total int64) {
		user, line = field(skip(line))
		quantity, price := twoFields(line)
		return user, quantity * price
	})
	return write(ctx, b, iskra.ReduceByKey(sales, add, b.partitions("sales", 3<<20)), func(line []byte, p iskra.Pair[int64, int64]) []byte {
		return then(strconv.AppendInt(line, p.Key, 10), p.Value)
	})
}

func (b bench) join(ctx context.Context) error {
	type totals struct{ orders, amount int64 }
	customers := iskra.MapToPair(b.table("customers"), field)
	const share = 8 << 20 // of the orders, for each map and each reducer: a skewed partition is divided by maps
	orders := iskra.MapToPair(b.table("orders", fileio.SplitSize(share)), func(line string) (customer, amount int64) { return twoFields(skip(line)) })
	joined := iskra.Join(orders, customers, b.partitions("orders", share))
	byCity := iskra.MapToPair(joined, func(j iskra.Joined[int64, int64, string]) (string, totals) {
		return j.Value.Right, totals{1, j.Value.Left}
	})
	sums := iskra.ReduceByKey(byCity, func(a, b totals) totals { return totals{a.orders + b.orders, a.amount + b.amount} }, iskra.Partitions(2))
	return write(ctx, b, sums, func(line []byte, p iskra.Pair[string, totals]) []byte {
		return then(then(append(line, p.Key...), p.Value.orders), p.Value.amount)
	})
}

func (b bench) groupby(ctx context.Context) error {
	type summary struct{ key, n, median int64 }
	groups := iskra.GroupByKey(iskra.MapToPair(b.table("events"), twoFields), b.partitions("events", 12<<20))
	summaries := iskra.MapPartitions(groups, func(_ *iskra.Task, in iter.Seq[iskra.Pair[int64, []int64]], yield func(summary) bool) error {
		var values []int64 // a record may not be changed, so its values are copied
		for g := range in {
			values = append(values[:0], g.Value...)
			if !yield(summary{g.Key, int64(len(values)), nth(values, (len(values)-1)/2)}) {
				break
			}
		}
		return nil
	})
	return write(ctx, b, summaries, func(line []byte, s summary) []byte {
		return then(then(strconv.AppendInt(line, s.key, 10), s.n), s.median)
	})
}

// nth finds the value that sorting would put at index n, by quickselect. It reorders the values.
func nth(values []int64, n int) int64 {
	for len(values) > 12 {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		below := partition(values, pivot)
		if n < below {
			values = values[:below]
			continue
		}
		if below == 0 {
			if below = partition(values, pivot+1); n < below {
				return pivot
			}
		}
		values, n = values[below:], n-below
	}
	slices.Sort(values)
	return values[n]
}

// partition moves the values below pivot to the front, and counts them.
func partition(values []int64, pivot int64) (below int) {
	for i, v := range values {
		values[i], values[below] = values[below], v
		below += int(uint64(v-pivot) >> 63) // none is negative, so this cannot overflow
	}
	return below
}
