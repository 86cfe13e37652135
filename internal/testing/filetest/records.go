package filetest

import (
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/files/format"
)

// Reader is a format's reader of T.
type Reader[T any] struct{ format.Reader }

// NewReader makes a format's reader of T.
func NewReader[T any](f format.Format, opts ...format.ReadOption) (Reader[T], error) {
	r, err := f.NewReader(record.TypeOf[T](), format.ReadOptions(opts))
	return Reader[T]{r}, err
}

// NewWriter makes a format's writer of T.
func NewWriter[T any](f format.Format, opts ...format.WriteOption) (format.Writer, error) {
	return f.NewWriter(record.TypeOf[T](), format.WriteOptions(opts))
}

// Records gives a writer some records, as one batch.
func Records[T any](records []T) format.Records {
	return func(sink record.Sink) error { return sink(record.Of(records)) }
}

// NewOutlet makes an outlet that calls take with each record. Like the engine's, its room
// holds old records and varies in length, down to one.
func NewOutlet[T any](take func(T)) format.Outlet {
	return &outlet[T]{take: take, room: make([]T, 128)}
}

type outlet[T any] struct {
	take  func(T)
	room  []T
	calls int
}

func (o *outlet[T]) Room(n int) record.Batch {
	o.calls++
	return record.Of(o.room[:min(n, 1+o.calls%len(o.room))])
}

func (o *outlet[T]) Advance(n int) error {
	for _, v := range o.room[:n] {
		o.take(v)
	}
	return nil
}
