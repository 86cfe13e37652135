package iskra

import (
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan"
)

// A Tuple holds one value from each of two RDDs.
type Tuple[L, R any] struct {
	Left  L
	Right R
}

// Joined is a record of a join.
type Joined[K, L, R any] = Pair[K, Tuple[L, R]]

// An Optional is the side of an outer join that may be absent. Value is zero unless Valid is true.
type Optional[T any] struct {
	Value T
	Valid bool
}

// CoGroup returns an RDD that has each key of a or b once, with its values in each. One key's values must fit in
// memory.
func CoGroup[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Joined[K, []V, []W]] {
	return RDD[Joined[K, []V, []W]]{rdd: plan.CoGroup(a.rdd, b.rdd, record.TypeOf[Joined[K, []V, []W]](), shuffleOptions(opts))}
}

// Join returns an RDD with a record for each two records of a and b that have the same key. No key's values need
// fit in memory.
func Join[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Joined[K, V, W]] {
	return RDD[Joined[K, V, W]]{rdd: plan.Join(a.rdd, b.rdd, record.TypeOf[Joined[K, V, W]](), plan.JoinKind{}, shuffleOptions(opts))}
}

// LeftJoin is like [Join], but also has the records of a that match none of b.
func LeftJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Joined[K, V, Optional[W]]] {
	return RDD[Joined[K, V, Optional[W]]]{rdd: plan.Join(a.rdd, b.rdd, record.TypeOf[Joined[K, V, Optional[W]]](), plan.JoinKind{Left: true}, shuffleOptions(opts))}
}

// RightJoin is like [Join], but also has the records of b that match none of a.
func RightJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Joined[K, Optional[V], W]] {
	return RDD[Joined[K, Optional[V], W]]{rdd: plan.Join(a.rdd, b.rdd, record.TypeOf[Joined[K, Optional[V], W]](), plan.JoinKind{Right: true}, shuffleOptions(opts))}
}

// FullJoin is like [Join], but also has the records of either RDD that match none of the other.
func FullJoin[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Joined[K, Optional[V], Optional[W]]] {
	return RDD[Joined[K, Optional[V], Optional[W]]]{rdd: plan.Join(a.rdd, b.rdd, record.TypeOf[Joined[K, Optional[V], Optional[W]]](), plan.JoinKind{Left: true, Right: true}, shuffleOptions(opts))}
}

// BroadcastJoin is like [Join], but shuffles nothing: small goes whole to every executor. It passes through the
// driver, within driver.max-result-size, and is refused if it does not fit in executor.memory. The result keeps
// large's partitioner.
func BroadcastJoin[K comparable, V, W any](large RDD[Pair[K, V]], small RDD[Pair[K, W]]) RDD[Joined[K, V, W]] {
	return RDD[Joined[K, V, W]]{rdd: plan.BroadcastJoin(large.rdd, small.rdd, record.TypeOf[Joined[K, V, W]](), plan.JoinKind{})}
}

// BroadcastLeftJoin is like [BroadcastJoin], but also has the records of large that match none of small.
func BroadcastLeftJoin[K comparable, V, W any](large RDD[Pair[K, V]], small RDD[Pair[K, W]]) RDD[Joined[K, V, Optional[W]]] {
	return RDD[Joined[K, V, Optional[W]]]{rdd: plan.BroadcastJoin(large.rdd, small.rdd, record.TypeOf[Joined[K, V, Optional[W]]](), plan.JoinKind{Left: true})}
}

// SubtractByKey returns an RDD of the records of a whose keys are not in b.
func SubtractByKey[K comparable, V, W any](a RDD[Pair[K, V]], b RDD[Pair[K, W]], opts ...ShuffleOption) RDD[Pair[K, V]] {
	return RDD[Pair[K, V]]{rdd: plan.SubtractByKey(a.rdd, b.rdd, record.TypeOf[Pair[K, none]](), shuffleOptions(opts))}
}
