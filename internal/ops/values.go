package ops

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/iskra-go/iskra/internal/codec"
)

// The results of tasks are a count of records followed by the records.

var errShortResult = errors.New("a task's result is cut short")

// EncodeAll appends a list of records.
func EncodeAll[T any](dst []byte, records []T) ([]byte, error) {
	c, err := codec.For[T]()
	if err != nil {
		return nil, err
	}
	return c.Append(binary.LittleEndian.AppendUint64(dst, uint64(len(records))), records)
}

// Len gives the number of records in a list.
func Len(list []byte) int { return int(binary.LittleEndian.Uint64(list)) }

// Records gives the encoded records of a list.
func Records(list []byte) []byte { return list[8:] }

// DecodeAll appends the records of a list to dst. Their strings share its memory.
func DecodeAll[T any](dst []T, list []byte) ([]T, error) {
	c, err := codec.For[T]()
	if err != nil {
		return nil, err
	}
	if len(list) < 8 || Len(list) > len(list) {
		return nil, errShortResult
	}
	at, end := len(dst), len(dst)+Len(list)
	dst = slices.Grow(dst, end-at)[:end]
	for rest := Records(list); at < end; {
		var n int
		if n, rest, err = c.Decode(dst[at:], rest); err != nil {
			return nil, err
		} else if n == 0 {
			return nil, errShortResult
		}
		at += n
	}
	return dst, nil
}

// DecodeOne gives the record of a list of one.
func DecodeOne[T any](list []byte) (v T, err error) {
	all, err := DecodeAll[T](nil, list)
	if err != nil {
		return v, err
	}
	if len(all) != 1 {
		return v, errShortResult
	}
	return all[0], nil
}
