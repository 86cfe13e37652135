package iskra

import (
	"github.com/iskra-go/iskra/internal/compute/typed"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan"
)

// A SortOption adjusts a sort.
type SortOption interface{ sortOption(*plan.Options) }

// A ShuffleOption adjusts any operation that shuffles, a sort included.
type ShuffleOption interface {
	SortOption
	shuffleOption()
}

// Partitions sets the number of output partitions; for a keyed operation it means HashPartitioner(n).
// Without it, an input's partitioner is kept. If none has one, the number is the parallelism setting
// or, where that is unset, the larger of [App.Parallelism] and the inputs' own numbers.
// A key may not hold pointers or channels.
func Partitions(n int) ShuffleOption { return partitions(n) }

type partitions int

func (n partitions) sortOption(o *plan.Options) { o.Partitions = append(o.Partitions, int(n)) }
func (partitions) shuffleOption()               {}

// Descending puts the greatest record first.
func Descending() SortOption { return descending{} }

type descending struct{}

func (descending) sortOption(o *plan.Options) { o.Descending = true }

// Inlined, these two would be compiled again for each record type.

//go:noinline
func sortOptions(opts []SortOption) plan.Options { return gatherOptions(opts) }

//go:noinline
func shuffleOptions(opts []ShuffleOption) plan.Options { return gatherOptions(opts) }

func gatherOptions[O SortOption](opts []O) (o plan.Options) {
	for _, opt := range opts {
		if SortOption(opt) != nil {
			opt.sortOption(&o)
		}
	}
	return o
}

// A Partitioner says which partition each key belongs in. Inputs with deeply equal partitioners are joined or
// reduced without a shuffle. Like a function, a partitioner is copied when it is passed.
type Partitioner[K any] interface {
	NumPartitions() int
	// Partition returns a number from 0 up to NumPartitions, and always the same one for equal keys.
	// Times are equal keys when their instants are, so if their zones may differ, go by Unix or UTC.
	Partition(key K) int
}

// HashPartitioner returns a Partitioner that places keys by a hash that is the same in every process.
func HashPartitioner[K comparable](partitions int) Partitioner[K] {
	return hashPartitioner[K]{plan.Hashing{Partitions: partitions}}
}

type hashPartitioner[K comparable] struct{ plan.Hashing }

func (h hashPartitioner[K]) NumPartitions() int { return h.Partitions }

func (h hashPartitioner[K]) Partition(key K) int {
	return plan.HashPartition(h.Hashing, record.TypeOf[K](), record.Of([]K{key}))
}

// PartitionBy returns an RDD in which each record of r is in the partition that p gives its key. It shuffles
// nothing if r is so placed already.
func PartitionBy[K comparable, V any](r RDD[Pair[K, V]], p Partitioner[K]) RDD[Pair[K, V]] {
	return RDD[Pair[K, V]]{rdd: plan.PartitionBy(r.rdd, p, new(typed.Partition[K]))}
}

// AssumePartitioned returns an RDD of the same records that is known to be placed by p, without a shuffle. A
// misplaced record fails the job.
func AssumePartitioned[K comparable, V any](r RDD[Pair[K, V]], p Partitioner[K]) RDD[Pair[K, V]] {
	return RDD[Pair[K, V]]{rdd: plan.AssumePartitioned(r.rdd, p, new(typed.Partition[K]))}
}
