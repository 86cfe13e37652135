package spill

import "github.com/iskra-go/iskra/internal/table"

// merge reads sorted runs as one. Of equal records, those of the earlier run come first.
type merge[T any] struct {
	order   Order[T]
	readers []*runReader[T]
	heap    []*head[T] // of the runs that have records left
	batch   []T
}

// head is the unread part of a run's current batch.
type head[T any] struct {
	run      int
	prefix   uint64 // of records[at]
	at       int
	records  []T
	prefixes []uint64
}

func (m *merge[T]) open(runs []*run[T]) error {
	m.batch = make([]T, 0, BatchLen[T]())
	for i, r := range runs {
		reader, err := r.open()
		if err != nil {
			return err
		}
		m.readers = append(m.readers, reader)
		h := &head[T]{run: i}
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

func (m *merge[T]) refill(h *head[T]) (more bool, err error) {
	if h.records, err = m.readers[h.run].next(); len(h.records) == 0 {
		return false, err
	}
	h.prefixes = table.Resize(h.prefixes, len(h.records))
	err = m.order.Prefixes(h.prefixes, h.records)
	h.at, h.prefix = 0, h.prefixes[0]
	return true, err
}

func (m *merge[T]) next() ([]T, error) {
	m.batch = m.batch[:0]
	// A batch ends after a few refills, since its records keep their frames in memory.
	for refills := 0; len(m.heap) > 0 && len(m.batch) < cap(m.batch) && refills < 4; {
		h := m.heap[0]
		m.batch = append(m.batch, h.records[h.at])
		if h.at++; h.at < len(h.records) {
			h.prefix = h.prefixes[h.at]
		} else if more, err := m.refill(h); err != nil {
			return nil, err
		} else if refills++; !more {
			m.heap[0] = m.heap[len(m.heap)-1]
			m.heap = m.heap[:len(m.heap)-1]
		}
		m.sink(0)
	}
	return m.batch, nil
}

func (m *merge[T]) sink(i int) {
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

func (m *merge[T]) before(a, b *head[T]) bool {
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	}
	if m.order.Tie != nil {
		if c := m.order.Tie(&a.records[a.at], &b.records[b.at]); c != 0 {
			return c < 0
		}
	}
	return a.run < b.run
}

func (m *merge[T]) close() {
	for _, r := range m.readers {
		r.file.Close()
	}
	m.readers, m.heap = nil, nil
}
