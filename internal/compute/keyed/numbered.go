package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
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

// numbered takes a type that is known to have a codec.
func numbered(inner *record.Type) *numberedType {
	t := record.StructOf(inner, record.TypeOf[uint64]())
	c, _ := codec.Of(t)
	return &numberedType{Type: t, record: t.Field(0), position: t.Field(1), codec: c}
}

func (t *numberedType) positionOf(records record.Batch, i int) *uint64 {
	return record.Ptr[uint64](t.position.In(records.At(i)))
}

// positions gives the column of some positions, from which records are numbered.
func (t *numberedType) positions(of []uint64) record.Column {
	return t.position.Type.Column(record.Of(of))
}

// appendFirsts keeps, for each key of a table, the position of its first record. ids are the table's numbers for the records' keys.
func (t *numberedType) appendFirsts(firsts []uint64, records record.Batch, ids []uint32) []uint64 {
	for i, id := range ids {
		if int(id) == len(firsts) {
			firsts = append(firsts, *t.positionOf(records, i))
		}
	}
	return firsts
}

// release keeps scratch records from holding on to what they point to, which may be large.
func (t *numberedType) release(records record.Batch) {
	if !t.codec.Flat() {
		t.Clear(records)
	}
}

// newSorter makes a sorter by position.
func (t *numberedType) newSorter(space *spill.Space) *spill.Sorter {
	return spill.NewSorter(space, t.codec, spill.Order{Prefixes: func(dst []uint64, records record.Batch) error {
		t.positions(dst[:records.Len()]).Copy(t.position.Of(records))
		return nil
	}})
}
