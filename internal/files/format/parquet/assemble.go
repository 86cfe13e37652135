package parquet

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/iskra-go/iskra/internal/files/format"
)

// decoder consumes one value of a node from its cursors, and stores it in dst, which is zero.
type decoder func(dst reflect.Value)

// assembler builds one file's records from the columns that their type names.
type assembler struct {
	cursors []*cursor
	// fromPath are the columns of the file's directories.
	fromPath []format.Column

	// bad is the first thing wrong with the current row, and badText the value at fault.
	bad     error
	badText string

	strings strings.Builder
	copied  int // bytes, since the batch began
}

func (a *assembler) reject(n *node, text string, err error) {
	if a.bad == nil {
		a.bad = fmt.Errorf("column %q: %w", n.path, err)
		a.badText = text
	}
}

// compile makes the decoder of n, null or not, into t.
func (a *assembler) compile(n *node, t reflect.Type, tag tag) (decoder, error) {
	first := len(a.cursors)
	present, err := a.present(n, t, tag)
	if err != nil || !n.Nullable {
		return present, err
	}
	cursors := a.cursors[first:]
	if len(cursors) == 0 { // an empty group
		return present, nil
	}
	var refusal error
	if !holdsNull(t) && !tag.optional {
		refusal = fmt.Errorf("a null does not fit %v; use *%[1]v, or the tag option \"optional\" to read it as zero", t)
	}
	return func(dst reflect.Value) {
		if cursors[0].peek().DefinitionLevel() >= n.def {
			present(dst)
			return
		}
		skip(cursors)
		if refusal != nil {
			a.reject(n, "null", refusal)
		}
	}, nil
}

// holdsNull is false of the types whose zero value would pass for data in a sum or a comparison.
func holdsNull(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map, reflect.String:
		return true
	}
	return isNullWrapper(t)
}

// skip passes a null or an empty collection, which is one value in each column below it.
func skip(cursors []*cursor) {
	for _, c := range cursors {
		c.take()
	}
}

// present makes the decoder of a value of n that is not null.
func (a *assembler) present(n *node, t reflect.Type, tag tag) (decoder, error) {
	switch {
	case t.Kind() == reflect.Pointer && t.Elem() != t:
		inner, err := a.present(n, t.Elem(), tag)
		return func(dst reflect.Value) {
			dst.Set(reflect.New(t.Elem()))
			inner(dst.Elem())
		}, err
	case isNullWrapper(t):
		inner, err := a.present(n, t.Field(0).Type, tag)
		return func(dst reflect.Value) {
			inner(dst.Field(0))
			dst.Field(1).SetBool(true)
		}, err
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		value := reflect.New(naturalType(n)).Elem()
		inner, err := a.present(n, value.Type(), tag)
		return func(dst reflect.Value) {
			value.SetZero()
			inner(value)
			dst.Set(value)
		}, err
	case n.isLeaf():
		return a.leaf(n, t, tag)
	case n.Kind == structKind && t.Kind() == reflect.Struct && !isScalar(t):
		return a.intoStruct(n, t)
	case n.Kind == structKind && t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		return a.intoRecordMap(n, t, tag)
	case n.leaves == 0:
	case n.Kind == listKind && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array):
		return a.list(n, t, tag)
	case n.Kind == mapKind && t.Kind() == reflect.Map:
		return a.entries(n, t, tag)
	}
	return nil, misfit(n, t)
}

func misfit(n *node, t reflect.Type) error {
	advice := naturalType(n).String()
	switch n.Kind {
	case structKind:
		advice = "a struct"
	case listKind:
		advice = "a slice"
	case mapKind:
		advice = "a map"
	case decimalKind:
		advice = fmt.Sprintf("string, float64, big.Rat, or an integer with the tag option decimal(%d:%d)", n.Scale, n.Precision)
	}
	return fmt.Errorf("column %q is %v, which does not fit %v; use %s", n.path, n, t, advice)
}

func (a *assembler) leaf(n *node, t reflect.Type, tag tag) (decoder, error) {
	set := a.setterFor(&n.scalar, t, tag)
	if set == nil {
		return nil, misfit(n, t)
	}
	c := &cursor{leaf: n}
	a.cursors = append(a.cursors, c)
	return func(dst reflect.Value) {
		v := c.take()
		if v.DefinitionLevel() != n.def {
			c.fail(errors.New("its nulls disagree with those of its neighbours"))
		}
		if err := set(dst, v); err != nil {
			a.reject(n, n.text(v), err)
		}
	}, nil
}

func (a *assembler) intoStruct(n *node, t reflect.Type) (decoder, error) {
	fields, err := fieldsOf(t)
	if err != nil {
		return nil, err
	}
	first := len(a.cursors)
	decoders := make([]decoder, len(fields))
	for i, f := range fields {
		if decoders[i], err = a.field(n, f); err != nil {
			return nil, err
		}
	}
	if len(a.cursors) == first && n.path != "" && n.leaves > 0 {
		// Some column must tell where the group is null or repeats.
		unused := reflect.New(reflect.TypeFor[any]()).Elem()
		discard, err := a.compile(n.Children[slices.IndexFunc(n.Children, func(c *node) bool { return c.leaves > 0 })], unused.Type(), tag{})
		return func(reflect.Value) { discard(unused) }, err
	}
	return func(dst reflect.Value) {
		for i, decode := range decoders {
			decode(fields[i].of(dst))
		}
	}, nil
}

