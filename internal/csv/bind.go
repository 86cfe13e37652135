package csv

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/iskra-go/iskra/internal/cell"
	"github.com/iskra-go/iskra/internal/format"
)

// A binder turns the scanned records of one file into values.
type binder struct {
	*dialect
	kind         reflect.Kind // of the record
	ragged, safe bool
	fields       bindings        // for a struct
	keys         []string        // for a map, one for each column
	dirs         []format.Column // to add to a map or a slice
	spare        []string        // to carve slices from
}

// A binding fills one field.
type binding struct {
	place
	offset   uintptr
	mark     byte // the decimal one
	optional bool
	typ      cell.Type
	style    cell.Style
}

// bindings groups fields by type, so that the commonest, in their plain spellings, each have a
// tight loop. All else is left to [cell.Type.Parse].
type bindings struct {
	strings, ints, floats, bools, times []binding
	others, fromPath                    []binding
}

func newBinder(s *settings, d *dialect, record *schema, dirs []format.Column) (*binder, error) {
	b := &binder{dialect: d, kind: record.typ.Kind(), ragged: s.ragged, safe: s.safe}
	if !record.isStruct() {
		for _, dir := range dirs {
			if !dir.Outer {
				b.dirs = append(b.dirs, dir)
			}
		}
		b.keys = mapKeys(d)
		return b, nil
	}
	places, err := record.match(d.header, d.width, dirs)
	if err != nil {
		return nil, err
	}
	for i, p := range places {
		f := binding{place: p, offset: record.fields[i].Offset, optional: record.fields[i].Has("omitempty"), typ: record.types[i], style: d.styles[i]}
		if p.column >= 0 {
			b.fields.add(f, d.padded || s.safe)
		} else if p.dir != nil {
			if err := f.parse(reflect.New(record.typ).UnsafePointer(), p.dir.Value, p.dir.Null, cell.Plain); err != nil {
				return nil, fmt.Errorf("directory %s=%s does not fit field %s: %w", p.dir.Name, p.dir.Value, record.fields[i].GoName, err)
			}
			b.fields.fromPath = append(b.fields.fromPath, f)
		}
	}
	return b, nil
}

func (b *bindings) add(f binding, alteredText bool) {
	group := &b.others
	switch t := f.typ; {
	case t.Nullable:
	case t.Kind == cell.String && !alteredText:
		group = &b.strings
	case t.Kind == cell.Int, t.Kind == cell.Uint:
		group = &b.ints
	case t.Kind == cell.Float && t.Size == 8:
		// While the mark is unknown only whole numbers are plain. A digit, which never ends them, stands in.
		group, f.mark = &b.floats, [...]byte{cell.UnknownMark: '0', cell.Point: '.', cell.LikelyPoint: '.', cell.Comma: ','}[f.style.Decimal]
	case t.Kind == cell.Bool:
		group = &b.bools
	case t.Kind == cell.Time:
		group = &b.times
	}
	*group = append(*group, f)
}

// mapKeys gives every column a name of its own.
func mapKeys(d *dialect) []string {
	keys, taken := make([]string, d.width), map[string]bool{}
	for i := range keys {
		if d.header != nil {
			keys[i] = d.header[i]
		}
		for keys[i] == "" || taken[keys[i]] {
			keys[i] += positionalName(i)
		}
		taken[keys[i]] = true
	}
	return keys
}

// fill overwrites the record at p with the scanner's latest. An error makes that a bad record.
func (b *binder) fill(p unsafe.Pointer, s *scanner) error {
	if s.fault != nil {
		return fmt.Errorf("%s: %w", b.describe(s.faultCell), s.fault)
	}
	if n := len(s.cells); n != b.width {
		if !b.ragged && (n > b.width || n < b.named) {
			return b.wrongWidth(n)
		}
		for len(s.cells) < b.width {
			s.cells = append(s.cells, span{})
		}
	}
	switch b.kind {
	case reflect.Struct:
		return b.fillStruct(p, s)
	case reflect.Map:
		*(*map[string]string)(p) = b.makeMap(s)
	default:
		*(*[]string)(p) = b.makeSlice(s)
	}
	return nil
}

func (b *binder) wrongWidth(n int) error {
	others := "the header has"
	if b.header == nil {
		others = "other rows have"
	}
	if n < b.named {
		return fmt.Errorf("%s is missing: the row has %d cells, but %s %d; csvio.Ragged pads short rows", b.describe(n), n, others, b.named)
	}
	return fmt.Errorf("column %d is one too many: the row has %d cells, but %s %d; quote a cell that holds %q, or cut long rows with csvio.Ragged",
		b.width+1, n, others, b.width, b.separator)
}

