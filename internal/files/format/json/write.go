package json

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/format/cell"
)

type writer struct {
	kind *record.Type
	dirs []string
	// columns holds types, which cannot be shipped, so each task finds them for itself.
	columns []column
}

// NewWriter implements [format.Format]. It takes [format.PartitionBy].
func (Format) NewWriter(kind *record.Type, o *format.Options) (format.Writer, error) {
	if err := checkRecord(kind.Reflect()); err != nil {
		return nil, err
	}
	dirs, _ := format.PartitionBy.Take(o)
	return &writer{kind: kind, dirs: dirs}, (&writer{kind: kind, dirs: dirs}).findColumns()
}

func (w *writer) findColumns() error {
	goType := w.kind.Reflect()
	for _, name := range w.dirs[len(w.columns):] {
		c, found, err := columnOf(goType, name)
		if t := objectType(goType); t == nil {
			err = fmt.Errorf("a %v has no columns; use a struct or a map", goType)
		} else if err == nil && !found {
			fields, _ := cell.Fields(t, "json")
			err = fmt.Errorf("%v has no column %q; it has %s", goType, name, cell.Names(fields))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", format.PartitionBy, err)
		}
		w.columns = append(w.columns, c)
	}
	return nil
}

func (*writer) Extension() string { return ".jsonl" }

func (w *writer) Partition(r record.Ref, columns []format.Column) error {
	err := w.findColumns()
	for i := 0; i < len(columns) && err == nil; i++ {
		c := &columns[i]
		if c.Value, c.Null, err = w.columns[i].get(object(w.kind.Value(r))); err != nil {
			err = fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return err
}

func (w *writer) Write(t *format.Task, out *bufio.Writer, records format.Records) error {
	if err := w.findColumns(); err != nil {
		return err
	}
	var whole bytes.Buffer
	encoder := json.NewEncoder(&whole)
	encoder.SetEscapeHTML(false)
	return records.Each(w.kind, func(r record.Ref) error {
		value := w.kind.Value(r)
		whole.Reset()
		// It is passed by address, so that methods with pointer receivers count.
		if err := encoder.Encode(value.Addr().Interface()); err != nil {
			return fmt.Errorf("cannot write a %T as JSON: %w", value.Interface(), err)
		}
		line := whole.Bytes()
		if len(w.columns) > 0 {
			rest, ok := appendWithout(out.AvailableBuffer(), whole.String(), w.columns)
			if !ok {
				return fmt.Errorf("%s: a %T is not written as an object, or nests over %d deep", format.PartitionBy, value.Interface(), maxDepth)
			}
			line = append(rest, '\n')
		}
		if _, err := out.Write(line); err != nil {
			return err
		}
		t.Metrics.OutputRecords++
		return nil
	})
}
