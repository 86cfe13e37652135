package codec

import (
	"encoding/binary"
	"errors"

	"github.com/iskra-go/iskra/internal/encoding/record"
)

// A list is encoded records followed by their count. A task's result is one.

var errShortList = errors.New("a list of records is cut short")

// AppendList appends a list of records.
func AppendList(dst []byte, t *record.Type, records record.Batch) ([]byte, error) {
	c, err := Of(t)
	if err != nil {
		return nil, err
	}
	if dst, err = c.Append(dst, records); err != nil {
		return nil, err
	}
	return EndList(dst, records.Len()), nil
}

// EndList makes a list of n encoded records.
func EndList(records []byte, n int) []byte {
	return binary.LittleEndian.AppendUint64(records, uint64(n))
}

// ListLen gives the number of records in a list.
func ListLen(list []byte) int { return int(binary.LittleEndian.Uint64(list[len(list)-8:])) }

// ListRecords gives the encoded records of a list.
func ListRecords(list []byte) []byte { return list[:len(list)-8] }

// DecodeLists gives the records of some lists. Their strings share the lists' memory.
func DecodeLists(t *record.Type, lists ...[]byte) (record.Batch, error) {
	c, err := Of(t)
	if err != nil {
		return record.Batch{}, err
	}
	total := 0
	for _, list := range lists {
		if len(list) < 8 || uint(ListLen(list)) > uint(len(list)) {
			return record.Batch{}, errShortList
		}
		total += ListLen(list)
	}
	all, at := t.Make(total), 0
	for _, list := range lists {
		n, _, err := c.Decode(all.Cut(at, at+ListLen(list)), ListRecords(list))
		if err == nil && n < ListLen(list) {
			err = errShortList
		}
		if err != nil {
			return record.Batch{}, err
		}
		at += n
	}
	return all, nil
}
