package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sort"

	"github.com/parquet-go/parquet-go"

	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/vfs"
)

const (
	// A batch of rows ends at either limit.
	batchRows  = 256
	batchBytes = 1 << 20

	// Each column that is read has a buffer of this size, and a remote one is a request.
	localBuffer  = 64 << 10
	remoteBuffer = 2 << 20
)

// NewReader reads rows into T.
func NewReader[T any](*format.Options) (format.Reader[T], error) {
	return reader[T]{}, checkRecord(reflect.TypeFor[T]())
}

type reader[T any] struct{}

// rowGroups is the Note of a piece.
type rowGroups struct{ first, end int }

// Split gives each row group to the piece that holds its middle.
func (reader[T]) Split(ctx context.Context, f format.File, cuts []int64) (pieces []format.Piece, err error) {
	file, err := openFile(&format.Task{Ctx: ctx, Metrics: new(metrics.Task)}, f)
	if err != nil {
		return nil, err
	}
	var offset int64
	current, groups := -1, rowGroups{}
	for i, g := range file.Metadata().RowGroups {
		var size int64
		for _, c := range g.Columns {
			size += max(0, min(c.MetaData.TotalCompressedSize, f.Size))
		}
		if interval := sort.Search(len(cuts), func(i int) bool { return cuts[i] > offset+size/2 }); interval > current {
			pieces, current, groups.first = append(pieces, format.Piece{File: f, Start: offset}), interval, i
		}
		offset, groups.end = min(offset+size, f.Size), i+1
		last := &pieces[len(pieces)-1]
		last.End, last.Note = offset, groups
	}
	return pieces, nil
}

func (reader[T]) Read(t *format.Task, p format.Piece, yield func(T) bool) error {
	f, err := openFile(t, p.File)
	if err != nil || f.root.leaves == 0 { // which is what an empty RDD of maps leaves
		return err
	}
	r := &rows[T]{t: t, file: f, assembler: assembler{fromPath: p.File.Columns}}
	if r.decode, err = r.compile(f.root, reflect.TypeFor[T](), tag{}); err != nil {
		return err
	}
	own, ok := p.Note.(rowGroups)
	if !ok {
		own.end = len(f.RowGroups())
	}
	for i, group := range f.RowGroups()[:own.end] {
		if i < own.first {
			r.number += group.NumRows()
		} else if more, err := r.readGroup(group, yield); err != nil || !more {
			return err
		}
	}
	return nil
}

// file is an open Parquet file.
type file struct {
	*parquet.File
	root   *node
	t      *format.Task
	source format.File
	// failure is the first error in reading the file's bytes, as opposed to understanding them.
	failure error
}

func openFile(t *format.Task, source format.File) (*file, error) {
	f := &file{t: t, source: source}
	buffer := remoteBuffer
	if vfs.IsLocal(source.Path) {
		buffer = localBuffer
	}
	return f, f.guard(func() (err error) {
		if source.Size < int64(len("PAR1....PAR1")) {
			return fmt.Errorf("it has only %d bytes", source.Size)
		}
		f.File, err = parquet.OpenFile(f, source.Size, parquet.ReadBufferSize(buffer),
			parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		if err == nil {
			f.root, err = fileSchema(f.Metadata().Schema)
		}
		return err
	})
}

// guard runs code that interprets the file. The library panics on some damage, as a cursor does on all.
func (f *file) guard(interpret func() error) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case damage:
			err = p.error
		default:
			err = fmt.Errorf("%v", p)
		}
		if f.failure != nil {
			err = f.failure
		} else if err != nil {
			err = fmt.Errorf("%s is not Parquet, or is truncated or damaged (%w); replace the file or leave it out of the path", f.source.Path, err)
		}
	}()
	return interpret()
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 || offset >= f.source.Size {
		return 0, io.EOF
	}
	r, err := f.t.OpenRange(f.source, offset, int64(len(p)))
	if err == nil {
		n, err = vfs.Fill(r, p)
		r.Close()
	}
	if errors.Is(err, io.EOF) && n == len(p) {
		return n, nil
	}
	if err != nil && !errors.Is(err, io.EOF) && f.failure == nil {
		f.failure = err
	}
	return n, err
}

// rows yields the rows of one file.
type rows[T any] struct {
	assembler
	t      *format.Task
	file   *file
	decode decoder
	batch  []T
	number int64 // of the next row in the file
}

// readGroup decodes in batches so that yield runs outside the guard, which must not catch its panics.
func (r *rows[T]) readGroup(group parquet.RowGroup, yield func(T) bool) (more bool, err error) {
	defer func() {
		for _, c := range r.cursors {
			c.close()
		}
	}()
	for _, c := range r.cursors {
		c.open(group)
	}
	for left := group.NumRows(); left > 0; {
		if err := r.file.guard(func() error { r.fill(int(min(left, batchRows))); return nil }); err != nil {
			return false, err
		}
		left, r.number = left-int64(len(r.batch)), r.number+int64(len(r.batch))
		good := r.batch
		if r.bad != nil {
			good = good[:len(good)-1]
		}
		r.t.Metrics.InputRecords += int64(len(good))
		for _, record := range good {
			if !yield(record) {
				return false, nil
			}
		}
		if r.bad != nil {
			if err := r.t.BadRow(r.file.source, r.number-1, r.badText, r.bad); err != nil {
				return false, err
			}
		}
		if err := r.t.Ctx.Err(); err != nil {
			return false, err
		}
	}
	return true, r.file.guard(func() error {
		for _, c := range r.cursors {
			if !c.constant && c.more() {
				c.fail(errors.New("it has more values than its rows need"))
			}
		}
		return nil
	})
}

// fill decodes up to n rows into the batch. A bad row is the last.
func (r *rows[T]) fill(n int) {
	if cap(r.batch) < n {
		r.batch = make([]T, n)
	}
	clear(r.batch)
	r.batch, r.bad, r.copied = r.batch[:n], nil, 0
	for i := range r.batch {
		if r.decode(reflect.ValueOf(&r.batch[i]).Elem()); r.bad != nil || r.copied > batchBytes {
			r.batch = r.batch[:i+1]
			return
		}
	}
}
