package tpch

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/iskra-go/iskra"
)

// Q16 counts the suppliers without complaints that offer each kind of part.
func Q16(ctx context.Context, db DB) ([]Row, error) {
	type part struct {
		Key   int64  `parquet:"p_partkey"`
		Brand string `parquet:"p_brand"`
		Type  string `parquet:"p_type"`
		Size  int    `parquet:"p_size"`
	}
	type supplier struct {
		Key     int64  `parquet:"s_suppkey"`
		Comment string `parquet:"s_comment"`
	}
	type offer struct {
		Part     int64 `parquet:"ps_partkey"`
		Supplier int64 `parquet:"ps_suppkey"`
	}
	type kind struct {
		brand, typ string
		size       int
	}
	type choice = iskra.Pair[kind, int64]
	sizes := []int{49, 14, 23, 45, 19, 3, 36, 9}

	parts := read[part](db, "part").Filter(func(p part) bool {
		return p.Brand != "Brand#45" && !strings.HasPrefix(p.Type, "MEDIUM POLISHED") && slices.Contains(sizes, p.Size)
	})
	kinds := iskra.MapToPair(parts, func(p part) (int64, kind) { return p.Key, kind{p.Brand, p.Type, p.Size} })
	offers := iskra.MapToPair(read[offer](db, "partsupp"), func(o offer) (int64, int64) { return o.Part, o.Supplier })
	offered := rekey(iskra.Join(offers, kinds), func(_, supplier int64, k kind) (int64, kind) { return supplier, k })

	suppliers := read[supplier](db, "supplier").Filter(func(s supplier) bool { return mentions(s.Comment, "Customer", "Complaints") })
	shunned := iskra.MapToPair(suppliers, func(s supplier) (int64, none) { return s.Key, none{} })
	accepted := iskra.Distinct(iskra.SubtractByKey(offered, shunned))
	ones := iskra.MapToPair(accepted, func(o iskra.Pair[int64, kind]) (kind, int64) { return o.Value, 1 })

	order := func(a, b choice) int {
		return cmp.Or(
			cmp.Compare(b.Value, a.Value),
			cmp.Compare(a.Key.brand, b.Key.brand),
			cmp.Compare(a.Key.typ, b.Key.typ),
			cmp.Compare(a.Key.size, b.Key.size),
		)
	}
	return sorted(ctx, iskra.ReduceByKey(ones, add), order, func(c choice) Row { return Row{c.Key.brand, c.Key.typ, c.Key.size, c.Value} })
}
