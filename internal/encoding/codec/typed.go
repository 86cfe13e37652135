package codec

import (
	"sync"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// compiled holds each *Codec, *Key and *Order under its own type.
var compiled sync.Map

func cached[C any](compile func() (*C, *TypeError)) (*C, error) {
	id := (*C)(nil)
	if c, ok := compiled.Load(id); ok {
		return c.(*C), nil
	}
	c, err := compile()
	if err != nil {
		return nil, err
	}
	compiled.Store(id, c)
	return c, nil
}

// Codec is [Untyped] for slices of T.
type Codec[T any] struct{ *Untyped }

// For returns the codec of T, or a [*TypeError].
func For[T any]() (*Codec[T], error) {
	return cached(func() (*Codec[T], *TypeError) {
		c, err := compile(record.TypeOf[T]())
		return &Codec[T]{c}, err
	})
}

// Append is [Untyped.Append].
func (c *Codec[T]) Append(dst []byte, records []T) ([]byte, error) {
	return c.Untyped.Append(dst, record.Of(records))
}

// Scatter is [Untyped.Scatter].
func (c *Codec[T]) Scatter(bufs [][]byte, records []T, to []uint32) error {
	return c.Untyped.Scatter(bufs, record.Of(records), to)
}

// Decode is [Untyped.Decode].
func (c *Codec[T]) Decode(dst []T, src []byte) (n int, rest []byte, err error) {
	return c.Untyped.Decode(record.Of(dst), src)
}

// Size is [Untyped.Size].
func (c *Codec[T]) Size(records []T) int64 { return c.Untyped.Size(record.Of(records)) }

// Clone is [Untyped.Clone].
func (c *Codec[T]) Clone(records []T, a *Arena) { c.Untyped.Clone(record.Of(records), a) }

// Detach is [Untyped.Detach].
func (c *Codec[T]) Detach(records []T, a *Arena) { c.Untyped.Detach(record.Of(records), a) }

// Digest is [Untyped.Digest].
func (c *Codec[T]) Digest(records []T, to []uint32) ident.Digest {
	return c.Untyped.Digest(record.Of(records), to)
}
