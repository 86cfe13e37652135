package ops

import (
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/stage"
)

// Flow is what one partition of a join's input had before it was filtered or probed, which no map status can tell.
// It reaches the planner as an update of no accumulator, so that it counts once as those do.
type Flow struct {
	Records, Dropped int64
	// Bytes is about what the records would take in a shuffle.
	Bytes int64
}

// ParseFlow gives the flow in an update, if it is one.
func ParseFlow(u stage.Update) (_ Flow, ok bool) {
	if u.Accumulator != 0 {
		return Flow{}, false
	}
	flows, err := codec.DecodeLists(record.TypeOf[Flow](), u.Value)
	if err != nil {
		return Flow{}, false
	}
	return record.Slice[Flow](flows)[0], true
}

// meter measures a flow. Its bytes go by the first records.
type meter struct {
	Flow
	codec   *codec.Codec
	encoded []byte
}

const meteredRecords = 256

func (m *meter) see(batch record.Batch) (err error) {
	for i := range min(int(max(meteredRecords-m.Records, 0)), batch.Len()) {
		if m.encoded, err = m.codec.Append(m.encoded[:0], batch.Cut(i, i+1)); err != nil {
			return err
		}
		m.Bytes += int64(len(m.encoded))
	}
	m.Records += int64(batch.Len())
	return nil
}

func (m *meter) report(c *pipeline.Call) error {
	flow := m.Flow
	if flow.Records > meteredRecords {
		flow.Bytes = int64(float64(flow.Bytes) * float64(flow.Records) / meteredRecords)
	}
	value, err := codec.AppendList(nil, record.TypeOf[Flow](), record.Of([]Flow{flow}))
	c.Task().Updates = append(c.Task().Updates, stage.Update{RDD: c.RDD(), Partition: c.Partition, Value: value})
	return err
}
