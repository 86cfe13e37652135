package csv

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/format/cell"
)

// NewWriter takes the options that it knows.
func NewWriter[T any](o *format.Options) (format.Writer[T], error) {
	s, err := takeSettings(o)
	if err != nil {
		return nil, err
	}
	record, err := schemaOf[T]()
	if err != nil {
		return nil, err
	}
	s.separator, s.style.Decimal = cmp.Or(s.separator, ","), cmp.Or(s.style.Decimal, cell.Point)
	if s.separator == ";" && s.style.Decimal == cell.Point {
		s.style.Decimal = cell.UnknownMark // as it is to a reader, so points are written unmistakably
	}
	dirs, _ := format.PartitionBy.Take(o)
	switch {
	case record.isStruct():
		return newStructWriter[T](s, record, dirs)
	case record.typ.Kind() == reflect.Map:
		return &mapWriter[T]{settings: s, dirs: dirs}, nil
	case len(dirs) > 0:
		return nil, fmt.Errorf("%s needs columns with names, and a %v has none; use a struct or a map", format.PartitionBy, record.typ)
	}
	return &sliceWriter[T]{s}, nil
}

// Extension is that of every writer.
func (s *settings) Extension() string {
	if s.separator == "\t" {
		return ".tsv"
	}
	return ".csv"
}

var errNoColumns = fmt.Errorf("%s takes every column, which leaves none for the files; add one", format.PartitionBy)

type structWriter[T any] struct {
	settings
	inFile, inPath []int // fields
}

func newStructWriter[T any](s settings, record *schema, dirs []string) (format.Writer[T], error) {
	w := &structWriter[T]{settings: s}
	for _, name := range dirs {
		i := record.find(name)
		if i < 0 {
			return nil, fmt.Errorf("%s: %v has no column %q; it has %s", format.PartitionBy, record.typ, name, cell.Names(record.fields))
		}
		w.inPath = append(w.inPath, i)
	}
	for i := range record.fields {
		if !slices.Contains(w.inPath, i) {
			w.inFile = append(w.inFile, i)
		}
	}
	if len(w.inFile) == 0 {
		return nil, errNoColumns
	}
	return w, nil
}