func (b *binder) describe(column int) string {
	if column < len(b.header) && b.header[column] != "" {
		return fmt.Sprintf("column %d (%s)", column+1, b.header[column])
	}
	return fmt.Sprintf("column %d", column+1)
}

func (b *binder) fillStruct(record unsafe.Pointer, s *scanner) (err error) {
	text, cells := s.text, s.cells
	for i := range b.fields.strings {
		f := &b.fields.strings[i]
		if c := cells[f.column]; c.quoting != escaped {
			*(*string)(unsafe.Add(record, f.offset)) = text[c.start:c.end]
		} else {
			*(*string)(unsafe.Add(record, f.offset)) = s.value(c)
		}
	}
	for i := range b.fields.ints {
		f := &b.fields.ints[i]
		c := cells[f.column]
		if n, ok := cell.PlainInt(text, int(c.start), int(c.end)); ok && f.typ.Holds(n) {
			cell.StoreInteger(unsafe.Add(record, f.offset), f.typ.Size, uint64(n))
		} else if err = b.fillField(record, f, s); err != nil {
			return err
		}
	}
	for i := range b.fields.floats {
		f := &b.fields.floats[i]
		c := cells[f.column]
		if x, ok := cell.PlainFloat(text, int(c.start), int(c.end), f.mark); ok {
			*(*float64)(unsafe.Add(record, f.offset)) = x
		} else if err = b.fillField(record, f, s); err != nil {
			return err
		}
	}
	for i := range b.fields.bools {
		f := &b.fields.bools[i]
		if c := cells[f.column]; text[c.start:c.end] == "true" || text[c.start:c.end] == "false" {
			*(*bool)(unsafe.Add(record, f.offset)) = text[c.start] == 't'
		} else if err = b.fillField(record, f, s); err != nil {
			return err
		}
	}
	for i := range b.fields.times {
		f := &b.fields.times[i]
		c := cells[f.column]
		if t, ok := cell.PlainTime(text[c.start:c.end]); ok {
			*(*time.Time)(unsafe.Add(record, f.offset)) = t
		} else if err = b.fillField(record, f, s); err != nil {
			return err
		}
	}
	for i := 0; i < len(b.fields.others) && err == nil; i++ {
		err = b.fillField(record, &b.fields.others[i], s)
	}
	// These are parsed each time, so that records share no pointers.
	for i := 0; i < len(b.fields.fromPath) && err == nil; i++ {
		f := &b.fields.fromPath[i]
		err = f.parse(record, f.dir.Value, f.dir.Null, cell.Plain)
	}
	return err
}

func (b *binder) fillField(record unsafe.Pointer, f *binding, s *scanner) error {
	c := s.cells[f.column]
	text := unguard(s.value(c), b.safe)
	if err := f.parse(record, text, text == "" && c.quoting == bare, f.style); err != nil {
		return fmt.Errorf("%s has %.100q: %w", b.describe(f.column), text, err)
	}
	return nil
}

func (f *binding) parse(record unsafe.Pointer, text string, null bool, style cell.Style) error {
	p := unsafe.Add(record, f.offset)
	err := f.typ.Parse(p, text, null, style)
	if err != nil && f.optional && errors.Is(err, cell.ErrNull) {
		f.typ.Clear(p)
		return nil
	}
	return err
}

// used is how many of the row's cells count: those without names only up to the last that has a value.
func (b *binder) used(s *scanner) int {
	n := b.width
	for n > b.named && strings.TrimSpace(s.value(s.cells[n-1])) == "" {
		n--
	}
	return n
}

func (b *binder) makeMap(s *scanner) map[string]string {
	m := make(map[string]string, b.named+len(b.dirs))
	for i, c := range s.cells[:b.used(s)] {
		m[b.keys[i]] = unguard(s.value(c), b.safe)
	}
	for _, dir := range b.dirs {
		m[dir.Name] = dir.Value
	}
	return m
}

// sliceBatch is how many strings are allocated at a time for rows that are slices.
const sliceBatch = 256

func (b *binder) makeSlice(s *scanner) []string {
	used := b.used(s)
	n := used + len(b.dirs)
	if len(b.spare) < n {
		b.spare = make([]string, max(n, sliceBatch))
	}
	values := b.spare[:n:n]
	b.spare = b.spare[n:]
	for i, c := range s.cells[:used] {
		values[i] = unguard(s.value(c), b.safe)
	}
	for i, dir := range b.dirs {
		values[used+i] = dir.Value
	}
	return values
}
