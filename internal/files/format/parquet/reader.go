package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sort"

	"github.com/parquet-go/parquet-go"

	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/encoding/record"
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

// Format is Parquet.
type Format struct{}

// NewReader implements [format.Format]. It knows no options.
func (Format) NewReader(kind *record.Type, _ *format.Options) (format.Reader, error) {
	return reader{kind}, checkRecord(kind.Reflect())
}

type reader struct{ kind *record.Type }

// rowGroups is the Note of a piece.
type rowGroups struct{ first, end int }

// Split gives each row group to the piece that holds its middle.
func (reader) Split(ctx context.Context, f format.File, cuts []int64) (pieces []format.Piece, err error) {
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
			pieces = append(pieces, format.Piece{File: f, Start: offset})
			current = interval
			groups.first = i
		}
		offset = min(offset+size, f.Size)
		groups.end = i + 1
		last := &pieces[len(pieces)-1]
		last.End = offset
		last.Note = groups
	}
	return pieces, nil
}

func (rd reader) Read(t *format.Task, p format.Piece, out format.Outlet) error {
	f, err := openFile(t, p.File)
	if err != nil || f.root.leaves == 0 { // which is what an empty RDD of maps leaves
		return err
	}
	r := &rows{t: t, file: f, kind: rd.kind, zeroer: format.NewZeroer(rd.kind), assembler: assembler{fromPath: p.File.Columns}}
	if r.decode, err = r.compile(f.root, rd.kind.Reflect(), tag{}); err != nil {
		return err
	}
	own, ok := p.Note.(rowGroups)
	if !ok {
		own.end = len(f.RowGroups())
	}
	for i, group := range f.RowGroups()[:own.end] {
		if i < own.first {
			r.number += group.NumRows()
		} else if err := r.readGroup(group, out); err != nil {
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

// rows reads the rows of one file.
type rows struct {
	assembler
	t      *format.Task
	file   *file
	decode decoder
	kind   *record.Type
	zeroer format.Zeroer
	number int64 // of the next row in the file
}

// readGroup decodes in batches so that the next operator runs outside the guard, which must not catch its panics.
func (r *rows) readGroup(group parquet.RowGroup, out format.Outlet) error {
	defer func() {
		for _, c := range r.cursors {
			c.close()
		}
	}()
	for _, c := range r.cursors {
		c.open(group)
	}
	for left := group.NumRows(); left > 0; {
		room := out.Room(int(min(left, batchRows)))
		var decoded int
		err := r.file.guard(func() error {
			decoded = r.fill(room)
			return nil
		})
		if err != nil {
			return err
		}
		left -= int64(decoded)
		r.number += int64(decoded)
		good := decoded
		if r.bad != nil {
			good--
		}
		if err := out.Advance(good); err != nil {
			return err
		}
		if r.bad != nil {
			if err := r.t.BadRow(r.file.source, r.number-1, r.badText, r.bad); err != nil {
				return err
			}
		}
		if err := r.t.Ctx.Err(); err != nil {
			return err
		}
	}
	return r.file.guard(func() error {
		for _, c := range r.cursors {
			if !c.constant && c.more() {
				c.fail(errors.New("it has more values than its rows need"))
			}
		}
		return nil
	})
}

// fill decodes rows into the first of the records, and returns how many. A bad row is the last.
func (r *rows) fill(records record.Batch) int {
	r.zeroer.Zero(records)
	r.bad = nil
	r.copied = 0
	for i := range records.Len() {
		r.decode(r.kind.Value(records.At(i)))
		if r.bad != nil || r.copied > batchBytes {
			return i + 1
		}
	}
	return records.Len()
}
