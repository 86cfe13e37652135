package parquet

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// encoder appends v to the columns below a node. Its first value in each has the repetition level rep.
type encoder func(v reflect.Value, rep int) error

// shredder takes records apart into columns.
type shredder struct {
	columns [][]parquet.Value
	// bytes holds the strings of the values in columns.
	bytes []byte
	// elsewhere are the records' columns that the schema leaves out.
	elsewhere []string
}

func newShredder(root *node, elsewhere []string) *shredder {
	return &shredder{columns: make([][]parquet.Value, root.leaves), elsewhere: elsewhere}
}

func (s *shredder) reset() {
	for i := range s.columns {
		s.columns[i] = s.columns[i][:0]
	}
	s.bytes = s.bytes[:0]
}

// absent appends a null or an empty collection, which is one value in each column below n.
func (s *shredder) absent(n *node, rep, def int) {
	for i := n.column; i < n.column+n.leaves; i++ {
		s.columns[i] = append(s.columns[i], parquet.Value{}.Level(rep, def, i))
	}
}

func (s *shredder) null(n *node, rep int) error {
	if !n.Nullable {
		if n.path == "" {
			return errors.New("a record is nil; filter such records out")
		}
		return fmt.Errorf("column %q cannot be null", n.path)
	}
	s.absent(n, rep, n.def-1)
	return nil
}

// compile makes the encoder of a t, which may be null, into n. Since n was described from the
// records, a type that does not fit it means that they differed when they were computed again.
func (s *shredder) compile(n *node, t reflect.Type, tag tag) encoder {
	var isNull func(reflect.Value) bool
	switch k := t.Kind(); {
	case k == reflect.Pointer || k == reflect.Interface || k == reflect.Slice || k == reflect.Map:
		isNull = reflect.Value.IsNil
	case isNullWrapper(t):
		isNull = func(v reflect.Value) bool { return !v.Field(1).Bool() }
	case tag.optional:
		isNull = reflect.Value.IsZero
	}
	present := s.present(n, t, tag.forElements())
	if isNull == nil {
		return present
	}
	return func(v reflect.Value, rep int) error {
		if isNull(v) {
			return s.null(n, rep)
		}
		return present(v, rep)
	}
}

func (s *shredder) present(n *node, t reflect.Type, tag tag) encoder {
	switch {
	case t.Kind() == reflect.Interface:
		byType := map[reflect.Type]encoder{}
		return func(v reflect.Value, rep int) error {
			v = v.Elem()
			if byType[v.Type()] == nil {
				byType[v.Type()] = s.compile(n, v.Type(), tag)
			}
			return byType[v.Type()](v, rep)
		}
	case t.Kind() == reflect.Pointer:
		inner := s.compile(n, t.Elem(), tag)
		return func(v reflect.Value, rep int) error { return inner(v.Elem(), rep) }
	case isNullWrapper(t):
		inner := s.compile(n, t.Field(0).Type, tag)
		return func(v reflect.Value, rep int) error { return inner(v.Field(0), rep) }
	case n.Kind == structKind && t.Kind() == reflect.Struct:
		return s.fromStruct(n, t)
	case n.Kind == structKind && t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		return s.fromRecordMap(n, t, tag)
	case n.Kind == listKind && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array):
		return s.list(n, t, tag)
	case n.Kind == mapKind && t.Kind() == reflect.Map:
		return s.entries(n, t, tag)
	case n.isLeaf():
		if convert := s.converter(&n.scalar, t); convert != nil {
			return s.leaf(n, convert)
		}
	}
	return func(v reflect.Value, rep int) error {
		if isRecordMap(t) && v.Len() == 0 { // it showed no columns, and Parquet has no empty group
			return s.null(n, rep)
		}
		return unforeseen(n.path, t)
	}
}

func unforeseen(column string, t reflect.Type) error {
	return fmt.Errorf("column %q holds a %v that it did not when the schema was inferred; cache the RDD, or write structs", column, t)
}

func (s *shredder) leaf(n *node, convert converter) encoder {
	return func(v reflect.Value, rep int) error {
		value, err := convert(v)
		if err != nil {
			return fmt.Errorf("column %q: %w", n.path, err)
		}
		s.columns[n.column] = append(s.columns[n.column], value.Level(rep, n.def, n.column))
		return nil
	}
}

// fromStruct passes over the fields that n lacks, which are those of directories.
func (s *shredder) fromStruct(n *node, t reflect.Type) encoder {
	all, err := fieldsOf(t)
	if err != nil {
		return func(reflect.Value, int) error { return err }
	}
	fields, encoders := make([]field, len(n.Children)), make([]encoder, len(n.Children))
	for i, c := range n.Children {
		if j := slices.IndexFunc(all, func(f field) bool { return f.name == c.Name }); j >= 0 {
			fields[i] = all[j]
			encoders[i] = s.compile(c, all[j].typ, all[j].tag)
		} else {
			encoders[i] = func(_ reflect.Value, rep int) error { return s.null(c, rep) }
		}
	}
	return func(v reflect.Value, rep int) error {
		for i, encode := range encoders {
			if err := encode(fields[i].of(v), rep); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s *shredder) fromRecordMap(n *node, t reflect.Type, tag tag) encoder {
	keys, encoders := make([]reflect.Value, len(n.Children)), make([]encoder, len(n.Children))
	known := map[string]bool{}
	for i, c := range n.Children {
		keys[i] = reflect.ValueOf(c.Name).Convert(t.Key())
		encoders[i] = s.compile(c, t.Elem(), tag)
		known[c.Name] = true
	}
	if n.path == "" {
		for _, name := range s.elsewhere {
			known[name] = true
		}
	}
	return func(v reflect.Value, rep int) (err error) {
		used := 0
		for i, encode := range encoders {
			if value := v.MapIndex(keys[i]); value.IsValid() {
				err = encode(value, rep)
				used++
			} else {
				err = s.null(n.Children[i], rep)
			}
			if err != nil {
				return err
			}
		}
		if used < v.Len() {
			for key, value := range v.Seq2() {
				if !known[key.String()] {
					return unforeseen(key.String(), value.Type())
				}
			}
		}
		return nil
	}
}

func (s *shredder) list(n *node, t reflect.Type, tag tag) encoder {
	item := s.compile(n.Children[0], t.Elem(), tag)
	return func(v reflect.Value, rep int) error {
		if v.Len() == 0 {
			s.absent(n, rep, n.def)
		}
		for i := range v.Len() {
			if err := item(v.Index(i), rep); err != nil {
				return err
			}
			rep = n.rep
		}
		return nil
	}
}

func (s *shredder) entries(n *node, t reflect.Type, valueTag tag) encoder {
	encodeKey, encodeValue := s.compile(n.Children[0], t.Key(), tag{}), s.compile(n.Children[1], t.Elem(), valueTag)
	return func(v reflect.Value, rep int) error {
		if v.Len() == 0 {
			s.absent(n, rep, n.def)
		}
		for entry := v.MapRange(); entry.Next(); rep = n.rep {
			if err := errors.Join(encodeKey(entry.Key(), rep), encodeValue(entry.Value(), rep)); err != nil {
				return err
			}
		}
		return nil
	}
}
