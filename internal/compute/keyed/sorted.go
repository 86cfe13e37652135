package keyed

import (
	"cmp"

	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// numbered is a record with its position in the input.
type numbered[K, V any] struct {
	Key      K
	Value    V
	Position uint64
}

// keySorter numbers records as they arrive, and brings those with equal keys together.
type keySorter[K comparable, V any] struct {
	*spill.Sorter
	codec   *codec.Untyped
	keys    *table.Keys[K]
	count   uint64
	scratch []numbered[K, V]
}

// newKeySorter makes a sorter that has each key's values in cmp's order or, if that is nil, in their order of arrival.
func newKeySorter[K comparable, V any](space *spill.Space, cmp func(a, b V) int) (*keySorter[K, V], error) {
	keys, err := table.NewKeys[K]()
	if err != nil {
		return nil, err
	}
	records, err := codec.Of(record.TypeOf[numbered[K, V]]())
	if err != nil {
		return nil, err
	}
	order := spill.Order{Prefixes: func(dst []uint64, records record.Batch) error {
		err := table.Load(keys, record.Slice[numbered[K, V]](records))
		copy(dst, keys.Hashes())
		return err
	}}
	if cmp != nil || !keys.HashIsKey() {
		order.Tie = func(first, second record.Ref) int {
			a, b := record.Ptr[numbered[K, V]](first), record.Ptr[numbered[K, V]](second)
			if c := keys.Compare(a.Key, b.Key); c != 0 || cmp == nil {
				return c
			}
			return cmp(a.Value, b.Value)
		}
	}
	return &keySorter[K, V]{Sorter: spill.NewSorter(space, records, order), codec: records, keys: keys}, nil
}

// number gives room for the next n records, with their positions filled in.
func (s *keySorter[K, V]) number(n int) []numbered[K, V] {
	s.scratch = table.Resize(s.scratch, n)
	for i := range s.scratch {
		s.scratch[i].Position = s.count + uint64(i)
	}
	s.count += uint64(n)
	return s.scratch
}

func (s *keySorter[K, V]) add(batch []Pair[K, V], dense bool) error {
	records := s.number(len(batch))
	for i := range batch {
		records[i].Key, records[i].Value = batch[i].Key, batch[i].Value
	}
	return s.Add(record.Of(records), dense)
}

// stream ends the adding.
func (s *keySorter[K, V]) stream() (*stream[K, V], error) {
	next, err := s.Sorted()
	return &stream[K, V]{next: next, keys: s.keys}, err
}

// stream reads the records of a keySorter a key at a time.
type stream[K comparable, V any] struct {
	next func() (record.Batch, error)
	keys *table.Keys[K]

	// The current key, once advance has returned true. key stands for all its records
	// that have been read, and first is the least of their positions.
	key     K
	first   uint64
	hash    uint64
	started bool

	batch  []numbered[K, V] // the unread records
	hashes []uint64
	buffer []uint64
}

// advance moves to the next key, past any unread records of the current one.
func (s *stream[K, V]) advance() (bool, error) {
	if s.started {
		if err := drain(s.read, func([]numbered[K, V]) error { return nil }); err != nil {
			return false, err
		}
	}
	if err := s.fill(); err != nil || len(s.batch) == 0 {
		return false, err
	}
	s.key, s.first, s.hash, s.started = s.batch[0].Key, s.batch[0].Position, s.hashes[0], true
	return true, nil
}

// read gives more records of the current key, which are valid until the next call, or none.
func (s *stream[K, V]) read() ([]numbered[K, V], error) {
	if err := s.fill(); err != nil {
		return nil, err
	}
	n, exact, zoned := 0, s.keys.HashIsKey(), s.keys.Zoned()
	for n < len(s.batch) && s.hashes[n] == s.hash && (exact || s.keys.Compare(s.batch[n].Key, s.key) == 0) {
		s.first = min(s.first, s.batch[n].Position)
		if zoned {
			s.key = s.keys.Common(s.key, s.batch[n].Key)
		}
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
	s.batch = record.Slice[numbered[K, V]](batch)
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

// union calls f once for each key that either stream has, and says which of them are at it.
func union[K comparable, V, W any](a *stream[K, V], b *stream[K, W], f func(inA, inB bool) error) (err error) {
	var moreA, moreB bool
	for inA, inB := true, true; ; {
		if inA {
			moreA, err = a.advance()
		}
		if inB && err == nil {
			moreB, err = b.advance()
		}
		if err != nil || !moreA && !moreB {
			return err
		}
		inA, inB = moreA, moreB
		if moreA && moreB {
			order := compareKeys(a, b)
			inA, inB = order <= 0, order >= 0
		}
		if err := f(inA, inB); err != nil {
			return err
		}
	}
}
