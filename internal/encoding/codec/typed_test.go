package codec

import (
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// typedCodec is [Codec] for slices of T.
type typedCodec[T any] struct{ *Codec }

// For returns the codec of T, or a [*TypeError].
func For[T any]() (typedCodec[T], error) {
	c, err := Of(record.TypeOf[T]())
	if err != nil {
		return typedCodec[T]{}, err
	}
	return typedCodec[T]{c}, nil
}

func (c typedCodec[T]) Append(dst []byte, records []T) ([]byte, error) {
	return c.Codec.Append(dst, record.Of(records))
}

func (c typedCodec[T]) Scatter(bufs [][]byte, records []T, to []uint32) error {
	return c.Codec.Scatter(bufs, record.Of(records), to)
}

func (c typedCodec[T]) Decode(dst []T, src []byte) (n int, rest []byte, err error) {
	return c.Codec.Decode(record.Of(dst), src)
}

func (c typedCodec[T]) Size(records []T) int64 { return c.Codec.Size(record.Of(records)) }

func (c typedCodec[T]) Clone(records []T, a *Arena) { c.Codec.Clone(record.Of(records), a) }

func (c typedCodec[T]) Detach(records []T, a *Arena) { c.Codec.Detach(record.Of(records), a) }

func (c typedCodec[T]) Digest(records []T, to []uint32) ident.Digest {
	return c.Codec.Digest(record.Of(records), to)
}
