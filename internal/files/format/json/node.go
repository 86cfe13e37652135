package json

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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
	fields []field   // of a struct

	id       int          // small, and unique in the process
	slabType reflect.Type // an array of slabLength of these, if they are scalars other than strings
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
	key    string // for a sieve: the name as it is usually written, with its quotes and colon
	offset uintptr
	node   *node
}

var (
	nodes  sync.Map // of reflect.Type to *node
	lastID atomic.Int64
)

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
	n := &node{typ: t, size: t.Size(), id: int(lastID.Add(1))}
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
	if boolKind <= n.kind && n.kind <= timeKind { // a string would hold on to its read buffer for as long as any neighbour was kept
		n.slabType = reflect.ArrayOf(slabLength, t)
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
	for _, f := range fields {
		n.fields = append(n.fields, field{name: f.Name, offset: f.Offset, node: compile(f.Type, seen)})
	}
}

// oddlyNamed reports whether a field is an unexported one that is embedded, or has a tag that encoding/json refuses.
func oddlyNamed(f cell.Field) bool {
	first, _ := utf8.DecodeRuneInString(f.GoName)
	return !unicode.IsUpper(first) || strings.ContainsFunc(f.Name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	})
}

// find returns the field with the key's name, or else the first that has it in another case, or -1.
func (n *node) find(key string) int {
	if i := slices.IndexFunc(n.fields, func(f field) bool { return f.name == key }); i >= 0 {
		return i
	}
	return slices.IndexFunc(n.fields, func(f field) bool { return strings.EqualFold(f.name, key) })
}

func hasKey(s, key string) bool { return len(s) > len(key) && s[:len(key)] == key }
