package parquet

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/snappy"
	parquetzstd "github.com/parquet-go/parquet-go/compress/zstd"
)

// fastSnappy replaces the library's thorough encoder, which took a third of the time of a write.
// Whoever chooses Snappy wants speed; zstd is there for size.
type fastSnappy struct{ snappy.Codec }

func (*fastSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

// sharedZstd replaces the library's encoders, of which each task came to have one, with a window of 8 MiB.
type sharedZstd struct{ parquetzstd.Codec }

// zstdEncoder works on one page for each core at a time, and a page is far smaller than its window.
var zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false))
})

func (*sharedZstd) Encode(dst, src []byte) ([]byte, error) {
	e, err := zstdEncoder()
	if err != nil {
		return nil, err
	}
	return e.EncodeAll(src, dst[:0]), nil
}

// required is n for the library, as if it could not be null.
func (n *node) required() parquet.Node {
	unit := map[time.Duration]parquet.TimeUnit{time.Millisecond: parquet.Millisecond, time.Microsecond: parquet.Microsecond, time.Nanosecond: parquet.Nanosecond}[n.Unit]
	switch n.Kind {
	case structKind:
		g := orderedGroup{Group: parquet.Group{}, order: names(n.Children)}
		for _, c := range n.Children {
			g.Group[c.Name] = c.library()
		}
		return g
	case listKind:
		return parquet.List(n.Children[0].library())
	case mapKind:
		return parquet.Map(n.Children[0].library(), n.Children[1].library())
	case intKind:
		return parquet.Encoded(parquet.Int(n.Width), &parquet.RLEDictionary)
	case uintKind:
		return parquet.Uint(n.Width)
	case stringKind:
		return parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	case uuidKind:
		return parquet.UUID()
	case dateKind:
		return parquet.Encoded(parquet.Date(), &parquet.RLEDictionary)
	case timestampKind:
		return parquet.TimestampAdjusted(unit, !n.Local)
	case timeKind:
		return parquet.TimeAdjusted(unit, !n.Local)
	case decimalKind:
		return parquet.Decimal(n.Scale, n.Precision, n.physicalType())
	}
	return parquet.Encoded(parquet.Leaf(n.physicalType()), &parquet.Plain)
}

func (n *node) library() parquet.Node {
	if n.Nullable {
		return parquet.Optional(n.required())
	}
	return n.required()
}

func (s *scalar) physicalType() parquet.Type {
	if s.Physical == parquet.FixedLenByteArray {
		return parquet.FixedLenByteArrayType(s.Width)
	}
	return [...]parquet.Type{
		parquet.Boolean: parquet.BooleanType, parquet.Int32: parquet.Int32Type, parquet.Int64: parquet.Int64Type,
		parquet.Float: parquet.FloatType, parquet.Double: parquet.DoubleType, parquet.ByteArray: parquet.ByteArrayType,
	}[s.Physical]
}

// orderedGroup keeps its fields in the order of the Go struct, where a parquet.Group sorts them.
type orderedGroup struct {
	parquet.Group
	order []string
}

func (g orderedGroup) Fields() []parquet.Field {
	sorted := g.Group.Fields()
	fields := make([]parquet.Field, len(g.order))
	for i, name := range g.order {
		j, _ := slices.BinarySearchFunc(sorted, name, func(f parquet.Field, name string) int { return cmp.Compare(f.Name(), name) })
		fields[i] = sorted[j]
	}
	return fields
}
