package json

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/iskra-go/iskra/internal/files/format/cell"
)

// A node decodes values of one type.
type node struct {
	kind   kind
	typ    reflect.Type
	size   uintptr
	elem   *node     // of a pointer, slice or map
	scalar cell.Type // of an integer

	fields   []field
	byLength [][]int // the fields whose names have each length; nil unless all names are ASCII
}

type kind uint8

const (
	delegated kind = iota // to encoding/json
	stringKind
	boolKind
	intKind
	uintKind
	floatKind
	timeKind
	structKind
	pointerKind
	sliceKind
	mapKind
	anyKind
)

type field struct {
	name   string
	key    string // the name as it is usually written, with its quotes and colon
	offset uintptr
	node   *node
}

var nodes sync.Map // of reflect.Type to *node

func nodeOf(t reflect.Type) *node {
	n, ok := nodes.Load(t)
	if !ok {
		n, _ = nodes.LoadOrStore(t, compile(t, map[reflect.Type]*node{}))
	}
	return n.(*node)
}

func compile(t reflect.Type, seen map[reflect.Type]*node) *node {
	if n := seen[t]; n != nil {
		return n
	}
	n := &node{typ: t, size: t.Size()}
	seen[t] = n
	switch k := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		n.kind = timeKind
	case unmarshals(t), t == reflect.TypeFor[json.Number]():
	case k == reflect.String:
		n.kind = stringKind
	case k == reflect.Bool:
		n.kind = boolKind
	case reflect.Int <= k && k <= reflect.Int64:
		n.kind, n.scalar = intKind, cell.Type{Kind: cell.Int, Size: n.size}
	case reflect.Uint <= k && k <= reflect.Uintptr:
		n.kind, n.scalar = uintKind, cell.Type{Kind: cell.Uint, Size: n.size}
	case k == reflect.Float32, k == reflect.Float64:
		n.kind = floatKind
	case k == reflect.Interface && t.NumMethod() == 0:
		n.kind = anyKind
	case k == reflect.Pointer && t.Name() == "":
		n.kind, n.elem = pointerKind, compile(t.Elem(), seen)
	case k == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		n.kind, n.elem = sliceKind, compile(t.Elem(), seen)
	case k == reflect.Map && t.Key().Kind() == reflect.String && !unmarshals(t.Key()):
		n.kind, n.elem = mapKind, compile(t.Elem(), seen)
	case k == reflect.Struct:
		n.compileStruct(seen)
	}
	return n
}

func unmarshals(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Unmarshaler]()) || p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// compileStruct leaves the struct to encoding/json if a field calls for one of its rarer rules.
func (n *node) compileStruct(seen map[reflect.Type]*node) {
	fields, clashes := cell.Fields(n.typ, "json")
	unusual := func(f cell.Field) bool { return f.Indirect || f.Has("string") || oddlyNamed(f) }
	if len(clashes) > 0 || slices.ContainsFunc(fields, unusual) {
		return
	}
	n.kind = structKind
	ascii := true
	for i, f := range fields {
		n.fields = append(n.fields, field{f.Name, `"` + f.Name + `":`, f.Offset, compile(f.Type, seen)})
		for len(n.byLength) <= len(f.Name) {
			n.byLength = append(n.byLength, nil)
		}
		n.byLength[len(f.Name)] = append(n.byLength[len(f.Name)], i)
		ascii = ascii && isASCII(f.Name)
	}
	if !ascii {
		n.byLength = nil
	}
}

// oddlyNamed reports whether a field is an unexported one that is embedded, or has a tag that encoding/json refuses.
func oddlyNamed(f cell.Field) bool {
	first, _ := utf8.DecodeRuneInString(f.GoName)
	return !unicode.IsUpper(first) || strings.ContainsFunc(f.Name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	})
}

func isASCII(s string) bool {
	var all byte
	for i := range len(s) {
		all |= s[i]
	}
	return all < utf8.RuneSelf
}

// find returns the field with the key's name, or else the first that has it in another case, or -1.
func (n *node) find(key string) int {
	if n.byLength == nil || !isASCII(key) { // then names of different lengths may be equal but for case
		if i := slices.IndexFunc(n.fields, func(f field) bool { return f.name == key }); i >= 0 {
			return i
		}
		return slices.IndexFunc(n.fields, func(f field) bool { return strings.EqualFold(f.name, key) })
	}
	if len(key) >= len(n.byLength) {
		return -1
	}
	for _, i := range n.byLength[len(key)] {
		if n.fields[i].name == key {
			return i
		}
	}
	for _, i := range n.byLength[len(key)] {
		if strings.EqualFold(n.fields[i].name, key) {
			return i
		}
	}
	return -1
}
