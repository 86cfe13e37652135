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
			*(*unsafe.Pointer)(p) = reflect.New(n.elem.typ).UnsafePointer()
		}
		return d.value(n.elem, *(*unsafe.Pointer)(p), s, i)
	case anyKind:
		*(*any)(p), i = readAny(s, i, d.depth)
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
	var expected int
	var more bool
	for i, more = enter(s, i, '{'); more; i, more = advance(s, i, '{') {
		// Keys nearly always come in the order of the fields.
		found := expected
		if found < len(n.fields) && hasKey(s[i:], n.fields[found].key) {
			i = skipSpace(s, i+len(n.fields[found].key))
		} else {
			var key string
			key, i = readString(s, i)
			i = skipColon(s, i)
			found = n.find(key)
			if found < 0 {
				i = skipValue(s, i, d.depth)
				continue
			}
		}
		f := &n.fields[found]
		if i = d.value(f.node, unsafe.Add(p, f.offset), s, i); i == giveUp {
			d.path = append(d.path, f.name)
		}
		expected = found + 1
	}
	return i
}

func hasKey(s, key string) bool { return len(s) > len(key) && s[:len(key)] == key }

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

func (d *decoder) slice(n *node, p unsafe.Pointer, s string, i int) int {
	header := (*sliceHeader)(p)
	if header.data != nil { // a repeated key: encoding/json has its own way with the old elements
		return giveUp
	}
	v := reflect.NewAt(n.typ, p).Elem()
	i, more := enter(s, i, '[')
	if !more {
		v.Set(reflect.MakeSlice(n.typ, 0, 0))
	}
	for ; more; i, more = advance(s, i, '[') {
		if header.len == header.cap {
			v.Grow(max(header.len, int(64/max(n.elem.size, 16)), 1))
		}
		header.len++
		i = d.value(n.elem, unsafe.Add(header.data, uintptr(header.len-1)*n.elem.size), s, i)
	}
	return i
}

func (d *decoder) entries(n *node, p unsafe.Pointer, s string, i int) int {
	switch n.typ {
	case reflect.TypeFor[map[string]any]():
		return readEntries((*map[string]any)(p), s, i, func(i int) (any, int) { return readAny(s, i, d.depth) })
	case reflect.TypeFor[map[string]string]():
		return readEntries((*map[string]string)(p), s, i, func(i int) (string, int) {
			if at(s, i) == 'n' {
				return "", skipWord(s, i, "null")
			}
			return readString(s, i)
		})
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

func readEntries[V any](m *map[string]V, s string, i int, value func(i int) (V, int)) int {
	if *m == nil {
		*m = map[string]V{}
	}
	var more bool
	for i, more = enter(s, i, '{'); more; i, more = advance(s, i, '{') {
		var key string
		key, i = readString(s, i)
		(*m)[key], i = value(skipColon(s, i))
	}
	return i
}

func readAny(s string, i, depth int) (any, int) {
	switch c := at(s, i); {
	case c == '"':
		return readString(s, i)
	case c == 't':
		return true, skipWord(s, i, "true")
	case c == 'f':
		return false, skipWord(s, i, "false")
	case c == 'n':
		return nil, skipWord(s, i, "null")
	case depth > maxDepth:
		return nil, giveUp
	case c == '{':
		var m map[string]any
		i = readEntries(&m, s, i, func(i int) (any, int) { return readAny(s, i, depth+1) })
		return m, i
	case c == '[':
		elements := []any{}
		var more bool
		for i, more = enter(s, i, '['); more; i, more = advance(s, i, '[') {
			var v any
			v, i = readAny(s, i, depth+1)
			elements = append(elements, v)
		}
		return elements, i
	}
	return readFloat(s, i, 8)
}
