package spill

import (
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// merge reads sorted runs as one. Of equal records, those of the earlier run come first.
type merge struct {
	order   Order
	readers []*runReader
	heap    []*head // of the runs that have records left
	kind    *record.Type
	batch   record.Batch
	picked  []record.Ref
}

// head is the unread part of a run's current batch.
type head struct {
	run      int
	prefix   uint64 // of records[at]
	at       int
	records  record.Batch
	prefixes []uint64
}

func (m *merge) open(runs []*run) error {
	m.batch = m.kind.Make(m.kind.BatchLen())
	for i, r := range runs {
		reader, err := r.open()
		if err != nil {
			return err
		}
		m.readers = append(m.readers, reader)
		h := &head{run: i}
		if more, err := m.refill(h); err != nil {
			return err
		} else if more {
			m.heap = append(m.heap, h)
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
	return nil
}

func (m *merge) refill(h *head) (more bool, err error) {
	if h.records, err = m.readers[h.run].next(); h.records.Len() == 0 {
		return false, err
	}
	h.prefixes = table.Resize(h.prefixes, h.records.Len())
	err = m.order.Prefixes(h.prefixes, h.records)
	h.at, h.prefix = 0, h.prefixes[0]
	return true, err
}

// next ends a batch where a run's does, since the refill overwrites the records that were picked from it.
func (m *merge) next() (record.Batch, error) {
	m.picked = m.picked[:0]
	for len(m.heap) > 0 && len(m.picked) < m.batch.Len() {
		h := m.heap[0]
		m.picked = append(m.picked, h.records.At(h.at))
		h.at++
		if h.at == h.records.Len() {
			break
		}
		h.prefix = h.prefixes[h.at]
		m.sink(0)
	}
	m.kind.Gather(m.batch, m.picked)
	if len(m.heap) > 0 && m.heap[0].at == m.heap[0].records.Len() {
		if more, err := m.refill(m.heap[0]); err != nil {
			return record.Batch{}, err
		} else if !more {
			m.heap[0] = m.heap[len(m.heap)-1]
			m.heap = m.heap[:len(m.heap)-1]
		}
		m.sink(0)
	}
	return m.batch.Cut(0, len(m.picked)), nil
}

func (m *merge) sink(i int) {
	for heap := m.heap; 2*i+1 < len(heap); {
		child := 2*i + 1
		if child+1 < len(heap) && m.before(heap[child+1], heap[child]) {
			child++
		}
		if m.before(heap[i], heap[child]) {
			return
		}
		heap[i], heap[child], i = heap[child], heap[i], child
	}
}

func (m *merge) before(a, b *head) bool {
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	}
	if m.order.Tie != nil {
		if c := m.order.Tie(a.records.At(a.at), b.records.At(b.at)); c != 0 {
			return c < 0
		}
	}
	return a.run < b.run
}

func (m *merge) close() {
	for _, r := range m.readers {
		r.file.Close()
	}
	m.readers, m.heap = nil, nil
}
