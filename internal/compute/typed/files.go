package typed

import (
	"io"
	"iter"

	"github.com/iskra-go/iskra/internal/compute/pipeline"
)

// File is the Split of the [Args] of a caller that reads or writes one file.
type File struct {
	Path   string
	Reader io.Reader
	Writer io.Writer
}

// Decode makes records of a file.
type Decode[H, T any] struct{}

// Call implements [Caller].
func (*Decode[H, T]) Call(fn *pipeline.Func, a *Args) error {
	f, file := fn.Value.(func(*H, string, io.Reader, func(T) bool) error), a.Split.(*File)
	return f((*H)(a.Handle()), file.Path, file.Reader, Yielder[T](a.Feed))
}

// Encode makes a file of records.
type Encode[T any] struct{}

// Call implements [Caller].
func (*Encode[T]) Call(fn *pipeline.Func, a *Args) error {
	f := fn.Value.(func(io.Writer, iter.Seq[T]) error)
	return f(a.Split.(*File).Writer, Sequence[T](a.Inputs[0]))
}
