package json

import (
	"encoding/json"
	"reflect"
	"strconv"
	"time"
	"unsafe"

	"github.com/iskra-go/iskra/internal/files/format/cell"
)

// A decoder reads one line at a time.
type decoder struct {
	depth int
	// path lists, innermost first, the fields that it was in when it gave up.
	path []string

	states []*state // by the id of their node
	anys   anyReader
}

// A state is what one decoder keeps for a node from line to line. The node itself is shared.
type state struct {
	leads leads // of a struct
	slab  slab  // of the scalars that a slice holds or a pointer points to
}

func (d *decoder) state(n *node) *state {
	if n.id >= len(d.states) || d.states[n.id] == nil {
		d.addState(n.id)
	}
	return d.states[n.id]
}

func (d *decoder) addState(id int) {
	d.states = append(d.states, make([]*state, max(0, id+1-len(d.states)))...)
	d.states[id] = &state{leads: leads{byText: map[string]*lead{}}}
}

// decode reads a whole line into the zero value at p. If it reports false, it may have set some of that.
func (d *decoder) decode(n *node, p unsafe.Pointer, line string) bool {
	d.depth = 0
	d.path = d.path[:0]
	return skipSpace(line, d.value(n, p, line, skipSpace(line, 0))) == len(line)
}

func (d *decoder) value(n *node, p unsafe.Pointer, s string, i int) int {
	first := at(s, i)
	if first == 'n' && n.kind != delegated {
		// A null leaves a plain value as it is, and sets any other to nil.
		if n.kind >= pointerKind && *(*unsafe.Pointer)(p) != nil {
			reflect.NewAt(n.typ, p).Elem().SetZero()
		}
		return skipWord(s, i, "null")
	}
	switch n.kind {
	case stringKind:
		*(*string)(p), i = readString(s, i)
		return i
	case boolKind:
		*(*bool)(p) = first == 't'
		switch first {
		case 't':
			return skipWord(s, i, "true")
		case 'f':
			return skipWord(s, i, "false")
		}
		return giveUp
	case intKind, uintKind:
		return n.integer(p, s, i)
	case floatKind:
		x, next := readFloat(s, i, n.size)
		if n.size == 4 {
			*(*float32)(p) = float32(x)
		} else {
			*(*float64)(p) = x
		}
		return next
	case timeKind:
		return readTime((*time.Time)(p), s, i)
	case pointerKind:
		if *(*unsafe.Pointer)(p) == nil {
			*(*unsafe.Pointer)(p) = d.allocate(n)
		}
		return d.value(n.elem, *(*unsafe.Pointer)(p), s, i)
	case anyKind:
		*(*any)(p), i = d.anys.read(s, i, d.depth)
		return i
	case delegated:
		end := skipValue(s, i, d.depth)
		if end == giveUp || json.Unmarshal([]byte(s[i:end]), reflect.NewAt(n.typ, p).Interface()) != nil {
			return giveUp
		}
		return end
	}
	d.depth++
	if d.depth > maxDepth {
		return giveUp
	}
	switch n.kind {
	case structKind:
		i = d.object(n, p, s, i)
	case sliceKind:
		i = d.slice(n, p, s, i)
	default:
		i = d.entries(n, p, s, i)
	}
	d.depth--
	return i
}

// allocate returns a zero value for a pointer to point to.
func (d *decoder) allocate(pointer *node) unsafe.Pointer {
	if pointer.elem.slabType == nil {
		return reflect.New(pointer.elem.typ).UnsafePointer()
	}
	slab := &d.state(pointer).slab
	p := slab.next(pointer.elem)
	slab.used++
	return p
}

// isPlainNumber reports whether s[i:end], which package cell has read, is a whole JSON number.
func isPlainNumber(s string, i, end int) bool {
	if at(s, i) == '-' {
		i++
	}
	c := at(s, end)
	return end != cell.NotPlain && c != '.' && c|0x20 != 'e' && (s[i] != '0' || at(s, i+1)-'0' > 9)
}

func (n *node) integer(p unsafe.Pointer, s string, i int) int {
	x, end := cell.ScanInt(s, i)
	if isPlainNumber(s, i, end) && n.scalar.Holds(x) && (n.kind == intKind || s[i] != '-') {
		cell.StoreInteger(p, n.size, uint64(x))
		return end
	}
	if end = skipNumber(s, i); end == giveUp {
		return giveUp
	}
	bits, err := strconv.ParseUint(s[i:end], 10, int(8*n.size))
	if n.kind == intKind {
		x, err = strconv.ParseInt(s[i:end], 10, int(8*n.size))
		bits = uint64(x)
	}
	if err != nil {
		return giveUp
	}
	cell.StoreInteger(p, n.size, bits)
	return end
}

