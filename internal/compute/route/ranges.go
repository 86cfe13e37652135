package route

import (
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

// Sample is some keys of a partition that has so many records.
type Sample struct {
	Records int64
	Keys    []byte // a list of them
}

// Bounds chooses bounds that cut the records into even ranges.
// There are fewer ranges than asked for if there are few distinct keys.
func Bounds(samples []Sample, t *record.Type, ranking Ranking, ranges int) ([]byte, error) {
	type weighted struct {
		key    record.Ref
		weight float64
	}
	var all []weighted
	var left float64
	for _, sample := range samples {
		keys, err := codec.DecodeLists(t, sample.Keys)
		if err != nil {
			return nil, err
		}
		for i := range keys.Len() {
			weight := float64(sample.Records) / float64(keys.Len())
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
	return listOf(t, bounds)
}

// Refine merges the bounds of so many ranges with some more. Range r is then those from starts[r] up to starts[r+1].
func Refine(bounds, more []byte, t *record.Type, ranking Ranking, ranges int) (merged []byte, starts []int, _ error) {
	coarse, err := codec.DecodeLists(t, bounds)
	if err != nil {
		return nil, nil, err
	}
	fine, err := codec.DecodeLists(t, more)
	if err != nil {
		return nil, nil, err
	}
	var all []record.Ref
	starts = []int{0}
	for c, f := 0, 0; c < coarse.Len() || f < fine.Len(); {
		if c == coarse.Len() || f < fine.Len() && ranking.Compare(fine.At(f), coarse.At(c)) < 0 {
			all = append(all, fine.At(f))
			f++
			continue
		}
		all = append(all, coarse.At(c))
		starts = append(starts, len(all))
		c++
	}
	for len(starts) <= ranges { // there may be too few distinct keys for all
		starts = append(starts, len(all)+1)
	}
	merged, err = listOf(t, all)
	return merged, starts, err
}

func listOf(t *record.Type, keys []record.Ref) ([]byte, error) {
	batch := t.Make(len(keys))
	t.Gather(batch, keys)
	return codec.AppendList(nil, t, batch)
}
