package parquet

import (
	"bufio"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/files/format"
)

const (
	mostRowGroup = 64 << 20
	// mostGroupRows lets readers split a file whose rows compress to almost nothing.
	mostGroupRows = 1 << 20
	// mostDictionary is where a column gives up its dictionary, as in Spark.
	mostDictionary = 1 << 20
)

// room divides a task's share among what a writer holds, in bytes. The library's buffers grow
// by doubling and are copied as they are encoded, so the parts add up to about half of the share.
type room struct {
	rowGroup int64
	batch    int
	// Each column has a page and a dictionary.
	page       int
	dictionary int64
}

func roomIn(share int64, columns int) room {
	column := share / 8 / int64(max(columns, 1))
	return room{
		rowGroup:   min(max(share/4, 256<<10), mostRowGroup),
		batch:      int(min(share/16, batchBytes)),
		page:       int(min(max(column/4, 4<<10), parquet.DefaultPageBufferSize)),
		dictionary: min(max(column, 4<<10), mostDictionary),
	}
}

var codecs = map[string]struct {
	codec     compress.Codec
	extension string
}{
	"none":   {&parquet.Uncompressed, ".parquet"},
	"snappy": {&fastSnappy{}, ".snappy.parquet"},
	"gzip":   {&parquet.Gzip, ".gz.parquet"},
	"zstd":   {&sharedZstd{}, ".zstd.parquet"},
}

// NewWriter implements [format.Format].
func (Format) NewWriter(kind *record.Type, o *format.Options) (format.Writer, error) {
	w := &writer{kind: kind, compression: "snappy"}
	if name, ok := format.Compression.Take(o); ok {
		if _, ok := codecs[name]; !ok {
			return nil, fmt.Errorf(`fileio.Compression(%q) is not available for Parquet; use "none", "snappy", "gzip" or "zstd"`, name)
		}
		w.compression = name
	}
	w.partitionBy, _ = format.PartitionBy.Take(o)
	t := kind.Reflect()
	if err := checkRecord(t); err != nil {
		return nil, err
	}
	root, err := describeRecord(reflect.Zero(t))
	if err != nil {
		return nil, err
	}
	if root.hasUnknown() {
		return inferring{w}, nil
	}
	return w, w.adopt(root)
}

// describeRecord takes the keys of any map as columns.
func describeRecord(v reflect.Value) (*node, error) {
	t := v.Type()
	if t.Kind() == reflect.Pointer {
		t, v = t.Elem(), v.Elem()
	}
	if t.Kind() == reflect.Map {
		return describeRecordMap(tag{}, v, 0)
	}
	return describe(t, tag{}, v)
}

type writer struct {
	kind        *record.Type
	compression string
	partitionBy []string
	// stored is the schema of the files, and directories that of the columns in their paths.
	stored, directories *node

	// These are made in the task.
	paths      *shredder
	encodePath encoder
}

// adopt divides the records' schema between files and directories.
func (w *writer) adopt(root *node) error {
	w.stored = root
	w.directories = &node{scalar: scalar{Kind: structKind}}
	root.Kind = structKind
	root.Nullable = false
	for _, name := range w.partitionBy {
		i, err := findName(name, root.Children, nodeName)
		switch {
		case err != nil:
			return fmt.Errorf("fileio.PartitionBy: %w", err)
		case i < 0:
			return fmt.Errorf("fileio.PartitionBy: there is no column %q among %s", name, root.childNames())
		case !root.Children[i].isLeaf():
			return fmt.Errorf("fileio.PartitionBy: column %q is a %v, which cannot name a directory; use a string, a number or a time", name, root.Children[i])
		}
		w.directories.Children = append(w.directories.Children, root.Children[i])
		root.Children = slices.Delete(root.Children, i, i+1)
	}
	if len(root.Children) == 0 {
		return errors.New("no column is left to store in the files; give the records a column that is not in fileio.PartitionBy")
	}
	w.stored.number("", 0, 0, 0)
	w.directories.number("", 0, 0, 0)
	return errors.Join(w.stored.complete(), w.directories.complete())
}

// complete makes strings of the columns that held only nulls, and refuses what Parquet cannot store.
func (n *node) complete() error {
	switch {
	case n.Kind == unknownKind:
		n.scalar = stringScalar
	case n.Kind == structKind && n.leaves == 0 && n.path != "":
		return fmt.Errorf(`column %q is a struct with no fields, which Parquet cannot store; tag the field "-", or use a bool`, n.path)
	}
	for _, c := range n.Children {
		if err := c.complete(); err != nil {
			return err
		}
	}
	return nil
}

func names(nodes []*node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	return names
}

func (w *writer) Extension() string { return codecs[w.compression].extension }

func (w *writer) Partition(r record.Ref, columns []format.Column) error {
	if w.paths == nil {
		w.paths = newShredder(w.directories, names(w.stored.Children))
		w.encodePath = w.paths.compile(w.directories, w.kind.Reflect(), tag{})
	}
	w.paths.reset()
	if err := w.encodePath(w.kind.Value(r), 0); err != nil {
		return err
	}
	for i, n := range w.directories.Children {
		v := w.paths.columns[i][0]
		columns[i].Value = ""
		columns[i].Null = v.DefinitionLevel() < n.def
		if !columns[i].Null {
			columns[i].Value = n.text(v)
		}
	}
	return nil
}

func (w *writer) Write(t *format.Task, to *bufio.Writer, records format.Records) error {
	// Pages of version 1 in the two oldest encodings are what every reader takes.
	f := &rowGroupWriter{t: t, room: roomIn(t.Memory.Share(), w.stored.leaves)}
	f.out = parquet.NewGenericWriter[any](to, parquet.NewSchema("record", w.stored.required()), parquet.Compression(codecs[w.compression].codec),
		parquet.DataPageVersion(1), parquet.DictionaryMaxBytes(f.room.dictionary), parquet.PageBufferSize(f.room.page), parquet.WriteBufferSize(0))
	f.shredder = newShredder(w.stored, names(w.directories.Children))
	defer func() { t.Memory.Release(f.reserved) }()

	encode := f.compile(w.stored, w.kind.Reflect(), tag{})
	err := records.Each(w.kind, func(r record.Ref) error {
		if err := encode(w.kind.Value(r), 0); err != nil {
			return err
		}
		f.batched++
		if f.batched == batchRows || len(f.bytes) > f.room.batch {
			return f.flushBatch()
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := f.flushBatch(); err != nil {
		return err
	}
	return f.out.Close()
}

// rowGroupWriter hands batches to the library, and ends a row group when it is large enough.
type rowGroupWriter struct {
	*shredder
	t   *format.Task
	out *parquet.GenericWriter[any]

	batched, grouped int   // rows
	groupStart       int64 // offset
	room             room
	reserved         int64
}

func (f *rowGroupWriter) flushBatch() error {
	if f.batched == 0 {
		return nil
	}
	for i, column := range f.out.ColumnWriters() {
		if _, err := column.WriteRowValues(f.columns[i]); err != nil {
			return err
		}
	}
	f.t.Metrics.OutputRecords += int64(f.batched)
	f.grouped += f.batched
	f.batched = 0
	f.reset()

	held := f.out.Size() - f.groupStart
	if held > f.reserved {
		more := held - f.reserved + int64(f.room.batch)
		f.t.Memory.Force(more)
		f.reserved += more
	}
	if held < f.room.rowGroup && f.grouped < mostGroupRows {
		return nil
	}
	err := f.out.Flush()
	f.grouped = 0
	f.groupStart = f.out.Size()
	return err
}
