package json

import (
	"reflect"
	"slices"

	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/format/cell"
	"github.com/iskra-go/iskra/internal/files/read/where"
)

// A condition is one of fileio.Where, fitted to the record's type.
type condition struct {
	where.Condition
	key string       // the field's name in JSON, or the map's key
	typ reflect.Type // of the field, or of the map's elements
	// untyped says that the member is an any, or a map's string, and is parsed as the condition's value.
	untyped bool
}

func bind(record reflect.Type, given []where.Condition) (conditions []condition, err error) {
	for _, c := range given {
		bound, err := bindOne(record, c)
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, bound)
	}
	return conditions, nil
}

func bindOne(record reflect.Type, c where.Condition) (bound condition, err error) {
	t := objectType(record)
	switch {
	case t == nil:
		return bound, c.Errorf("a %v has no columns; read a struct or a map, or use Filter", record)
	case unmarshals(t):
		return bound, c.Errorf("%v decodes itself, so its columns are not known; use Filter", t)
	case t.Kind() == reflect.Map:
		bound = condition{c, c.Column, t.Elem(), t.Elem() == reflect.TypeFor[string]()}
	default:
		fields, _ := cell.Fields(t, "json")
		i, err := cell.FindTested(&c, t, fields)
		if err != nil {
			return bound, err
		}
		if fields[i].Indirect {
			return bound, c.Errorf("the field is behind an embedded pointer of %v; embed the struct itself", t)
		}
		bound = condition{c, fields[i].Name, fields[i].Type, false}
	}
	if _, kind := where.LoaderOf(bound.typ); kind == where.AnyKind {
		bound.untyped = true
	}
	if !bound.untyped {
		bound.Condition, err = c.Bind(bound.typ)
	}
	return bound, err
}

// matchDir tests the value that a directory gives the condition's member.
func (c *condition) matchDir(d dir) (bool, error) {
	switch {
	case d.Null:
		return false, nil
	case c.untyped:
		return cell.MatchText(&c.Condition, d.Value, cell.Plain)
	}
	return d.typ.Match(&c.Condition, d.Value, false, cell.Plain)
}

// TestsColumn implements [format.Selector].
func (r reader) TestsColumn(name string) bool {
	member, found, _ := columnOf(r.kind.Reflect(), name) // reading a file reports the error
	return found && slices.ContainsFunc(r.conditions, func(c condition) bool { return c.key == member.key })
}

// SkipsDirectory implements [format.Selector].
func (r reader) SkipsDirectory(column format.Column) bool {
	member, found, _ := columnOf(r.kind.Reflect(), column.Name)
	return found && slices.ContainsFunc(r.conditions, func(c condition) bool {
		if c.key != member.key {
			return false
		}
		matches, err := c.matchDir(dir{member, column})
		return !matches && err == nil
	})
}
