package ops

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"

	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/table"
	"github.com/iskra-go/iskra/internal/task"
)

// ByRange routes keys to ranges. Partition p has those above bound p-1, up to and including bound p.
type ByRange[K any] struct {
	Ranking Func[Ranking[K]]
	Bounds  []byte // from [Bounds]
}

// Open implements Func.
func (r ByRange[K]) Open(s *Scope) Route[K] {
	ranking, bounds := r.Ranking.Open(s), must(DecodeAll[K](nil, r.Bounds))
	// Padded to a power of two, so that every search takes the same steps.
	limits := slices.Repeat([]uint64{1<<64 - 1}, 1<<bits.Len(uint(len(bounds))))
	ranking.Prefixes(limits[:len(bounds)], bounds)
	var prefixes []uint64
	return func(to []uint32, keys []K) error {
		prefixes = table.Resize(prefixes, len(keys))
		ranking.Prefixes(prefixes, keys)
		for i, prefix := range prefixes {
			p := countBelow(limits, prefix)
			if rest := bounds[p:]; limits[p] == prefix && !ranking.Exact {
				p += sort.Search(len(rest), func(b int) bool { return ranking.Compare(&rest[b], &keys[i]) >= 0 })
			}
			to[i] = uint32(p)
		}
		return nil
	}
}

// countBelow is a binary search with no branch, since each would be taken half of the time.
func countBelow(limits []uint64, x uint64) (n int) {
	for step := len(limits) / 2; step > 0; step /= 2 {
		_, below := bits.Sub64(limits[n+step-1], x, 0)
		n += step & -int(below)
	}
	return n
}

// SampleKeys is the tail that gives a partition's number of records, and the keys of
// between Size and twice as many of them, or of all if there are fewer.
type SampleKeys[T, K any] struct {
	Key  Func[Kernel[T, K]]
	Size int
}

// Finish implements Tail.
func (s SampleKeys[T, K]) Finish(c *Call) (task.Output, error) {
	key, keyCodec, r := s.Key.Open(&c.Scope), must(codec.For[K]()), random(0, c.Partition)
	// One record is drawn from each stride. When there are too many, strides are joined in pairs.
	var (
		sample     []K
		arena      codec.Arena
		seen, next uint64
	)
	stride := uint64(1)
	err := read(c, 0, func(batch []T) error {
		for ; next < seen+uint64(len(batch)); next = uint64(len(sample))*stride + r.Uint64()%stride {
			sample = append(sample, *new(K))
			last := sample[len(sample)-1:]
			if _, err := key(last, batch[next-seen:][:1]); err != nil {
				return err
			}
			if keyCodec.Clone(last, &arena); len(sample) == 2*s.Size {
				for i := range s.Size {
					sample[i] = sample[2*i+int(r.Uint64()&1)]
				}
				sample, stride = sample[:s.Size], 2*stride
			}
		}
		seen += uint64(len(batch))
		return nil
	})
	if err != nil {
		return task.Output{}, err
	}
	value, err := EncodeAll(binary.AppendUvarint(nil, seen), sample)
	return task.Output{Value: value}, err
}

// Bounds chooses, from the results of [SampleKeys], bounds that cut the records into even ranges.
// There are fewer ranges than asked for if there are few distinct keys.
func Bounds[K any](samples [][]byte, ranking Ranking[K], ranges int) ([]byte, error) {
	type weighted struct {
		key    K
		weight float64
	}
	var all []weighted
	var left float64
	for _, sample := range samples {
		records, n := binary.Uvarint(sample)
		keys, err := DecodeAll[K](nil, sample[n:])
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			weight := float64(records) / float64(len(keys))
			all, left = append(all, weighted{key, weight}), left+weight
		}
	}
	sort.Slice(all, func(i, j int) bool { return ranking.Compare(&all[i].key, &all[j].key) < 0 })
	// Each range aims at its share of what is left, so a heavy key does not starve those after it.
	var bounds []K
	var taken float64
	for i := 0; i+1 < len(all) && len(bounds) < ranges-1; i++ {
		taken += all[i].weight
		if taken >= left/float64(ranges-len(bounds)) && ranking.Compare(&all[i].key, &all[i+1].key) < 0 {
			bounds, left, taken = append(bounds, all[i].key), left-taken, 0
		}
	}
	return EncodeAll(nil, bounds)
}
