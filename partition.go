package iskra

import (
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan"
)

// SortOption adjusts a sort.
type SortOption interface {
	sortOption(*plan.Call, *plan.SortOptions)
}

// ShuffleOption adjusts any operation that shuffles, a sort included.
type ShuffleOption interface {
	SortOption
	shuffleOption()
}

// Partitions sets the number of output partitions; for a keyed operation it means HashPartitioner(n).
// Without it, an input's partitioner is kept. If none has one, the number is the parallelism setting
// or, where that is unset, the larger of [App.Parallelism] and the inputs' own numbers.
// Keys may not hold pointers or channels.
func Partitions(n int) ShuffleOption { return partitions(n) }

type partitions int

func (n partitions) sortOption(c *plan.Call, o *plan.SortOptions) {
	o.Partitions = c.Partitions(int(n))
}
func (partitions) shuffleOption() {}

// Descending puts the greatest record first.
func Descending() SortOption { return descending{} }

type descending struct{}

func (descending) sortOption(_ *plan.Call, o *plan.SortOptions) { o.Descending = true }

func sortOptions[O SortOption](c *plan.Call, opts []O) (o plan.SortOptions) {
	for _, opt := range opts {
		if SortOption(opt) != nil {
			opt.sortOption(c, &o)
		}
	}
	return o
}

// placement is the placement that options ask for, or nil.
func placement[K comparable](c *plan.Call, opts []ShuffleOption) *plan.Placement[K] {
	if n := sortOptions(c, opts).Partitions; n != 0 {
		return plan.Hashed[K](c, n)
	}
	return nil
}

// Partitioner places keys. Inputs with deeply equal partitioners are joined or reduced without a shuffle.
// Like a function, a partitioner is copied when it is passed.
type Partitioner[K any] interface {
	NumPartitions() int
	// Partition returns a number from 0 up to NumPartitions, and always the same one for equal keys.
	// Times are equal keys when their instants are, so if their zones may differ, go by Unix or UTC.
	Partition(key K) int
}

// HashPartitioner places keys by a hash that is the same in every process.
func HashPartitioner[K comparable](partitions int) Partitioner[K] {
	return hashPartitioner[K](partitions)
}

type hashPartitioner[K comparable] int

func (h hashPartitioner[K]) NumPartitions() int { return int(h) }

func (h hashPartitioner[K]) Partition(key K) int {
	to := make([]uint32, 1)
	if err := (&ops.ByHash[K, K]{Partitions: int(h)}).Open(nil)(to, record.Of([]K{key})); err != nil {
		panic(err)
	}
	return int(to[0])
}

func placementOf[K comparable](c *plan.Call, p Partitioner[K]) *plan.Placement[K] {
	if h, ok := p.(hashPartitioner[K]); ok {
		return plan.Hashed[K](c, int(h))
	}
	return plan.Custom[K](c, p)
}

// PartitionBy shuffles each record to where p places its key, unless r is so placed already.
func PartitionBy[K comparable, V any](r RDD[Pair[K, V]], p Partitioner[K]) RDD[Pair[K, V]] {
	c := r.call()
	return rdd[Pair[K, V]](r.app, c, plan.ByKey[K, V](c, placementOf(c, p), ops.Concat{}))
}

// AssumePartitioned declares, without a shuffle, that p already places r. A misplaced record fails the job.
func AssumePartitioned[K comparable, V any](r RDD[Pair[K, V]], p Partitioner[K]) RDD[Pair[K, V]] {
	c := r.call()
	return rdd[Pair[K, V]](r.app, c, plan.AssumePlaced[K, V](c, placementOf(c, p)))
}
