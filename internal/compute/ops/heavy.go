package ops

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// heavyKeys finds the commonest keys in a sample of pairs, by the space-saving algorithm.
type heavyKeys[K comparable] struct {
	counters []heavyCounter[K]
	skip     int
	sampled  int64
}

type heavyCounter[K comparable] struct {
	key          K
	partition    uint32
	count, doubt int64 // doubt is how much of count may belong to keys that it replaced
}

// heavyStride is a prime, so that it does not fall in step with keys that repeat in a cycle.
const heavyStride = 127

func (h *heavyKeys[K]) observe(batch record.Batch, to []uint32) {
	for ; h.skip+heavyStride <= batch.Len(); h.skip += heavyStride {
		i := h.skip + heavyStride - 1
		h.count(*record.Ptr[K](batch.At(i)), to[i])
	}
	h.skip -= batch.Len()
}

func (h *heavyKeys[K]) count(key K, partition uint32) {
	const counters = 16
	h.sampled++
	least := 0
	for i := range h.counters {
		if c := &h.counters[i]; c.key == key {
			c.count++
			return
		} else if c.count < h.counters[least].count {
			least = i
		}
	}
	if len(h.counters) < counters {
		h.counters = append(h.counters, heavyCounter[K]{key, partition, 1, 0})
	} else {
		n := h.counters[least].count
		h.counters[least] = heavyCounter[K]{key, partition, n + 1, n}
	}
}

// report lists the keys that are sure to be a twentieth of the sample or more.
func (h *heavyKeys[K]) report() []metrics.HeavyKey {
	var keys []metrics.HeavyKey
	for _, c := range h.counters {
		if n := c.count - c.doubt; n >= 4 && 20*n >= h.sampled {
			text := fmt.Sprintf("%.100s", fmt.Sprint(c.key))
			keys = append(keys, metrics.HeavyKey{Key: text, Partition: int(c.partition), Records: n * heavyStride})
		}
	}
	return heaviest(keys)
}

func heaviest(keys []metrics.HeavyKey) []metrics.HeavyKey {
	slices.SortStableFunc(keys, func(a, b metrics.HeavyKey) int { return cmp.Compare(b.Records, a.Records) })
	return keys[:min(len(keys), 5)]
}
