package codec

import (
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Codec is [Untyped] for slices of T.
type Codec[T any] struct{ *Untyped }

// For returns the codec of T, or a [*TypeError].
func For[T any]() (Codec[T], error) {
	c, err := Of(record.TypeOf[T]())
	if err != nil {
		return Codec[T]{}, err
	}
	return Codec[T]{c}, nil
}

// Append is [Untyped.Append].
func (c Codec[T]) Append(dst []byte, records []T) ([]byte, error) {
	return c.Untyped.Append(dst, record.Of(records))
}

// Scatter is [Untyped.Scatter].
func (c Codec[T]) Scatter(bufs [][]byte, records []T, to []uint32) error {
	return c.Untyped.Scatter(bufs, record.Of(records), to)
}

// Decode is [Untyped.Decode].
func (c Codec[T]) Decode(dst []T, src []byte) (n int, rest []byte, err error) {
	return c.Untyped.Decode(record.Of(dst), src)
}

// Size is [Untyped.Size].
func (c Codec[T]) Size(records []T) int64 { return c.Untyped.Size(record.Of(records)) }

// Clone is [Untyped.Clone].
func (c Codec[T]) Clone(records []T, a *Arena) { c.Untyped.Clone(record.Of(records), a) }

// Detach is [Untyped.Detach].
func (c Codec[T]) Detach(records []T, a *Arena) { c.Untyped.Detach(record.Of(records), a) }

// Digest is [Untyped.Digest].
func (c Codec[T]) Digest(records []T, to []uint32) ident.Digest {
	return c.Untyped.Digest(record.Of(records), to)
}
