package keyed

import (
	"bytes"
	"cmp"

	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// numberedType is a record followed by its position in the input. The record comes first,
// so its own fields, the key among them, can be taken from a numbered one as they are.
type numberedType struct {
	*record.Type
	record, position record.Field
	codec            *codec.Codec
}

func newNumberedType(inner *record.Type) (*numberedType, error) {
	t := record.StructOf(inner, record.TypeOf[uint64]())
	c, err := codec.Of(t)
	return &numberedType{Type: t, record: t.Field(0), position: t.Field(1), codec: c}, err
}

func (t *numberedType) positionOf(records record.Batch, i int) *uint64 {
	return record.Ptr[uint64](t.position.In(records.At(i)))
}

// keySorter numbers records as they arrive, and brings those with equal keys together.
type keySorter struct {
	*spill.Sorter
	numbered *numberedType
	keys     *table.Keys
	count    uint64
	scratch  record.Buffer
}

// newKeySorter makes a sorter of the t that records are or start with, whose keys are like those of like.
// A key's records come out in the order of within or, if that is nil, in their order of arrival.
func newKeySorter(space *spill.Space, t *record.Type, like *table.Keys, within func(a, b record.Ref) int) (*keySorter, error) {
	numbered, err := newNumberedType(t)
	if err != nil {
		return nil, err
	}
	keys := like.Another()
	order := spill.Order{Prefixes: func(dst []uint64, records record.Batch) error {
		err := keys.Load(records)
		copy(dst, keys.Hashes())
		return err
	}}
	if within != nil || !keys.HashIsKey() {
		order.Tie = func(a, b record.Ref) int {
			if c := keys.Compare(a, b); c != 0 || within == nil {
				return c
			}
			return within(a, b)
		}
	}
	sorter := spill.NewSorter(space, numbered.codec, order)
	return &keySorter{Sorter: sorter, numbered: numbered, keys: keys, scratch: record.Buffer{Type: numbered.Type}}, nil
}

func (s *keySorter) add(batch record.Batch, dense bool) error {
	records := s.scratch.Reuse(batch.Len())
	s.numbered.record.Of(records).Copy(s.numbered.record.Of(batch))
	for i := range records.Len() {
		*s.numbered.positionOf(records, i) = s.count
		s.count++
	}
	return s.Add(records, dense)
}

// stream ends the adding.
func (s *keySorter) stream() (*stream, error) {
	next, err := s.Sorted()
	return &stream{next: next, numbered: s.numbered, keys: s.keys.Another(), key: s.keys.Type().Make(1)}, err
}

// stream reads the numbered records of a keySorter a key at a time.
type stream struct {
	next     func() (record.Batch, error)
	numbered *numberedType

	// The current key, once advance has returned true. key stands for all its records
	// that have been read, and first is the least of their positions.
	key     record.Batch
	first   uint64
	hash    uint64
	form    []byte // unless the hash is the key
	started bool

	batch record.Batch
	keys  *table.Keys // those of batch
	at    int         // the first unread record
}

// advance moves to the next key, past any unread records of the current one.
func (s *stream) advance() (bool, error) {
	if s.started {
		if err := spill.Drain(s.read, func(record.Batch) error { return nil }); err != nil {
			return false, err
		}
	}
	if err := s.fill(); err != nil || s.batch.Len() == 0 {
		return false, err
	}
	key := s.keys.Type()
	key.Copy(s.key, key.One(s.batch.At(s.at)))
	s.first, s.hash = *s.numbered.positionOf(s.batch, s.at), s.keys.Hashes()[s.at]
	if !s.keys.HashIsKey() {
		s.form = append(s.form[:0], s.keys.Forms()[s.at]...)
	}
	s.started = true
	return true, nil
}

// read gives more records of the current key, which are valid until the next call, or none.
func (s *stream) read() (record.Batch, error) {
	if err := s.fill(); err != nil {
		return record.Batch{}, err
	}
	from := s.at
	for ; s.at < s.batch.Len() && s.atCurrentKey(); s.at++ {
		s.first = min(s.first, *s.numbered.positionOf(s.batch, s.at))
		if s.keys.Zoned() {
			s.keys.Unite(s.key.At(0), s.batch.At(s.at))
		}
	}
	return s.batch.Cut(from, s.at), nil
}

func (s *stream) atCurrentKey() bool {
	return s.keys.Hashes()[s.at] == s.hash && (s.keys.HashIsKey() || s.keys.Forms()[s.at] == string(s.form))
}

func (s *stream) fill() (err error) {
	if s.at < s.batch.Len() {
		return nil
	}
	s.at = 0
	if s.batch, err = s.next(); err != nil {
		return err
	}
	return s.keys.Load(s.batch)
}

// each calls f once for each key.
func (s *stream) each(f func() error) error {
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
func compareKeys(a, b *stream) int {
	if c := cmp.Compare(a.hash, b.hash); c != 0 {
		return c
	}
	return bytes.Compare(a.form, b.form)
}

// union calls f once for each key that either stream has, and says which of them are at it.
func union(a, b *stream, f func(inA, inB bool) error) (err error) {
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
