package json

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"

	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/format/cell"
)

type writer[T any] struct {
	dirs []string
	// columns holds types, which cannot be shipped, so each task finds them for itself.
	columns []column
}

// NewWriter takes [format.PartitionBy].
func NewWriter[T any](o *format.Options) (format.Writer[T], error) {
	if err := checkRecord(reflect.TypeFor[T]()); err != nil {
		return nil, err
	}
	dirs, _ := format.PartitionBy.Take(o)
	return &writer[T]{dirs: dirs}, (&writer[T]{dirs: dirs}).findColumns()
}

func (w *writer[T]) findColumns() error {
	record := reflect.TypeFor[T]()
	for _, name := range w.dirs[len(w.columns):] {
		c, found, err := columnOf(record, name)
		if t := objectType(record); t == nil {
			err = fmt.Errorf("a %v has no columns; use a struct or a map", record)
		} else if err == nil && !found {
			fields, _ := cell.Fields(t, "json")
			err = fmt.Errorf("%v has no column %q; it has %s", record, name, cell.Names(fields))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", format.PartitionBy, err)
		}
		w.columns = append(w.columns, c)
	}
	return nil
}

func (*writer[T]) Extension() string { return ".jsonl" }

func (w *writer[T]) Partition(record *T, columns []format.Column) error {
	err := w.findColumns()
	for i := 0; i < len(columns) && err == nil; i++ {
		c := &columns[i]
		if c.Value, c.Null, err = w.columns[i].get(object(record)); err != nil {
			err = fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return err
}

func (w *writer[T]) Write(t *format.Task, out *bufio.Writer, records iter.Seq[T]) error {
	if err := w.findColumns(); err != nil {
		return err
	}
	var whole bytes.Buffer
	encoder := json.NewEncoder(&whole)
	encoder.SetEscapeHTML(false)
	var record T // passed by address, so that methods with pointer receivers count
	for record = range records {
		whole.Reset()
		if err := encoder.Encode(&record); err != nil {
			return fmt.Errorf("cannot write a %T as JSON: %w", record, err)
		}
		line := whole.Bytes()
		if len(w.columns) > 0 {
			rest, ok := appendWithout(out.AvailableBuffer(), whole.String(), w.columns)
			if !ok {
				return fmt.Errorf("%s: a %T is not written as an object, or nests over %d deep", format.PartitionBy, record, maxDepth)
			}
			line = append(rest, '\n')
		}
		if _, err := out.Write(line); err != nil {
			return err
		}
		t.Metrics.OutputRecords++
	}
	return nil
}