func (a *assembler) field(parent *node, f field) (decoder, error) {
	i, err := findName(f.name, parent.Children, nodeName)
	if err != nil {
		return nil, fmt.Errorf("field %s: %w", f.goName, err)
	}
	if parent.path == "" {
		j, _ := findName(f.name, a.fromPath, func(c format.Column) string { return c.Name })
		if j >= 0 && (i < 0 || a.fromPath[j].Name == f.name && parent.Children[i].Name != f.name) {
			return a.directory(a.fromPath[j], f.typ, f.tag)
		}
	}
	switch {
	case i >= 0:
		decode, err := a.compile(parent.Children[i], f.typ, f.tag)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.goName, err)
		}
		return decode, nil
	case f.tag.allowMissing:
		return func(reflect.Value) {}, nil
	}
	return nil, fmt.Errorf(`field %s: there is no column %q among %s; correct the name, tag the field "-", or add the tag option "allowmissing"`,
		f.goName, strings.TrimPrefix(parent.path+"."+f.name, "."), parent.childNames())
}

// directory decodes a column=value directory as a column of the field's own type, which always has that value.
func (a *assembler) directory(c format.Column, t reflect.Type, tag tag) (decoder, error) {
	n, err := describe(t, tag, reflect.Value{})
	if err != nil || !n.isLeaf() {
		return nil, fmt.Errorf("column %q comes from a directory's name, which does not fit %v; use a string, a number or a time.Time", c.Name, t)
	}
	if n.Kind == unknownKind {
		n.scalar = stringScalar
	}
	n.Name = c.Name
	n.Nullable = true
	n.number(c.Name, 0, 0, 0)
	var value parquet.Value
	if !c.Null && (c.Value != "" || n.Kind == stringKind) {
		if value, err = n.parse(c.Value); err != nil {
			err = fmt.Errorf("the directory's value does not fit %v: %w", t, err)
			return func(reflect.Value) { a.reject(n, c.Value, err) }, nil
		}
		value = value.Level(0, n.def, 0)
	}
	decode, err := a.compile(n, t, tag)
	if err != nil {
		return nil, err
	}
	cursor := a.cursors[len(a.cursors)-1]
	cursor.constant = true
	cursor.values = []parquet.Value{value}
	return decode, nil
}

func (a *assembler) intoRecordMap(n *node, t reflect.Type, tag tag) (decoder, error) {
	var keys []reflect.Value
	var decoders []decoder
	add := func(name string, decode decoder, err error) error {
		keys = append(keys, reflect.ValueOf(name).Convert(t.Key()))
		decoders = append(decoders, decode)
		return err
	}
	for _, c := range n.Children {
		decode, err := a.compile(c, t.Elem(), tag.forElements())
		if add(c.Name, decode, err) != nil {
			return nil, err
		}
	}
	for _, c := range a.fromPath {
		if n.path == "" && !c.Outer && !slices.ContainsFunc(n.Children, func(o *node) bool { return o.Name == c.Name }) {
			decode, err := a.directory(c, t.Elem(), tag)
			if add(c.Name, decode, err) != nil {
				return nil, err
			}
		}
	}
	value := reflect.New(t.Elem()).Elem()
	return func(dst reflect.Value) {
		dst.Set(reflect.MakeMapWithSize(t, len(keys)))
		for i, decode := range decoders {
			value.SetZero()
			decode(value)
			dst.SetMapIndex(keys[i], value)
		}
	}, nil
}

// repeat calls entry for each entry of the list or map n.
func repeat(n *node, cursors []*cursor, entry func()) {
	if cursors[0].peek().DefinitionLevel() <= n.def {
		skip(cursors)
		return
	}
	for more := true; more; more = cursors[0].continues(n.rep) {
		entry()
	}
}

func (a *assembler) list(n *node, t reflect.Type, tag tag) (decoder, error) {
	first := len(a.cursors)
	item, err := a.compile(n.Children[0], t.Elem(), tag.forElements())
	cursors := a.cursors[first:]
	// Items gather here, so that each list is allocated once, at its size.
	items := reflect.New(reflect.SliceOf(t.Elem())).Elem()
	return func(dst reflect.Value) {
		items.SetLen(0)
		repeat(n, cursors, func() {
			i := items.Len()
			items.Grow(1)
			items.SetLen(i + 1)
			item(items.Index(i))
		})
		if t.Kind() == reflect.Slice {
			dst.Set(reflect.MakeSlice(t, items.Len(), items.Len()))
		} else if items.Len() != t.Len() {
			a.reject(n, fmt.Sprint(items), fmt.Errorf("%d items do not fit %v; use a slice", items.Len(), t))
		}
		a.copied += items.Len() * int(t.Elem().Size())
		reflect.Copy(dst, items)
		items.Clear()
	}, err
}

func (a *assembler) entries(n *node, t reflect.Type, valueTag tag) (decoder, error) {
	if !n.Children[0].isLeaf() && t.Key().Kind() == reflect.Interface {
		return nil, fmt.Errorf("column %q has keys of type %v, which do not fit %v; use a map with struct or array keys", n.path, n.Children[0], t)
	}
	first := len(a.cursors)
	keyType := t.Key()
	if keyType.Kind() == reflect.Interface && n.Children[0].Kind == binaryKind {
		keyType = reflect.TypeFor[string]() // a []byte cannot be a key
	}
	decodeKey, err := a.compile(n.Children[0], keyType, tag{})
	if err != nil {
		return nil, err
	}
	decodeValue, err := a.compile(n.Children[1], t.Elem(), valueTag.forElements())
	cursors := a.cursors[first:]
	key, value := reflect.New(keyType).Elem(), reflect.New(t.Elem()).Elem()
	return func(dst reflect.Value) {
		dst.Set(reflect.MakeMap(t))
		repeat(n, cursors, func() {
			key.SetZero()
			value.SetZero()
			decodeKey(key)
			decodeValue(value)
			dst.SetMapIndex(key, value)
		})
	}, err
}