func (w *structWriter[T]) Partition(v *T, columns []format.Column) error {
	record, err := schemaOf[T]()
	for i := 0; i < len(columns) && err == nil; i++ {
		c, f := &columns[i], w.inPath[i]
		if c.Value, c.Null, err = record.types[f].DirValue(unsafe.Add(unsafe.Pointer(v), record.fields[f].Offset)); err != nil {
			err = fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return err
}

func (w *structWriter[T]) Write(t *format.Task, out *bufio.Writer, records iter.Seq[T]) error {
	record, err := schemaOf[T]()
	if err != nil {
		return err
	}
	l := newLine(&w.settings)
	names, optional := make([]string, len(w.inFile)), make([]bool, len(w.inFile))
	for i, f := range w.inFile {
		names[i], optional[i] = record.fields[f].Name, record.fields[f].Has("omitempty")
	}
	if !w.noHeader {
		if err := l.header(out, names); err != nil {
			return err
		}
	}
	var v T
	var text []byte
	for v = range records {
		for i, f := range w.inFile {
			typ, p := &record.types[f], unsafe.Add(unsafe.Pointer(&v), record.fields[f].Offset)
			null := optional[i] && typ.IsZero(p)
			if !null {
				if text, null, err = typ.Append(text[:0], p, w.style); err != nil {
					return fmt.Errorf("column %s: %w", names[i], err)
				}
			}
			switch s := unsafe.String(unsafe.SliceData(text), len(text)); {
			case null:
				l.null(typ.Textual() && typ.Nullable)
			case typ.Textual() || typ.Kind == cell.Text:
				l.text(s, len(names) == 1)
			default:
				l.value(s)
			}
		}
		if err := l.end(out); err != nil {
			return err
		}
		t.Metrics.OutputRecords++
	}
	return nil
}

// A sliceWriter names its columns as Spark does, by the width of each file's first row.
type sliceWriter[T any] struct{ settings }

func (w *sliceWriter[T]) Write(t *format.Task, out *bufio.Writer, records iter.Seq[T]) error {
	l, headed := newLine(&w.settings), w.noHeader
	for v := range records {
		values := *(*[]string)(unsafe.Pointer(&v))
		if !headed {
			names := make([]string, max(1, len(values)))
			for i := range names {
				names[i] = positionalName(i)
			}
			if err := l.header(out, names); err != nil {
				return err
			}
			headed = true
		}
		l.strings(values)
		if err := l.end(out); err != nil {
			return err
		}
		t.Metrics.OutputRecords++
	}
	return nil
}

// A mapWriter's columns are the keys of all the records, sorted, so that every file has the same header.
type mapWriter[T any] struct {
	settings
	dirs, keys []string
}

const maxColumns = 100_000

var errTooManyKeys = errors.New("the maps have over 100,000 different keys, too many for a CSV header; write rows of key and value, or JSON")

func asMap[T any](v *T) map[string]string { return *(*map[string]string)(unsafe.Pointer(v)) }

func (w *mapWriter[T]) Inspect(records iter.Seq[T]) ([]byte, error) {
	keys := map[string]bool{}
	for v := range records {
		for key := range asMap(&v) {
			keys[key] = true
		}
		if len(keys) > maxColumns {
			return nil, errTooManyKeys
		}
	}
	c, err := codec.For[string]()
	if err != nil {
		return nil, err
	}
	return c.Append(nil, slices.Sorted(maps.Keys(keys)))
}

func (w *mapWriter[T]) Adapt(summaries [][]byte) (format.Writer[T], error) {
	c, err := codec.For[string]()
	if err != nil {
		return nil, err
	}
	keys := map[string]bool{}
	for _, summary := range summaries {
		for key := make([]string, 1); len(summary) > 0; keys[key[0]] = true {
			if _, summary, err = c.Decode(key, summary); err != nil {
				return nil, err
			}
		}
	}
	if len(keys) > maxColumns {
		return nil, errTooManyKeys
	}
	all := slices.Sorted(maps.Keys(keys))
	for _, name := range w.dirs {
		if len(all) > 0 && !keys[name] {
			return nil, fmt.Errorf("%s: no record has the key %q; they have %s", format.PartitionBy, name, quoteNames(all))
		}
	}
	adapted := &mapWriter[T]{w.settings, w.dirs, slices.DeleteFunc(all, func(key string) bool { return slices.Contains(w.dirs, key) })}
	if len(adapted.keys) == 0 && len(keys) > 0 {
		return nil, errNoColumns
	}
	return adapted, nil
}

func (w *mapWriter[T]) Partition(v *T, columns []format.Column) error {
	for i := range columns {
		value, ok := asMap(v)[columns[i].Name]
		columns[i].Value, columns[i].Null = value, !ok
	}
	return nil
}

func (w *mapWriter[T]) Write(t *format.Task, out *bufio.Writer, records iter.Seq[T]) error {
	l, values := newLine(&w.settings), make([]string, len(w.keys))
	if !w.noHeader && len(w.keys) > 0 {
		if err := l.header(out, w.keys); err != nil {
			return err
		}
	}
	all := append(slices.Clip(w.keys), w.dirs...)
	for v := range records {
		m, known := asMap(&v), 0
		for i, key := range all {
			value, ok := m[key]
			if ok {
				known++
			}
			if i < len(values) {
				values[i] = value
			}
		}
		if known < len(m) {
			return errors.New("a map has a key that it lacked when the header was made, so the RDD differs between runs; cache it before writing")
		} else if len(values) == 0 {
			return errors.New("every map is empty, so there are no columns to write")
		}
		l.strings(values)
		if err := l.end(out); err != nil {
			return err
		}
		t.Metrics.OutputRecords++
	}
	return nil
}
