package tail

import (
	"sync"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/route"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/stage/task"
	"github.com/iskra-go/iskra/internal/store/shuffle"
)

// mapOutput encodes records into a buffer for each reducer, and writes a buffer out as a frame when
// it is full. So records are sorted by partition in one pass, and nothing has to be merged.
type mapOutput struct {
	call      *pipeline.Call
	codec     *codec.Codec
	route     route.Route
	file      *shuffle.Writer
	budget    spill.Budget
	frameSize int
	*buffers
}

// buffers outlive a task, so that a stage of many small ones does not allocate them for each.
type buffers struct {
	frames [][]byte
	to     []uint32 // the partitions of the last batch
}

// mostBuffered bounds the buffers together, since records are scattered over them and would miss the caches.
const mostBuffered = 32 << 20

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

func newMapOutput(c *pipeline.Call, t *record.Type, r pipeline.Opener[route.Route]) *mapOutput {
	m := &mapOutput{call: c, codec: pipeline.Must(codec.Of(t)), route: r.Open(&c.Scope), budget: c.Space().Budget()}
	id, n := c.Shuffle()
	m.frameSize = int(min(max(min(c.Task().Memory.Share()/8, mostBuffered)/int64(n), 256), 64<<10))
	m.file = pipeline.Must(c.Task().Env.Shuffles.Create(id, c.Partition, c.Task().ID, n))
	m.buffers = bufferPool.Get().(*buffers)
	m.frames = table.Resize(m.frames, n)
	return m
}

// write adds a batch, and leaves its partitions in m.to.
func (m *mapOutput) write(batch record.Batch) error {
	m.to = table.Resize(m.to, batch.Len())
	if err := m.route(m.to, batch); err != nil {
		return err
	}
	if err := m.codec.Scatter(m.frames, batch, m.to); err != nil {
		return err
	}
	m.call.Task().Metrics.ShuffleWriteRecords += int64(batch.Len())
	if len(m.frames) <= batch.Len() {
		return m.flushAll(m.frameSize)
	}
	for _, reduce := range m.to {
		if len(m.frames[reduce]) >= m.frameSize {
			if err := m.flush(int(reduce)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *mapOutput) flushAll(atLeast int) error {
	for reduce, frame := range m.frames {
		if len(frame) >= atLeast {
			if err := m.flush(reduce); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *mapOutput) flush(reduce int) error {
	frame := m.frames[reduce]
	if len(frame) >= m.frameSize {
		m.budget.Hold(int64(len(m.frames) * m.frameSize * 3 / 2))
	}
	m.frames[reduce] = frame[:0]
	if cap(frame) > 4*m.frameSize && cap(frame) > 2<<10 {
		m.frames[reduce] = nil // a large record must not leave a large buffer in each partition
	}
	return m.file.Append(reduce, frame)
}

func (m *mapOutput) commit(digest ident.Digest) (task.Output, error) {
	if err := m.flushAll(1); err != nil {
		return task.Output{}, err
	}
	bufferPool.Put(m.buffers) // only now are they known to be empty
	m.buffers = nil
	status, err := m.file.Commit(digest)
	if err != nil {
		return task.Output{}, err
	}
	status.Records = m.call.Task().Metrics.ShuffleWriteRecords
	return task.Output{Map: status}, nil
}

func (m *mapOutput) close() {
	m.file.Abort()
	m.budget.Free()
}
