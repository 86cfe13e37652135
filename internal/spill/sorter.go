package spill

import (
	"cmp"
	"slices"

	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/table"
)

// Order orders records by a prefix, and those with the same prefix by a function.
type Order[T any] struct {
	// Prefixes stores each record's prefix in dst.
	Prefixes func(dst []uint64, records []T) error
	// Tie may be nil, if records with the same prefix are equal.
	Tie func(a, b *T) int
}

const (
	// maxFanIn bounds the files that a merge has open.
	maxFanIn = 64
	// maxRecords keeps a record's index within an entry.
	maxRecords = 1 << 31
	// entryCost is an entry and its room in the sort's second array.
	entryCost = 32
)

// Sorter is a stable sort of more records than memory holds.
type Sorter[T any] struct {
	space    *Space
	order    Order[T]
	budget   Budget
	records  List[T]
	prefixes List[uint64]
	scratch  []uint64
	runs     []*run[T]
	merge    *merge[T]
}

// NewSorter makes an empty sorter, which must be closed.
func NewSorter[T any](space *Space, c *codec.Codec[T], order Order[T]) *Sorter[T] {
	words, _ := codec.For[uint64]() // every number has a codec
	return &Sorter[T]{space: space, order: order, budget: space.Budget(), records: NewList(c), prefixes: NewList(words)}
}

// Add adds records. See [List.Append] for dense.
func (s *Sorter[T]) Add(records []T, dense bool) error {
	s.scratch = table.Resize(s.scratch, len(records))
	if err := s.order.Prefixes(s.scratch, records); err != nil {
		return err
	}
	s.prefixes.Append(s.scratch, true)
	s.records.Append(records, dense)
	if n := s.records.Len(); s.budget.Hold(s.records.Size()+s.prefixes.Size()+entryCost*int64(n)) && n < maxRecords {
		return nil
	}
	return s.Spill()
}

// Spill moves the records that are in memory to disk.
func (s *Sorter[T]) Spill() error {
	if s.records.Len() == 0 {
		return nil
	}
	if err := s.writeRun(s.sortInMemory()); err != nil {
		return err
	}
	s.records.Reset()
	s.budget.Free()
	return nil
}

func (s *Sorter[T]) writeRun(next func() ([]T, error)) error {
	r, err := newRun(s.space, s.records.codec)
	if err != nil {
		return err
	}
	s.runs = append(s.runs, r)
	if err := Drain(next, r.write); err != nil {
		return err
	}
	return r.finish()
}

// Sorted ends the adding. Each call of next gives the next records, which are valid
// until the call after, or none at the end.
func (s *Sorter[T]) Sorted() (next func() ([]T, error), err error) {
	if len(s.runs) == 0 {
		return s.sortInMemory(), nil
	}
	if err := s.Spill(); err != nil {
		return nil, err
	}
	const runCost = 4 * frameSize // a frame, its reader's buffer, and its decoded records
	fanIn := int(min(max(s.space.Memory.Share()/4/runCost, 4), maxFanIn))
	s.budget.Hold(runCost * int64(min(fanIn, len(s.runs))))
	for at := 0; len(s.runs) > fanIn; at++ {
		// Neighbours are merged, for stability, and no more of them than is necessary.
		n := min(fanIn, len(s.runs)-fanIn+1)
		if at+n > len(s.runs) {
			at = 0
		}
		if err := s.mergeRuns(at, at+n); err != nil {
			return nil, err
		}
	}
	s.merge = &merge[T]{order: s.order}
	return s.merge.next, s.merge.open(s.runs)
}

// mergeRuns replaces some runs by one.
func (s *Sorter[T]) mergeRuns(from, to int) error {
	m := &merge[T]{order: s.order}
	defer m.close()
	if err := m.open(s.runs[from:to]); err != nil {
		return err
	}
	if err := s.writeRun(m.next); err != nil {
		return err
	}
	m.close()
	for _, r := range s.runs[from:to] {
		r.file.Close()
	}
	last := len(s.runs) - 1
	s.runs = slices.Replace(s.runs[:last], from, to, s.runs[last])
	return nil
}

func (s *Sorter[T]) sortInMemory() (next func() ([]T, error)) {
	entries := make([]entry, 0, s.records.Len())
	for _, page := range s.prefixes.Pages() {
		for _, prefix := range page {
			entries = append(entries, entry{prefix, uint32(len(entries))})
		}
	}
	s.prefixes.Reset()
	radixSort(entries, make([]entry, len(entries)), false)
	if s.order.Tie != nil {
		s.breakTies(entries)
	}
	batch := make([]T, min(BatchLen[T](), len(entries)))
	return func() ([]T, error) {
		batch = batch[:min(len(batch), len(entries))]
		for i := range batch {
			batch[i] = *s.records.At(entries[i].index)
		}
		entries = entries[len(batch):]
		return batch, s.space.Ctx.Err()
	}
}

func (s *Sorter[T]) breakTies(entries []entry) {
	compare := func(a, b entry) int {
		if c := s.order.Tie(s.records.At(a.index), s.records.At(b.index)); c != 0 {
			return c
		}
		return cmp.Compare(a.index, b.index)
	}
	for from, to := 0, 1; from < len(entries); to++ {
		if to < len(entries) && entries[to].prefix == entries[from].prefix {
			continue
		}
		if to-from > 1 {
			slices.SortFunc(entries[from:to], compare)
		}
		from = to
	}
}

// Close frees the sorter's memory and files.
func (s *Sorter[T]) Close() {
	if s.merge != nil {
		s.merge.close()
	}
	for _, r := range s.runs {
		r.file.Close()
	}
	s.runs = nil
	s.records.Reset()
	s.budget.Free()
}
