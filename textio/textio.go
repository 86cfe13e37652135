// Package textio reads and writes lines.
//
// Package [fileio] describes paths, compression and the options that all formats share.
package textio

import (
	"bufio"
	"context"
	"errors"
	"iter"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/internal/files/format"
)

const delimiter format.Key[string] = "textio.Delimiter"

// Read holds the lines of the files that path names, in order. LF, CRLF and CR each end a line,
// and a leading byte order mark is dropped. A line of more than 64 MiB is a bad record.
//
// Lines share large read buffers. The engine's own caches and tables copy the strings that they
// keep; a function that keeps a few lines out of many should call strings.Clone.
func Read(app *iskra.App, path string, opts ...fileio.ReadOption) iskra.RDD[string] {
	return fileio.Read[string](app, path, nil, format.ReadAs(newReader, opts)...)
}

// Delimiter ends a record, in place of LF, CRLF and CR.
func Delimiter(s string) fileio.ReadOption { return delimiter.Read(s) }

// Write writes part-* files and then _SUCCESS. Each record is followed by LF,
// and the files' names sort in the order of their partitions.
func Write(ctx context.Context, r iskra.RDD[string], dir string, opts ...fileio.WriteOption) error {
	return fileio.Write(ctx, r, dir, "", nil, format.WriteAs(newWriter, opts)...)
}

type reader struct{ delimiter string }

func newReader(o *format.Options) (format.Reader[string], error) {
	d, given := delimiter.Take(o)
	if given && d == "" {
		return nil, errors.New("textio.Delimiter is empty; leave it out to read lines, or use fileio.Read for whole files")
	}
	return reader{d}, nil
}

func (r reader) Split(ctx context.Context, f format.File, cuts []int64) ([]format.Piece, error) {
	return format.SplitLines(ctx, f, cuts, r.delimiter)
}

func (r reader) Read(t *format.Task, p format.Piece, yield func(string) bool) error {
	lines := t.Lines(p, r.delimiter)
	err := lines.Each(yield)
	t.Metrics.InputRecords += lines.Count()
	return err
}

type writer struct{}

func newWriter(*format.Options) (format.Writer[string], error) { return writer{}, nil }

func (writer) Extension() string { return "" }

func (writer) Write(t *format.Task, w *bufio.Writer, lines iter.Seq[string]) error {
	// Appending to w's own free space makes the usual line two copies and no call.
	free := w.AvailableBuffer()
	for line := range lines {
		t.Metrics.OutputRecords++
		if len(line) < cap(free)-len(free) {
			free = append(append(free, line...), '\n')
			continue
		}
		_, _ = w.Write(free)
		_, _ = w.WriteString(line)
		if err := w.WriteByte('\n'); err != nil { // w keeps its first error
			return err
		}
		free = w.AvailableBuffer()
	}
	_, err := w.Write(free)
	return err
}
