// Package keyed brings together the records of one partition that have the same key,
// to combine, group or join them.
//
// The order of what comes out depends on the input alone. Keys come in the order of their first
// records. A join follows the input that it streams, and then gives the keys that only the other has.
// Samples, zips and indexes go by position, and the same partition may be computed on executors
// of any size, so nothing here may let memory show in the order.
//
// A hash table gives that order by itself, and each algorithm uses one while it fits its budget. When it
// no longer does, the records are numbered and dealt by key into buckets on disk, which make a [deck].
// Each bucket goes through a table in turn, or is dealt again if it is still too large, and the buckets'
// results are merged by number. A key with very many records gets a bucket to itself and needs no table,
// so no key needs to fit in memory with all its values.
//
// Nothing here knows a record's Go type. The algorithms work on the numbers of keys and records, and
// then copy fields a column at a time.
package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Input is the keyed records of a partition.
type Input struct {
	// Type is a struct of a key and a value.
	Type *record.Type
	// Each gives sink the records.
	Each func(sink record.Sink) error
	// Dense says that the records are freshly decoded, and shared with nothing.
	Dense bool
}

// pairType is what the algorithms need to know about a struct of a key and a value.
type pairType struct {
	*record.Type
	key, value record.Field
	// keys is scratch space, so each user has a pairType of its own.
	keys                 *table.Keys
	keyCodec, valueCodec *codec.Codec
	codec                *codec.Codec
}

func newPairType(t *record.Type) (*pairType, error) {
	p := &pairType{Type: t, key: t.Field(0), value: t.Field(1)}
	var err error
	if p.keys, err = table.NewKeys(p.key.Type); err != nil {
		return nil, err
	}
	if p.codec, err = codec.Of(t); err != nil {
		return nil, err
	}
	// The parts of a type that has a codec have one too.
	p.keyCodec, _ = codec.Of(p.key.Type)
	p.valueCodec, _ = codec.Of(p.value.Type)
	return p, nil
}

// sizeOf is the memory that values take, with what they point to.
func (p *pairType) sizeOf(values record.Batch) int64 {
	size := int64(values.Len()) * p.value.Type.Size()
	if p.valueCodec.Flat() {
		return size
	}
	return size + p.valueCodec.Size(values)
}

// eachKey gives f every key of an index, in records of type t whose other fields f is to set.
// first is the number of the batch's first key.
func eachKey(x *table.Index, keys *table.Keys, t *record.Type, f func(batch record.Batch, first int) error) error {
	batch := t.Make(min(x.Len(), t.BatchLen()))
	ids := make([]uint32, batch.Len())
	for first := 0; first < x.Len(); first += batch.Len() {
		batch = batch.Cut(0, min(batch.Len(), x.Len()-first))
		ids = ids[:batch.Len()]
		for i := range ids {
			ids[i] = uint32(first + i)
		}
		if err := x.Restore(keys, batch, ids); err != nil {
			return err
		}
		if err := f(batch, first); err != nil {
			return err
		}
	}
	return nil
}

// batchBytes is about the most that the records of one batch point to.
const batchBytes = 256 << 10

// repeated is scratch space for a list of indexes that are all the same.
type repeated struct {
	index uint32
	list  []uint32
}

func (r *repeated) times(n int) []uint32 {
	for len(r.list) < n {
		r.list = append(r.list, r.index)
	}
	return r.list[:n]
}
