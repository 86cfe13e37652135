package ops

import (
	"encoding/binary"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/stage"
	"github.com/iskra-go/iskra/internal/store/mapout"
)

// Flow is what one partition of a join's input had before it was filtered or probed.
// It reaches the planner as an update of no accumulator, so that it counts once as those do.
type Flow struct {
	// Status is about what a map would report that shuffled all of it. The join's order goes by that.
	Status  *mapout.Status
	Dropped int64
}

// ParseFlow gives the flow in an update, if it is one.
func ParseFlow(u stage.Update) (_ Flow, ok bool) {
	if u.Accumulator != 0 {
		return Flow{}, false
	}
	dropped, n := binary.Varint(u.Value)
	status, err := mapout.ParseStatus(u.Value[n:])
	return Flow{status, dropped}, err == nil
}

// meter measures a flow. It counts the records of each partition, and encodes only a sample of them to learn their size.
type meter struct {
	keys  *table.Keys // has the last batch's
	codec *codec.Codec
	parts []metered

	records int64
	encoded []byte
}

// metered is one partition. Its first few records are all weighed, and then one in every meterStride.
type metered struct{ records, firstBytes, laterBytes, laterWeighed int64 }

const meterFirst, meterStride = 16, 64

// newMeter makes a meter for a call's first input, and a shuffle with so many partitions.
func newMeter(c *pipeline.Call, partitions int) *meter {
	return &meter{keys: pipeline.Must(table.NewKeys(c.InputType(0).Field(0).Type)), codec: c.InputCodec(0), parts: make([]metered, partitions)}
}

func (m *meter) see(batch record.Batch) error {
	if err := m.keys.Load(batch); err != nil {
		return err
	}
	m.records += int64(batch.Len())
	flat := m.codec.Flat()
	for i, hash := range m.keys.Hashes() {
		part := &m.parts[hashing.Partition(hash, len(m.parts))]
		part.records++
		// The number is scrambled, so as not to fall in step with records that repeat in a cycle.
		if flat || part.records > meterFirst && hashing.Word(uint64(part.records))%meterStride != 0 {
			continue
		}
		if err := m.weigh(part, batch.Cut(i, i+1)); err != nil {
			return err
		}
	}
	return nil
}

func (m *meter) weigh(part *metered, one record.Batch) (err error) {
	m.encoded, err = m.codec.Append(m.encoded[:0], one)
	if part.records <= meterFirst {
		part.firstBytes += int64(len(m.encoded))
	} else {
		part.laterBytes += int64(len(m.encoded))
		part.laterWeighed++
	}
	return err
}

func (m *meter) bytes(part metered) int64 {
	switch later := max(part.records-meterFirst, 0); {
	case m.codec.Flat():
		return part.records * max(m.codec.Type.Size(), 1)
	case part.laterWeighed == 0:
		return part.firstBytes + part.firstBytes*later/meterFirst
	default:
		return part.firstBytes + int64(float64(part.laterBytes)*float64(later)/float64(part.laterWeighed))
	}
}

func (m *meter) report(c *pipeline.Call, dropped int64) {
	var blocks []mapout.Block
	for reduce, part := range m.parts {
		if part.records > 0 {
			blocks = append(blocks, mapout.Block{Reduce: reduce, Size: m.bytes(part)})
		}
	}
	status := mapout.Status{Reducers: len(m.parts), Records: m.records}
	status.SetBlocks(blocks)
	value := status.Append(binary.AppendVarint(nil, dropped))
	c.Task().Updates = append(c.Task().Updates, stage.Update{RDD: c.RDD(), Partition: c.Partition, Value: value})
}
