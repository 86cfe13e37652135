package choice

import (
	"fmt"

	"github.com/iskra-go/iskra/internal/base/human"
)

const (
	// bucketGrains is what a sort handles at once. That stays in the processor's caches.
	bucketGrains = 8
	// MaxBuckets bounds the buffers that each map fills.
	MaxBuckets = 2048
	// SamplesPerBucket are enough for few buckets to have twice their share.
	SamplesPerBucket = 8
)

// Ranges are the ranges of keys into which a sort divides its records.
type Ranges struct {
	// Partitions is the list of the bounds between the partitions.
	Partitions []byte
	// Buckets has those bounds and more. Partition p is the buckets from Starts[p] up to Starts[p+1], each sorted
	// by itself. Both are nil if a partition is one bucket.
	Buckets []byte
	Starts  []int
	Bytes   int64
}

// Buckets chooses how many buckets a sort of so many bytes aims at, with a sample of so many keys.
func (l Limits) Buckets(bytes int64, samples int) int {
	return min(int(min(bytes/(bucketGrains*l.Grain), MaxBuckets)), samples/SamplesPerBucket)
}

func (r Ranges) String() string {
	if r.Starts == nil {
		return ""
	}
	partitions := len(r.Starts) - 1
	return fmt.Sprintf("The %s partitions have about %s, and are sorted in %s ranges, one at a time.",
		human.Count(partitions), human.Bytes(r.Bytes), human.Count(r.Starts[partitions]))
}