func readFloat(s string, i int, size uintptr) (float64, int) {
	x, end := cell.ScanFloat(s, i, '.')
	if size == 8 && isPlainNumber(s, i, end) {
		return x, end
	}
	if end = skipNumber(s, i); end == giveUp {
		return 0, giveUp
	}
	x, err := strconv.ParseFloat(s[i:end], int(8*size))
	if err != nil {
		return 0, giveUp
	}
	return x, end
}

func readTime(t *time.Time, s string, i int) int {
	// The commonest length is tried first, which spares the search for the end.
	if end := i + len(`"2006-01-02T15:04:05Z"`); at(s, i) == '"' && at(s, end-1) == '"' {
		if plain, ok := cell.PlainTime(s[i+1 : end-1]); ok {
			*t = plain
			return end
		}
	}
	end := skipString(s, i)
	if end == giveUp {
		return giveUp
	}
	if plain, ok := cell.PlainTime(s[i+1 : end-1]); ok && s[end-2] == 'Z' {
		*t = plain
	} else if t.UnmarshalJSON([]byte(s[i:end])) != nil {
		return giveUp
	}
	return end
}

func (d *decoder) object(n *node, p unsafe.Pointer, s string, i int) int {
	leads := &d.state(n).leads
	for l := &leads.start; i != giveUp; {
		if next := l.next; next != nil && next.isAt(s, i) {
			l = next
			i = skipSpace(s, i+len(l.text))
		} else if l, i = leads.read(n, l, s, i); l == nil {
			break
		}
		if l.field < 0 {
			i = skipValue(s, i, d.depth)
			continue
		}
		f := &n.fields[l.field]
		if i = d.value(f.node, unsafe.Add(p, f.offset), s, i); i == giveUp {
			d.path = append(d.path, f.name)
		}
	}
	return i
}

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

func (d *decoder) slice(n *node, p unsafe.Pointer, s string, i int) int {
	header := (*sliceHeader)(p)
	if header.data != nil { // a repeated key: encoding/json has its own way with the old elements
		return giveUp
	}
	i, more := enter(s, i, '[')
	if !more {
		header.data = unsafe.Pointer(&noElements)
		return i
	}
	if n.elem.kind == stringKind { // whose first array need not be made by reflection
		*(*[]string)(p) = make([]string, 0, 4)
	}
	if n.elem.slabType == nil {
		return d.elements(n, header, s, i)
	}
	// It starts in the rest of the slab, and moves out if it outgrows that.
	slab := &d.state(n).slab
	start := slab.next(n.elem)
	*header = sliceHeader{data: start, cap: slab.room - slab.used}
	i = d.elements(n, header, s, i)
	slab.used = min(slab.used+header.len, slab.room)
	if header.data == start {
		header.cap = header.len
	}
	return i
}

// noElements is what empty slices point to.
var noElements [0]uint64

// elements appends those of an array, from its first on.
func (d *decoder) elements(n *node, header *sliceHeader, s string, i int) int {
	for more := true; more; i, more = advance(s, i, '[') {
		if header.len == header.cap {
			reflect.NewAt(n.typ, unsafe.Pointer(header)).Elem().Grow(max(header.len, int(64/max(n.elem.size, 16)), 1))
		}
		header.len++
		i = d.value(n.elem, unsafe.Add(header.data, uintptr(header.len-1)*n.elem.size), s, i)
	}
	return i
}

func (d *decoder) entries(n *node, p unsafe.Pointer, s string, i int) int {
	switch n.typ {
	case reflect.TypeFor[map[string]any]():
		m := (*map[string]any)(p)
		*m, i = d.anys.object(*m, s, i, d.depth)
		return i
	case reflect.TypeFor[map[string]string]():
		return readStringMap((*map[string]string)(p), s, i)
	}
	m := reflect.NewAt(n.typ, p).Elem()
	if m.IsNil() {
		m.Set(reflect.MakeMap(n.typ))
	}
	key, value := reflect.New(n.typ.Key()), reflect.New(n.elem.typ)
	var more bool
	for i, more = enter(s, i, '{'); more; i, more = advance(s, i, '{') {
		*(*string)(key.UnsafePointer()), i = readString(s, i)
		i = d.value(n.elem, value.UnsafePointer(), s, skipColon(s, i))
		m.SetMapIndex(key.Elem(), value.Elem())
		value.Elem().SetZero()
	}
	return i
}

func readStringMap(m *map[string]string, s string, i int) int {
	if *m == nil {
		*m = map[string]string{}
	}
	var more bool
	for i, more = enter(s, i, '{'); more; i, more = advance(s, i, '{') {
		var key string
		key, i = readString(s, i)
		if i = skipColon(s, i); at(s, i) == 'n' {
			(*m)[key], i = "", skipWord(s, i, "null")
		} else {
			(*m)[key], i = readString(s, i)
		}
	}
	return i
}
