package tail

import (
	"math"
	"math/rand/v2"

	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/route"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/stage/task"
)

// SampleKeys is the tail that gives a [Sample] of a partition.
type SampleKeys struct {
	Key route.Keyer
	// Size is the least keys to give, if there are so many. There may be up to twice as many.
	Size int
	// More is the same for the second sample, which stays within MoreBytes, and is sparse in a small partition.
	More      int
	MoreBytes int64
}

// Sample describes a partition.
type Sample struct {
	Records int64
	// Bytes is about the memory that the records take.
	Bytes int64
	// Keys and MoreKeys are lists. The first place a sort's partitions, so they do not depend on the second.
	Keys, MoreKeys []byte
}

// moreStride is the fewest records for each key of the second sample.
const moreStride = 64

// Finish implements [pipeline.Tail].
func (s SampleKeys) Finish(c *pipeline.Call) (task.Output, error) {
	first, second := s.sampler(c, 0), s.sampler(c, 1)
	first.size, first.room, first.stride = s.Size, math.MaxInt64, 1
	second.size, second.room, second.stride, second.next = s.More, s.MoreBytes, moreStride, moreStride/2
	var seen int
	err := c.Read(0, func(batch record.Batch) error {
		first.add(batch, seen)
		if s.More > 0 {
			second.add(batch, seen)
		}
		seen += batch.Len()
		return nil
	})
	if err != nil {
		return task.Output{}, err
	}
	sample := Sample{Records: int64(seen), Bytes: int64(seen) * (second.drawnBytes / max(second.drawn, 1))}
	if sample.Keys, err = codec.AppendList(nil, s.Key.Type, first.keys.Records()); err != nil {
		return task.Output{}, err
	}
	sample.MoreKeys, err = codec.AppendList(nil, s.Key.Type, second.keys.Records())
	return resultOf(sample, err)
}

// sampler draws one record from each stride. When it has too many, strides are joined in pairs.
type sampler struct {
	size         int
	room         int64 // in bytes
	stride, next int

	records, codec *codec.Codec
	keysOf         func(record.Batch) record.Batch
	random         *rand.PCG
	keys           record.Buffer
	arena          codec.Arena
	bytes          int64 // of keys

	drawn, drawnBytes int64 // records, whether their keys are still kept or not
}

func (s SampleKeys) sampler(c *pipeline.Call, seed uint64) *sampler {
	return &sampler{
		records: c.InputCodec(0), codec: pipeline.Must(codec.Of(s.Key.Type)), keysOf: s.Key.Open(&c.Scope, c.InputType(0)),
		random: route.Random(seed, c.Partition), keys: record.Buffer{Type: s.Key.Type},
	}
}

// add takes a batch that follows so many records.
func (s *sampler) add(batch record.Batch, seen int) {
	for ; s.next < seen+batch.Len(); s.next = s.keys.Len()*s.stride + int(s.random.Uint64()%uint64(s.stride)) {
		one := batch.Cut(s.next-seen, s.next-seen+1)
		s.drawn++
		s.drawnBytes += sizeOf(s.records, one)
		key := s.keys.Append(s.codec.Type.One(s.keysOf(one).At(0)))
		s.codec.Clone(key, &s.arena)
		s.bytes += sizeOf(s.codec, key)
		if n := s.keys.Len(); n == 2*s.size || s.bytes > s.room && n%2 == 0 {
			s.halve()
		}
	}
}

func (s *sampler) halve() {
	all := s.keys.Records()
	for i := range all.Len() / 2 {
		s.codec.Type.Copy(all.Cut(i, i+1), all.From(2*i+int(s.random.Uint64()&1)))
	}
	s.keys.Truncate(all.Len() / 2)
	s.bytes = sizeOf(s.codec, s.keys.Records())
	s.stride *= 2
}

func sizeOf(c *codec.Codec, records record.Batch) int64 {
	return int64(records.Len())*c.Type.Size() + c.Size(records)
}
