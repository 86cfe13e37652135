package keyed

import (
	"cmp"

	"github.com/iskra-go/iskra/internal/record"
	"github.com/iskra-go/iskra/internal/spill"
	"github.com/iskra-go/iskra/internal/table"
)

// stream reads the records of a sorter from newSorter a key at a time.
type stream[K comparable, V any] struct {
	next func() (record.Batch, error)
	keys *table.Keys[K]

	// The current key, once advance has returned true.
	key     K
	hash    uint64
	started bool

	batch  []Pair[K, V] // the unread records
	hashes []uint64
	buffer []uint64
}

func newStream[K comparable, V any](sorter *spill.Sorter) (*stream[K, V], error) {
	keys, err := table.NewKeys[K]()
	if err != nil {
		return nil, err
	}
	next, err := sorter.Sorted()
	return &stream[K, V]{next: next, keys: keys}, err
}

// advance moves to the next key, past any unread records of the current one.
func (s *stream[K, V]) advance() (bool, error) {
	if s.started {
		if err := drain(s.read, func([]Pair[K, V]) error { return nil }); err != nil {
			return false, err
		}
	}
	if err := s.fill(); err != nil || len(s.batch) == 0 {
		return false, err
	}
	s.key, s.hash, s.started = s.batch[0].Key, s.hashes[0], true
	return true, nil
}

// read gives more records of the current key, which are valid until the next call, or none.
func (s *stream[K, V]) read() ([]Pair[K, V], error) {
	if err := s.fill(); err != nil {
		return nil, err
	}
	n, exact := 0, s.keys.HashIsKey()
	for n < len(s.batch) && s.hashes[n] == s.hash && (exact || s.keys.Compare(s.batch[n].Key, s.key) == 0) {
		n++
	}
	records := s.batch[:n]
	s.batch, s.hashes = s.batch[n:], s.hashes[n:]
	return records, nil
}

func (s *stream[K, V]) fill() error {
	if len(s.batch) > 0 {
		return nil
	}
	batch, err := s.next()
	if err != nil {
		return err
	}
	s.batch = record.Slice[Pair[K, V]](batch)
	if err := table.Load(s.keys, s.batch); err != nil {
		return err
	}
	s.buffer = append(s.buffer[:0], s.keys.Hashes()...)
	s.hashes = s.buffer
	return nil
}

// each calls f once for each key.
func (s *stream[K, V]) each(f func() error) error {
	for {
		if more, err := s.advance(); err != nil || !more {
			return err
		}
		if err := f(); err != nil {
			return err
		}
	}
}

// compareKeys orders the current keys of two streams as their sorters do.
func compareKeys[K comparable, V, W any](a *stream[K, V], b *stream[K, W]) int {
	if c := cmp.Compare(a.hash, b.hash); c != 0 {
		return c
	}
	return a.keys.Compare(a.key, b.key)
}
