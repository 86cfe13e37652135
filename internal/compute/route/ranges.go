package route

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"

	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// ByRange routes keys to ranges. Partition p has those above bound p-1, up to and including bound p.
type ByRange struct {
	Ranking pipeline.Opener[Ranking]
	Type    *record.Type
	Bounds  []byte // from [Bounds]
}

// Open implements [pipeline.Opener].
func (r ByRange) Open(s *pipeline.Scope) Route {
	ranking, bounds := r.Ranking.Open(s), pipeline.Must(codec.DecodeLists(r.Type, r.Bounds))
	// Padded to a power of two, so that every search takes the same steps.
	limits := slices.Repeat([]uint64{1<<64 - 1}, 1<<bits.Len(uint(bounds.Len())))
	ranking.Prefixes(limits[:bounds.Len()], bounds)
	var prefixes []uint64
	return func(to []uint32, keys record.Batch) error {
		prefixes = table.Resize(prefixes, keys.Len())
		ranking.Prefixes(prefixes, keys)
		for i, prefix := range prefixes {
			p := countBelow(limits, prefix)
			if limits[p] == prefix && !ranking.Exact {
				p += sort.Search(bounds.Len()-p, func(b int) bool { return ranking.Compare(bounds.At(p+b), keys.At(i)) >= 0 })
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

// Bounds chooses, from the results of tail.SampleKeys, bounds that cut the records into even ranges.
// There are fewer ranges than asked for if there are few distinct keys.
func Bounds(samples [][]byte, t *record.Type, ranking Ranking, ranges int) ([]byte, error) {
	type weighted struct {
		key    record.Ref
		weight float64
	}
	var all []weighted
	var left float64
	for _, sample := range samples {
		records, n := binary.Uvarint(sample)
		keys, err := codec.DecodeLists(t, sample[n:])
		if err != nil {
			return nil, err
		}
		for i := range keys.Len() {
			weight := float64(records) / float64(keys.Len())
			all = append(all, weighted{keys.At(i), weight})
			left += weight
		}
	}
	sort.Slice(all, func(i, j int) bool { return ranking.Compare(all[i].key, all[j].key) < 0 })
	// Each range aims at its share of what is left, so a heavy key does not starve those after it.
	var bounds []record.Ref
	var taken float64
	for i := 0; i+1 < len(all) && len(bounds) < ranges-1; i++ {
		taken += all[i].weight
		if taken >= left/float64(ranges-len(bounds)) && ranking.Compare(all[i].key, all[i+1].key) < 0 {
			bounds = append(bounds, all[i].key)
			left -= taken
			taken = 0
		}
	}
	keys := t.Make(len(bounds))
	t.Gather(keys, bounds)
	return codec.AppendList(nil, t, keys)
}
