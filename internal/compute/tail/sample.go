package tail

import (
	"encoding/binary"

	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/route"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/stage/task"
)

// SampleKeys is the tail that gives a partition's number of records, and the keys of
// between Size and twice as many of them, or of all if there are fewer.
type SampleKeys struct {
	Key  route.Keyer
	Size int
}

// Finish implements [pipeline.Tail].
func (s SampleKeys) Finish(c *pipeline.Call) (task.Output, error) {
	keysOf, keys, r := s.Key.Open(&c.Scope, c.InputType(0)), pipeline.Must(codec.Of(s.Key.Type)), route.Random(0, c.Partition)
	// One record is drawn from each stride. When there are too many, strides are joined in pairs.
	sample, stride := record.Buffer{Type: s.Key.Type}, 1
	var arena codec.Arena
	var seen, next int
	err := c.Read(0, func(batch record.Batch) error {
		for ; next < seen+batch.Len(); next = sample.Records().Len()*stride + int(r.Uint64()%uint64(stride)) {
			key := keysOf(batch.Cut(next-seen, next-seen+1)).At(0)
			keys.Clone(sample.Append(s.Key.Type.One(key)), &arena)
			if all := sample.Records(); all.Len() == 2*s.Size {
				for i := range s.Size {
					s.Key.Type.Copy(all.Cut(i, i+1), all.From(2*i+int(r.Uint64()&1)))
				}
				sample.Truncate(s.Size)
				stride *= 2
			}
		}
		seen += batch.Len()
		return nil
	})
	if err != nil {
		return task.Output{}, err
	}
	value, err := codec.AppendList(binary.AppendUvarint(nil, uint64(seen)), s.Key.Type, sample.Records())
	return task.Output{Value: value}, err
}
