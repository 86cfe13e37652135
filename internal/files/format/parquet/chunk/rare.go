package chunk

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	thrift "github.com/parquet-go/parquet-go/format"
)

// toPlain has the library decode a page of at most entries values in one of the rarer encodings,
// and gives them in the plain one, in new memory.
func (c Column) toPlain(code thrift.Encoding, data []byte, entries int) (_ []byte, err error) {
	defer catch(&err)
	if len(data) == 0 { // only nulls
		return nil, nil
	}
	if n := deltaCount(code, data); n > uint64(entries) { // which the library would allocate
		return nil, fmt.Errorf("a page of %d entries claims %d values", entries, n)
	}
	e := parquet.LookupEncoding(code)
	switch c.Type {
	case thrift.Int32:
		return asBytes(e.DecodeInt32(nil, data))
	case thrift.Int64:
		return asBytes(e.DecodeInt64(nil, data))
	case thrift.Float:
		return asBytes(e.DecodeFloat(nil, data))
	case thrift.Double:
		return asBytes(e.DecodeDouble(nil, data))
	case thrift.FixedLenByteArray:
		return e.DecodeFixedLenByteArray(nil, data, c.Width)
	case thrift.ByteArray:
		return withLengths(e, data)
	}
	return nil, fmt.Errorf("values of type %v cannot be in the encoding %v", c.Type, code)
}

func asBytes[T int32 | int64 | float32 | float64](values []T, err error) ([]byte, error) {
	return bytesOf(values), err
}

// deltaCount is the number of values that a page in a delta encoding claims, or 0.
func deltaCount(code thrift.Encoding, data []byte) (n uint64) {
	if code != thrift.DeltaBinaryPacked && code != thrift.DeltaLengthByteArray && code != thrift.DeltaByteArray {
		return 0
	}
	for range 3 { // it follows the size of a block and the number of its parts
		var size int
		n, size = binary.Uvarint(data)
		data = data[max(size, 0):]
	}
	return n
}

func withLengths(e encoding.Encoding, data []byte) ([]byte, error) {
	joined, offsets, err := e.DecodeByteArray(nil, data, nil)
	if err != nil {
		return nil, err
	}
	return parquet.Plain.EncodeByteArray(make([]byte, 0, len(joined)+4*len(offsets)), joined, offsets)
}

// unpackOldLevels turns levels in the deprecated BIT_PACKED encoding, whose bits run from the
// highest down, into the hybrid encoding. It also returns what follows them.
func unpackOldLevels(data []byte, entries int, width uint) (levels, rest []byte, err error) {
	size := (entries*int(width) + 7) / 8
	if size > len(data) {
		return nil, nil, errShort
	}
	levels = make([]byte, 0, 2*entries+padding)
	for i := range entries {
		var level byte
		for bit := i * int(width); bit < (i+1)*int(width); bit++ {
			level = level<<1 | data[bit/8]>>(7-bit%8)&1
		}
		levels = append(levels, 1<<1, level) // a run of one
	}
	return levels, data[size:], nil
}
