package json

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"
	"unsafe"

	"github.com/iskra-go/iskra/internal/files/format/cell"
	"github.com/iskra-go/iskra/internal/files/read/where"
)

// A sieve tests the lines of one file before they are decoded. It reads only the tested members,
// so it can tell a null from a zero, and the other members of a rejected line need not fit their fields.
type sieve struct {
	decoder
	tests []test
	// fields says which of a struct's fields a key means. It is nil for a map.
	fields *node
}

// A test applies one condition.
type test struct {
	*condition
	field  int    // among the sieve's fields
	member string // the text of the tested value in the latest line, or "" if it has none

	dir        *dir // that gives the column, if any
	dirMatches bool
	dirErr     error

	// A member with a type of its own is decoded into value, which is addressable.
	value reflect.Value
	node  *node
	load  where.Loader
	// owner points to the struct of which value is a field, if the field has the option "string".
	owner any
}

func newSieve(record reflect.Type, conditions []condition, dirs []dir) *sieve {
	if len(conditions) == 0 {
		return nil
	}
	s := &sieve{tests: make([]test, len(conditions))}
	object := objectType(record)
	var fields []cell.Field
	if object.Kind() == reflect.Struct {
		fields, _ = cell.Fields(object, "json")
		s.fields = namesOf(fields)
	}
	for i := range conditions {
		c := &conditions[i]
		t := test{condition: c, field: cell.Find(fields, c.key), value: reflect.New(c.typ).Elem(), node: nodeOf(c.typ)}
		t.load, _ = where.LoaderOf(c.typ)
		if t.field >= 0 && fields[t.field].Has("string") {
			owner := reflect.New(object)
			t.owner = owner.Interface()
			t.value = reflect.NewAt(c.typ, unsafe.Add(owner.UnsafePointer(), fields[t.field].Offset)).Elem()
		}
		for j, d := range dirs {
			if d.key == c.key {
				t.dir = &dirs[j]
				t.dirMatches, t.dirErr = c.matchDir(d)
			}
		}
		s.tests[i] = t
	}
	return s
}

// namesOf makes a node that can only find keys. The struct's own has no fields if encoding/json decodes it.
func namesOf(fields []cell.Field) *node {
	n := new(node)
	for _, f := range fields {
		n.fields = append(n.fields, field{name: f.Name, key: `"` + f.Name + `":`})
	}
	return n
}

// errNoObject is the result for a line that is either no JSON, and so bad, or a value without columns.
var errNoObject = errors.New("the line is not an object")

// rejects reports whether some condition rules out the line. If none does but one cannot tell, the error says why.
func (s *sieve) rejects(line string) (rejected bool, doubt error) {
	if !s.findMembers(line) {
		return false, errNoObject
	}
	for i := range s.tests {
		matches, err := s.try(&s.tests[i])
		if !matches && err == nil {
			return true, nil
		}
		doubt = cmp.Or(doubt, err)
	}
	return false, doubt
}

// findMembers sets each test's member, and reports whether the line is a well-formed object.
func (s *sieve) findMembers(line string) bool {
	// Nothing here leaves a deep value to encoding/json, so it goes as deep as that would.
	const depth = maxDepth - 10_000

	for i := range s.tests {
		s.tests[i].member = ""
	}
	field := -1
	i, more := enter(line, skipSpace(line, 0), '{')
	for ; more; i, more = advance(line, i, '{') {
		var key string
		var start int
		key, field, start = s.readKey(line, i, field+1)
		i = skipValue(line, start, depth)
		if i == giveUp {
			return false
		}
		for j := range s.tests {
			if t := &s.tests[j]; t.field == field && (s.fields != nil || t.key == key) {
				t.member = line[start:i]
			}
		}
	}
	return skipSpace(line, i) == len(line)
}

// readKey reads a key and its colon. It gives a map's key, or the field of a struct, which is likely the expected one.
func (s *sieve) readKey(line string, i, expected int) (key string, field, next int) {
	if s.fields != nil && expected < len(s.fields.fields) && hasKey(line[i:], s.fields.fields[expected].key) {
		return "", expected, skipSpace(line, i+len(s.fields.fields[expected].key))
	}
	key, i = readString(line, i)
	field = -1
	if s.fields != nil {
		field = s.fields.find(key)
	}
	return key, field, skipColon(line, i)
}

func (s *sieve) try(t *test) (matches bool, err error) {
	switch {
	case t.dir != nil && (!t.dir.Outer || t.member == ""):
		if t.dirErr != nil && !t.untyped {
			return true, nil // for dir.set to fail the job, as it does without a condition
		} else if t.dirErr != nil {
			return false, t.Errorf("directory %s=%s: %w", t.dir.Name, t.dir.Value, t.dirErr)
		}
		return t.dirMatches, nil
	case t.member == "", t.member == "null":
		return false, nil
	case !utf8.ValidString(t.member):
		err = errors.New("it is not valid UTF-8")
	case t.untyped:
		matches, err = t.matchUntyped()
	default:
		matches, err = s.matchTyped(t)
	}
	if err != nil {
		return false, t.Errorf("%s has %.100s: %w", t.key, t.member, err)
	}
	return matches, nil
}

func (s *sieve) matchTyped(t *test) (matches bool, err error) {
	p := t.value.Addr().UnsafePointer()
	t.value.SetZero()
	if t.owner != nil {
		err = json.Unmarshal([]byte(`{"`+t.key+`":`+t.member+`}`), t.owner)
	} else if !s.decode(t.node, p, t.member) {
		t.value.SetZero()
		err = json.Unmarshal([]byte(t.member), t.value.Addr().Interface())
	}
	return t.Matches(t.load(p)), err
}

// matchUntyped reads a number from its text, since the float64 in an any may have lost the digits that are asked for.
func (t *test) matchUntyped() (matches bool, err error) {
	var v where.Value
	switch first := t.member[0]; {
	case first == '"':
		text, _ := readString(t.member, 0)
		return cell.MatchText(&t.Condition, text, cell.Plain)
	case t.typ.Kind() == reflect.String:
		return false, errors.New("it is not a string")
	case first == '{', first == '[':
		return false, fmt.Errorf("it is not %s", t.Kind().Noun())
	case first == 't', first == 'f':
		v = where.Bool(first == 't')
	case t.Kind().IsNumber() && t.Kind() != where.DurationKind:
		v, err = cell.ValueAs(t.Kind(), t.member, cell.Plain)
	default:
		v, err = cell.ValueAs(where.IntKind, t.member, cell.Plain)
	}
	if err == nil && !t.Accepts(v) {
		err = fmt.Errorf("it is not %s", t.Kind().Noun())
	}
	return t.Matches(v), err
}
