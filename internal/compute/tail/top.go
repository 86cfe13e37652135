package tail

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/route"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/stage/task"
)

// Top gives the first N records of a partition in an order: their prefixes, and then their list.
type Top struct {
	N       int
	Ranking pipeline.Opener[route.Ranking]
}

// Finish implements [pipeline.Tail].
func (t Top) Finish(c *pipeline.Call) (task.Output, error) {
	s := t.selection(&c.Scope, c.InputCodec(0))
	var prefixes []uint64
	err := c.Read(0, func(batch record.Batch) error {
		prefixes = table.Resize(prefixes, batch.Len())
		s.ranking.Prefixes(prefixes, batch)
		s.offer(batch, prefixes)
		return nil
	})
	if err != nil {
		return task.Output{}, err
	}
	s.prune()
	var prefixed []byte
	for _, prefix := range s.prefixes {
		prefixed = binary.LittleEndian.AppendUint64(prefixed, prefix)
	}
	value, err := codec.AppendList(prefixed, s.codec.Type, s.best.Records())
	return task.Output{Value: value}, err
}

// Merge gives the first N records of all the partitions' results.
func (t Top) Merge(scope *pipeline.Scope, kind *record.Type, results [][]byte) (record.Batch, error) {
	s := t.selection(scope, pipeline.Must(codec.Of(kind)))
	for _, result := range results {
		batch, err := codec.DecodeLists(kind, result[8*codec.ListLen(result):])
		if err != nil {
			return record.Batch{}, err
		}
		prefixes := make([]uint64, batch.Len())
		for i := range prefixes {
			prefixes[i] = binary.LittleEndian.Uint64(result[8*i:])
		}
		s.offer(batch, prefixes)
	}
	s.prune()
	return s.best.Records(), nil
}

// selection holds the best n records so far, and up to as many again that may be among them.
type selection struct {
	n        int
	ranking  route.Ranking
	codec    *codec.Codec
	arena    codec.Arena
	best     record.Buffer
	prefixes []uint64
	full     bool // record n-1 is then the one to beat
	picked   []record.Ref
}

func (t Top) selection(scope *pipeline.Scope, c *codec.Codec) *selection {
	return &selection{n: t.N, ranking: t.Ranking.Open(scope), codec: c, best: record.Buffer{Type: c.Type}}
}

func (s *selection) compare(a, b record.Ref, prefixA, prefixB uint64) int {
	if prefixA != prefixB || s.ranking.Exact {
		return cmp.Compare(prefixA, prefixB)
	}
	return s.ranking.Compare(a, b)
}

func (s *selection) offer(batch record.Batch, prefixes []uint64) {
	best := s.best.Records()
	s.picked = s.picked[:0]
	for i, prefix := range prefixes {
		if !s.full || s.compare(batch.At(i), best.At(s.n-1), prefix, s.prefixes[s.n-1]) < 0 {
			s.picked, s.prefixes = append(s.picked, batch.At(i)), append(s.prefixes, prefix)
		}
	}
	added := s.best.Extend(len(s.picked))
	s.codec.Type.Gather(added, s.picked)
	s.codec.Clone(added, &s.arena)
	if len(s.prefixes)/2 >= s.n {
		s.prune()
	}
}

// prune sorts the records, stably, and keeps the first n.
func (s *selection) prune() {
	all, order := s.best.Records(), make([]int, len(s.prefixes))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(s.compare(all.At(a), all.At(b), s.prefixes[a], s.prefixes[b]), a-b) })
	order = order[:min(s.n, len(order))]
	picked, prefixes := make([]record.Ref, len(order)), make([]uint64, len(order))
	for i, at := range order {
		picked[i], prefixes[i] = all.At(at), s.prefixes[at]
	}
	s.best, s.prefixes, s.full = record.Buffer{Type: s.codec.Type}, prefixes, len(order) == s.n
	s.codec.Type.Gather(s.best.Extend(len(picked)), picked)
}
