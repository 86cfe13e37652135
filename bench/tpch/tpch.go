package tpch

import (
	"context"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/parquetio"
)

// A DB is the tables of TPC-H, each a directory of Parquet files under Dir.
type DB struct {
	App *iskra.App
	Dir string
}

// A Query returns the rows of its answer, in order.
type Query func(context.Context, DB) ([]Row, error)

// Queries holds Q1 to Q22, in order.
var Queries = []Query{Q1, Q2, Q3, Q4, Q5, Q6, Q7, Q8, Q9, Q10, Q11, Q12, Q13, Q14, Q15, Q16, Q17, Q18, Q19, Q20, Q21, Q22}

// read reads those columns of a table that T names.
func read[T any](db DB, table string) iskra.RDD[T] {
	return parquetio.Read[T](db.App, db.Dir+"/"+table)
}

// rekey is MapToPair for the result of a join, with names for its three parts.
func rekey[K, L, R any, K2 comparable, V any](joined iskra.RDD[iskra.Joined[K, L, R]], f func(K, L, R) (K2, V)) iskra.RDD[iskra.Pair[K2, V]] {
	return iskra.MapToPair(joined, func(j iskra.Joined[K, L, R]) (K2, V) { return f(j.Key, j.Value.Left, j.Value.Right) })
}

// none is the value on the side of a join that only selects keys.
type none struct{}

func add[N int64 | float64](a, b N) N { return a + b }

// A share is a sum, and the part of it that meets a condition.
type share struct{ part, whole float64 }

func shareOf(amount float64, meets bool) share {
	if meets {
		return share{amount, amount}
	}
	return share{0, amount}
}

func (a share) plus(b share) share { return share{a.part + b.part, a.whole + b.whole} }

// A tally is a sum, and the number of its terms.
type tally struct {
	sum   float64
	count int64
}

func (a tally) plus(b tally) tally { return tally{a.sum + b.sum, a.count + b.count} }

func (a tally) mean() float64 { return a.sum / float64(a.count) }
