package codec

import (
	"encoding/binary"
	"math"
	"reflect"
	"time"
	"unsafe"
)

// A form lists the parts of a comparable type that == looks at.
type form struct {
	typ   reflect.Type
	parts []part
}

type partKind uint8

const (
	partBytes partKind = iota // integers and bools
	partFloat32
	partFloat64
	partString
	partArray
	partFace
	partTime
	partLeaf
)

type part struct {
	kind partKind
	off  uintptr
	size uintptr
	len  int // of an array
	elem *form
	face *face
	leaf leaf
}

func formFor(t reflect.Type) (*form, *TypeError) {
	f := &form{typ: t}
	if err := f.add(t, t, 0, ""); err != nil {
		return nil, err.of(t, asKey)
	}
	return f, nil
}

func (f *form) add(root, t reflect.Type, off uintptr, path string) (err *TypeError) {
	const byValue = "make the key of values, such as an id or a string"
	p := part{off: off, size: t.Size()}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer, kind == reflect.UnsafePointer:
		return refuse(path, "a pointer, and addresses differ between processes", byValue)
	case kind == reflect.Chan:
		return refuse(path, "a channel", byValue)
	case kind == reflect.Slice, kind == reflect.Map, kind == reflect.Func:
		return refuse(path, "a "+kind.String()+", which == cannot compare", byValue)
	case p.size == 0:
		return nil
	case sameStruct[time.Time](t):
		p.kind = partTime
	case kind == reflect.Struct:
		if p.leaf, err = leafFor(t, path); p.leaf != nil {
			p.kind = partLeaf
			break
		}
		for field := range t.Fields() {
			if field.Name != "_" && err == nil {
				err = f.add(root, field.Type, off+field.Offset, path+"."+field.Name)
			}
		}
		return err
	case kind == reflect.Array:
		// An array that may fit a word is unrolled, and one of plain bytes is plain bytes.
		elem := &form{typ: t.Elem()}
		if err := elem.add(root, t.Elem(), 0, path+"[]"); err != nil || len(elem.parts) == 0 {
			return err
		}
		if elem.isPlain() {
			break
		}
		if t.Len() > 8 {
			p.kind, p.len, p.elem = partArray, t.Len(), elem
			break
		}
		for i := range uintptr(t.Len()) {
			for _, p := range elem.parts {
				p.off += off + i*t.Elem().Size()
				f.addPart(p)
			}
		}
		return nil
	case kind == reflect.Complex64:
		return f.add(root, reflect.TypeFor[[2]float32](), off, path)
	case kind == reflect.Complex128:
		return f.add(root, reflect.TypeFor[[2]float64](), off, path)
	case kind == reflect.Float32:
		p.kind = partFloat32
	case kind == reflect.Float64:
		p.kind = partFloat64
	case kind == reflect.String:
		p.kind = partString
	case kind == reflect.Interface:
		p.kind, p.face = partFace, &face{typ: t, owner: root, path: path}
	}
	f.addPart(p)
	return nil
}

func (f *form) addPart(p part) {
	if n := len(f.parts); n > 0 && p.kind == partBytes {
		if last := &f.parts[n-1]; last.kind == partBytes && last.off+last.size == p.off {
			last.size += p.size
			return
		}
	}
	f.parts = append(f.parts, p)
}

// isPlain reports whether a value's memory is its form.
func (f *form) isPlain() bool {
	return len(f.parts) == 1 && f.parts[0].kind == partBytes && f.parts[0].size == f.typ.Size()
}

func canonical32(x float32) uint32 {
	if x != x {
		return 0x7fc00000
	} else if x == 0 {
		return 0
	}
	return math.Float32bits(x)
}

func canonical64(x float64) uint64 {
	if x != x {
		return 0x7ff8000000000001
	} else if x == 0 {
		return 0
	}
	return math.Float64bits(x)
}

// append adds the form of the value at key. depth counts the interfaces that it is inside.
func (f *form) append(b []byte, key unsafe.Pointer, depth int) (_ []byte, err *TypeError) {
	for i := range f.parts {
		p := &f.parts[i]
		at := unsafe.Add(key, p.off)
		switch p.kind {
		case partBytes:
			if p.size == 8 {
				b = binary.LittleEndian.AppendUint64(b, load64(at))
			} else {
				b = append(b, bytesAt(at, p.size)...)
			}
		case partFloat32:
			b = binary.NativeEndian.AppendUint32(b, canonical32(*(*float32)(at)))
		case partFloat64:
			b = binary.NativeEndian.AppendUint64(b, canonical64(*(*float64)(at)))
		case partString:
			b = appendString(b, *(*string)(at))
		case partTime:
			b = appendInstant(b, *(*time.Time)(at))
		case partLeaf:
			b = p.leaf.append(b, at, true)
		case partArray:
			for j := 0; j < p.len && err == nil; j++ {
				b, err = p.elem.append(b, element(at, j, p.elem.typ.Size()), depth)
			}
		case partFace:
			b, err = p.face.appendForm(b, at, depth)
		}
		if err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (f *face) appendForm(b []byte, at unsafe.Pointer, depth int) ([]byte, *TypeError) {
	if (*faceHeader)(at).tab == nil {
		return append(b, 0), nil
	}
	d := f.held(at)
	held, err := d.form()
	switch {
	case err != nil:
		return nil, err.behind(f)
	case d.err != nil:
		return nil, d.err
	case depth >= maxKeyDepth:
		return nil, f.tooDeep(asKey)
	}
	return held.append(appendTag(b, d.tag), d.valueAt(at), depth+1)
}

func (f *face) tooDeep(use string) *TypeError {
	return refuse(f.path, "in a key that nests over 1000 interfaces", "use a flatter key").of(f.owner, use)
}

// cut is the inverse of append. Strings alias b.
func (f *form) cut(b []byte, key unsafe.Pointer, depth int) (_ []byte, err error) {
	for i := range f.parts {
		p := &f.parts[i]
		at := unsafe.Add(key, p.off)
		switch p.kind {
		case partBytes, partFloat32, partFloat64:
			if uintptr(len(b)) < p.size {
				return nil, errTruncated
			}
			move(at, baseOf(b), p.size)
			b = b[p.size:]
		case partString:
			*(*string)(at), b, err = cutString(b)
		case partTime:
			*(*time.Time)(at), b, err = cutInstant(b)
		case partLeaf:
			b, err = p.leaf.cut(b, at)
		case partArray:
			for j := 0; j < p.len && err == nil; j++ {
				b, err = p.elem.cut(b, element(at, j, p.elem.typ.Size()), depth)
			}
		case partFace:
			b, err = p.face.cutForm(b, at, depth)
		}
		if err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (f *face) cutForm(b []byte, at unsafe.Pointer, depth int) ([]byte, error) {
	d, b, err := f.cutTag(b)
	if d == nil {
		*(*faceHeader)(at) = faceHeader{}
		return b, err
	}
	held, refused := d.form()
	if refused != nil || depth >= maxKeyDepth {
		return nil, errMalformed
	}
	words := faceHeader{tab: d.tab}
	if !d.direct {
		words.data = reflect.New(d.typ).UnsafePointer()
	}
	*(*faceHeader)(at) = words
	return held.cut(b, d.valueAt(at), depth+1)
}
