package tpch

import (
	"slices"

	"github.com/iskra-go/iskra"
)

// nationNames gives a nation's name for a key: its own, a supplier's or a customer's.
type nationNames = iskra.RDD[iskra.Pair[int64, string]]

func allNations(db DB) nationNames {
	type nation struct {
		Key  int64  `parquet:"n_nationkey"`
		Name string `parquet:"n_name"`
	}
	return iskra.MapToPair(read[nation](db, "nation"), func(n nation) (int64, string) { return n.Key, n.Name })
}

func nationsNamed(db DB, names ...string) nationNames {
	return allNations(db).Filter(func(n iskra.Pair[int64, string]) bool { return slices.Contains(names, n.Value) })
}

func nationsIn(db DB, regionName string) nationNames {
	type region struct {
		Key  int64  `parquet:"r_regionkey"`
		Name string `parquet:"r_name"`
	}
	type nation struct {
		Key    int64  `parquet:"n_nationkey"`
		Name   string `parquet:"n_name"`
		Region int64  `parquet:"n_regionkey"`
	}
	regions := read[region](db, "region").Filter(func(r region) bool { return r.Name == regionName })
	regionKeys := iskra.MapToPair(regions, func(r region) (int64, none) { return r.Key, none{} })
	nations := iskra.KeyBy(read[nation](db, "nation"), func(n nation) int64 { return n.Region })
	return rekey(iskra.Join(nations, regionKeys), func(_ int64, n nation, _ none) (int64, string) { return n.Key, n.Name })
}

// suppliersOf gives the nation of each supplier that is in one of the nations.
func suppliersOf(db DB, nations nationNames) nationNames {
	type supplier struct {
		Key    int64 `parquet:"s_suppkey"`
		Nation int64 `parquet:"s_nationkey"`
	}
	suppliers := iskra.MapToPair(read[supplier](db, "supplier"), func(s supplier) (int64, int64) { return s.Nation, s.Key })
	return rekey(iskra.Join(suppliers, nations), func(_, supplier int64, nation string) (int64, string) { return supplier, nation })
}

// customersOf gives the nation of each customer that is in one of the nations.
func customersOf(db DB, nations nationNames) nationNames {
	type customer struct {
		Key    int64 `parquet:"c_custkey"`
		Nation int64 `parquet:"c_nationkey"`
	}
	customers := iskra.MapToPair(read[customer](db, "customer"), func(c customer) (int64, int64) { return c.Nation, c.Key })
	return rekey(iskra.Join(customers, nations), func(_, customer int64, nation string) (int64, string) { return customer, nation })
}
