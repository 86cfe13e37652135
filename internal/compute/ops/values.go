package ops

import (
	"encoding/binary"
	"errors"

	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/stage/task"
)

// The result of a task is a list: records, followed by their count.

var errShortResult = errors.New("a task's result is cut short")

// Encode appends a list of records.
func Encode(dst []byte, t record.Type, records record.Batch) ([]byte, error) {
	c, err := codec.Of(t)
	if err != nil {
		return nil, err
	}
	if dst, err = c.Append(dst, records); err != nil {
		return nil, err
	}
	return endList(dst, records.Len()), nil
}

// endList makes a list of n encoded records.
func endList(records []byte, n int) []byte {
	return binary.LittleEndian.AppendUint64(records, uint64(n))
}

// result is the output of a task that has come to these records, or to an error.
func result(c *codec.Untyped, records record.Batch, err error) (task.Output, error) {
	if err != nil {
		return task.Output{}, err
	}
	value, err := Encode(make([]byte, 0, 16), c.Type, records)
	return task.Output{Value: value}, err
}

// resultOf is result for one value.
func resultOf[T any](v T, err error) (task.Output, error) {
	return result(must(codec.Of(record.TypeOf[T]())), record.Of([]T{v}), err)
}

// Len gives the number of records in a list.
func Len(list []byte) int { return int(binary.LittleEndian.Uint64(list[len(list)-8:])) }

// Records gives the encoded records of a list.
func Records(list []byte) []byte { return list[:len(list)-8] }

// Decode gives the records of some lists. Their strings share the lists' memory.
func Decode(t record.Type, lists ...[]byte) (record.Batch, error) {
	c, err := codec.Of(t)
	if err != nil {
		return record.Batch{}, err
	}
	total := 0
	for _, list := range lists {
		if len(list) < 8 || uint(Len(list)) > uint(len(list)) {
			return record.Batch{}, errShortResult
		}
		total += Len(list)
	}
	all, at := t.Make(total), 0
	for _, list := range lists {
		n, _, err := c.Decode(all.Cut(at, at+Len(list)), Records(list))
		if err == nil && n < Len(list) {
			err = errShortResult
		}
		if err != nil {
			return record.Batch{}, err
		}
		at += n
	}
	return all, nil
}
