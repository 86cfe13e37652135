package spill

import (
	"cmp"
	"slices"

	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Order orders records by a prefix, and those with the same prefix by a function.
type Order struct {
	// Prefixes stores each record's prefix in dst.
	Prefixes func(dst []uint64, records record.Batch) error
	// Tie may be nil, if records with the same prefix are equal.
	Tie func(a, b record.Ref) int
}

const (
	// maxFanIn bounds the files that a merge has open.
	maxFanIn = 64
	// minRunCost is what a merge holds for each run: a frame, its reader's buffer, and its decoded records.
	minRunCost = 4 * frameSize
	// maxRecords keeps a record's index within an entry.
	maxRecords = 1 << 31
	// entryCost is an entry and its room in the sort's second array.
	entryCost = 32
)

// Sorter is a stable sort of more records than memory holds.
type Sorter struct {
	space    *Space
	order    Order
	budget   Budget
	records  List
	prefixes List
	scratch  []uint64
	runs     []*run
	merge    *merge
}

// NewSorter makes an empty sorter, which must be closed.
func NewSorter(space *Space, c *codec.Codec, order Order) *Sorter {
	words, _ := codec.Of(record.TypeOf[uint64]()) // every number has a codec
	return &Sorter{space: space, order: order, budget: space.Budget(), records: NewList(c), prefixes: NewList(words)}
}

// Add adds records. See [List.Append] for dense.
func (s *Sorter) Add(records record.Batch, dense bool) error {
	s.scratch = table.Resize(s.scratch, records.Len())
	if err := s.order.Prefixes(s.scratch, records); err != nil {
		return err
	}
	s.prefixes.Append(record.Of(s.scratch), true)
	s.records.Append(records, dense)
	if n := s.records.Len(); s.budget.Hold(s.records.Size()+s.prefixes.Size()+entryCost*int64(n)) && n < maxRecords {
		return nil
	}
	return s.Spill()
}

// AddSorted adds the records that each gives to its sink, which must be in order. They go straight to disk.
func (s *Sorter) AddSorted(each func(record.Sink) error) error {
	if err := s.Spill(); err != nil {
		return err
	}
	return s.writeRun(each)
}

// Spill moves the records that are in memory to disk.
func (s *Sorter) Spill() error {
	if s.records.Len() == 0 {
		return nil
	}
	return s.spillRest(s.sortInMemory())
}

// spillRest writes what next has yet to give of the records in memory, and frees them all.
func (s *Sorter) spillRest(next func() (record.Batch, error)) error {
	if err := s.writeRun(func(out record.Sink) error { return Drain(next, out) }); err != nil {
		return err
	}
	s.records.Reset()
	s.budget.Free()
	return nil
}

// writeRun adds a run, unless each gives no records.
func (s *Sorter) writeRun(each func(record.Sink) error) error {
	var r *run
	err := each(func(records record.Batch) (err error) {
		if records.Len() == 0 {
			return nil
		}
		if r == nil {
			if r, err = newRun(s.space, s.records.codec); err != nil {
				return err
			}
			s.runs = append(s.runs, r)
		}
		return r.write(records)
	})
	if err != nil || r == nil {
		return err
	}
	return r.finish()
}

// Sorted ends the adding. Each call of next gives the next records, which are valid
// until the call after, or none at the end.
func (s *Sorter) Sorted() (next func() (record.Batch, error), err error) {
	if len(s.runs) == 0 {
		return s.repaying(s.sortInMemory()), nil
	}
	if err := s.Spill(); err != nil {
		return nil, err
	}
	return s.mergeAll()
}

// repaying reads sorted records from memory until that is wanted back, and the rest from disk.
func (s *Sorter) repaying(next func() (record.Batch, error)) func() (record.Batch, error) {
	return func() (_ record.Batch, err error) {
		if s.merge != nil || !s.budget.recalled() {
			return next()
		}
		if err := s.spillRest(next); err != nil || len(s.runs) == 0 {
			return record.Batch{}, err
		}
		if next, err = s.mergeAll(); err != nil {
			return record.Batch{}, err
		}
		return next()
	}
}

func (s *Sorter) mergeAll() (next func() (record.Batch, error), err error) {
	runCost := int64(minRunCost)
	for _, r := range s.runs {
		runCost = max(runCost, 2*int64(r.largest))
	}
	fanIn := s.space.fanIn(runCost)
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
	s.merge = &merge{order: s.order, kind: s.records.codec.Type}
	return s.merge.next, s.merge.open(s.runs)
}

// mergeRuns replaces some runs by one.
func (s *Sorter) mergeRuns(from, to int) error {
	m := &merge{order: s.order, kind: s.records.codec.Type}
	defer m.close()
	if err := m.open(s.runs[from:to]); err != nil {
		return err
	}
	if err := s.writeRun(func(out record.Sink) error { return Drain(m.next, out) }); err != nil {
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

func (s *Sorter) sortInMemory() (next func() (record.Batch, error)) {
	entries := make([]entry, 0, s.records.Len())
	for _, page := range s.prefixes.Pages() {
		for _, prefix := range record.Slice[uint64](page) {
			entries = append(entries, entry{prefix, uint32(len(entries))})
		}
	}
	s.prefixes.Reset()
	radixSort(entries, make([]entry, len(entries)), false)
	if s.order.Tie != nil {
		s.breakTies(entries)
	}
	t := s.records.codec.Type
	refs := make([]record.Ref, min(t.BatchLen(), len(entries)))
	batch := t.Make(len(refs))
	return func() (record.Batch, error) {
		refs = refs[:min(len(refs), len(entries))]
		for i := range refs {
			refs[i] = s.records.At(entries[i].index)
		}
		t.Gather(batch, refs)
		entries = entries[len(refs):]
		return batch.Cut(0, len(refs)), s.space.Ctx.Err()
	}
}

func (s *Sorter) breakTies(entries []entry) {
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
func (s *Sorter) Close() {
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
