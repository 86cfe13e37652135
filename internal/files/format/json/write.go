package json

import (
	"bufio"
	"fmt"
	"unsafe"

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
	plan, cut := w.plan()
	if plan.exposes() {
		records = records.Copied(w.kind)
	}
	e := newEncoder()
	var line, spare []byte
	return records(func(batch record.Batch) (err error) {
		for i := range batch.Len() {
			if line, err = e.encode(line[:0], plan, batch.Addr(i)); err != nil {
				return fmt.Errorf("cannot write a %T as JSON: %w", w.kind.Value(batch.At(i)).Interface(), err)
			}
			if len(cut) > 0 {
				rest, ok := appendWithout(spare[:0], unsafe.String(unsafe.SliceData(line), len(line)), cut)
				if !ok {
					return fmt.Errorf("%s: a %T is not written as an object, or nests over %d deep", format.PartitionBy, w.kind.Value(batch.At(i)).Interface(), maxDepth)
				}
				line, spare = rest, line
			}
			line = append(line, '\n')
			if _, err := out.Write(line); err != nil {
				return err
			}
			t.Metrics.OutputRecords++
		}
		return nil
	})
}

// plan returns the records' plan, and the columns that it cannot leave out, which must be cut from each line.
func (w *writer) plan() (_ *plan, cut []column) {
	whole := planOf(w.kind.Reflect())
	if rest, ok := whole.without(w.columns); ok {
		return rest, nil
	}
	return whole, w.columns
}
