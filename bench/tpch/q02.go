package tpch

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/iskra-go/iskra"
)

// Q2 finds the cheapest European suppliers of each brass part of size 15.
func Q2(ctx context.Context, db DB) ([]Row, error) {
	type part struct {
		Key   int64  `parquet:"p_partkey"`
		Maker string `parquet:"p_mfgr"`
		Type  string `parquet:"p_type"`
		Size  int    `parquet:"p_size"`
	}
	type supplier struct {
		Key     int64   `parquet:"s_suppkey"`
		Name    string  `parquet:"s_name"`
		Address string  `parquet:"s_address"`
		Nation  int64   `parquet:"s_nationkey"`
		Phone   string  `parquet:"s_phone"`
		Balance float64 `parquet:"s_acctbal"`
		Comment string  `parquet:"s_comment"`
	}
	type offer struct {
		Part     int64   `parquet:"ps_partkey"`
		Supplier int64   `parquet:"ps_suppkey"`
		Cost     float64 `parquet:"ps_supplycost"`
	}
	type source struct {
		supplier
		nation string
	}
	type quote struct {
		part  int64
		maker string
		cost  float64
		from  source
	}

	suppliers := iskra.KeyBy(read[supplier](db, "supplier"), func(s supplier) int64 { return s.Nation })
	sources := rekey(iskra.Join(suppliers, nationsIn(db, "EUROPE")), func(_ int64, s supplier, nation string) (int64, source) {
		return s.Key, source{s, nation}
	})

	parts := read[part](db, "part").Filter(func(p part) bool { return p.Size == 15 && strings.HasSuffix(p.Type, "BRASS") })
	makers := iskra.MapToPair(parts, func(p part) (int64, string) { return p.Key, p.Maker })
	offers := iskra.KeyBy(read[offer](db, "partsupp"), func(o offer) int64 { return o.Part })
	bySupplier := rekey(iskra.Join(offers, makers), func(_ int64, o offer, maker string) (int64, quote) {
		return o.Supplier, quote{part: o.Part, maker: maker, cost: o.Cost}
	})
	byPart := rekey(iskra.Join(bySupplier, sources), func(_ int64, q quote, from source) (int64, quote) {
		q.from = from
		return q.part, q
	})
	cheapest := iskra.FlatMap(iskra.Values(iskra.GroupByKey(byPart)), func(quotes []quote) []quote {
		least := slices.MinFunc(quotes, func(a, b quote) int { return cmp.Compare(a.cost, b.cost) })
		return slices.DeleteFunc(slices.Clone(quotes), func(q quote) bool { return q.cost > least.cost })
	})

	order := func(a, b quote) int {
		return cmp.Or(
			cmp.Compare(b.from.Balance, a.from.Balance),
			cmp.Compare(a.from.nation, b.from.nation),
			cmp.Compare(a.from.Name, b.from.Name),
			cmp.Compare(a.part, b.part),
		)
	}
	return first(ctx, 100, cheapest, order, func(q quote) Row {
		s := q.from
		return Row{s.Balance, s.Name, s.nation, q.part, q.maker, s.Address, s.Phone, s.Comment}
	})
}
