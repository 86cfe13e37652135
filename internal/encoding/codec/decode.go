package codec

import (
	"encoding/binary"
	"math"
	"reflect"
	"unsafe"
)

type decoder struct {
	graph
	slabs
	entries []int // how many values or map entries each queued object has
	owed    int   // the least bytes that the queued objects still need
}

// records decodes up to n records, and says how many were whole.
func (d *decoder) records(b []byte, p *plan, base unsafe.Pointer, n int) (int, []byte, error) {
	for i := range n {
		if len(b) == 0 {
			return i, b, nil
		}
		if p.least == 0 {
			b = b[1:]
			continue
		}
		d.expect = min(n-i, len(b))
		rest, err := d.values(b, p, element(base, i, p.size), 1)
		if len(d.objects) > 0 && err == nil {
			rest, err = d.drain(rest)
		}
		if err != nil {
			return i, b, err
		}
		b = rest
	}
	return n, b, nil
}

func (d *decoder) drain(b []byte) (_ []byte, err error) {
	for i := 0; i < len(d.objects) && err == nil; i++ {
		d.owed -= d.entries[i] * d.objects[i].leastEach()
		b, err = d.contents(b, d.objects[i], d.entries[i])
	}
	d.objects, d.entries = d.objects[:0], d.entries[:0]
	return b, err
}

func (d *decoder) values(b []byte, p *plan, base unsafe.Pointer, n int) (_ []byte, err error) {
	if p.flat {
		size := uintptr(n) * p.size
		if uintptr(len(b)) < size {
			return nil, errTruncated
		}
		return b[copy(bytesAt(base, size), b):], nil
	}
	for i := range n {
		value := element(base, i, p.size)
		for j := range p.steps {
			s := &p.steps[j]
			at := unsafe.Add(value, s.off)
			switch s.kind {
			case stepWord:
				if len(b) < 8 {
					return nil, errTruncated
				}
				*(*[8]byte)(at), b = [8]byte(b), b[8:]
				continue
			case stepRun:
				if uintptr(len(b)) < s.size {
					return nil, errTruncated
				}
				b = b[copy(bytesAt(at, s.size), b):]
				continue
			case stepString:
				if len(b) > 0 && b[0] < 0x80 && int(b[0]) < len(b) {
					end := 1 + int(b[0])
					*(*string)(at), b = view(b[1:end]), b[end:]
					continue
				}
				*(*string)(at), b, err = cutString(b)
			case stepSlice, stepPointer, stepMap:
				if len(b) > 0 && b[0]&0x81 == 1 && s.kind == stepSlice && s.elem.flat { // a new, short one
					n := int(b[0] >> 1)
					size := uintptr(n) * s.elem.size
					if size >= uintptr(len(b)) {
						return nil, errTruncated
					}
					data := d.alloc(s.elem, n)
					*(*sliceHeader)(at), b = sliceHeader{data, n, n}, b[1+copy(bytesAt(data, size), b[1:]):]
					continue
				}
				var o object
				o, b, err = d.reference(b, s.kind, s.elem)
				s.point(at, o)
			case stepArray:
				b, err = d.values(b, s.elem, at, s.len)
			case stepFace:
				b, err = d.face(b, s.face, at)
			case stepLeaf:
				b, err = s.leaf.cut(b, at)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return b, nil
}

// leastEach is the fewest bytes that one of the object's values or entries takes.
func (o object) leastEach() int {
	if o.n == isMap {
		return o.plan.key.least + o.plan.value.least
	}
	return o.plan.least
}

func (d *decoder) reference(b []byte, kind stepKind, p *plan) (object, []byte, error) {
	header, width := binary.Uvarint(b)
	if width <= 0 {
		return object{}, nil, errTruncated
	}
	b = b[width:]
	count := header >> 1
	switch {
	case header == 0:
		return object{}, b, nil
	case header&1 == 0:
		if count > uint64(len(d.objects)) {
			return object{}, nil, errMalformed
		}
		o := d.objects[count-1]
		if o.plan.typ != p.typ || (o.n == isMap) != (kind == stepMap) || kind == stepPointer && o.n != 1 {
			return object{}, nil, errMalformed
		}
		return o, b, nil
	case count > math.MaxInt, kind == stepPointer && count != 1:
		return object{}, nil, errMalformed
	}

	n := int(count)
	o := object{n: n, plan: p}
	if kind == stepMap {
		o.n = isMap
	}
	// Nothing is allocated for a count that the remaining bytes could not fill.
	each := o.leastEach()
	if each > 0 && (n > len(b) || n*each > len(b)-d.owed) {
		return object{}, nil, errTruncated
	}
	if kind != stepMap {
		o.at = d.alloc(p, n)
	} else if each > 0 || n <= 1 {
		o.at = reflect.MakeMapWithSize(p.typ, n).UnsafePointer()
	} else {
		return object{}, nil, errMalformed
	}
	if o.queued() {
		d.objects, d.entries = append(d.objects, o), append(d.entries, n)
		d.owed += n * each
		return o, b, nil
	}
	b, err := d.contents(b, o, n)
	return o, b, err
}

func (d *decoder) contents(b []byte, o object, n int) (_ []byte, err error) {
	if o.n != isMap {
		return d.values(b, o.plan, o.at, n)
	}
	m, cell := o.asMap(), d.cell(o.plan)
	for range n {
		d.inKey++
		b, err = d.values(b, o.plan.key, cell.keyAt, 1)
		d.inKey--
		if err == nil {
			b, err = d.values(b, o.plan.value, cell.valueAt, 1)
		}
		if err != nil {
			return nil, err
		}
		m.SetMapIndex(cell.key, cell.value)
	}
	return b, nil
}

func (d *decoder) face(b []byte, f *face, at unsafe.Pointer) ([]byte, error) {
	held, b, err := f.cutTag(b)
	if held == nil {
		*(*faceHeader)(at) = faceHeader{}
		return b, err
	}
	if held.err != nil || d.inKey > 0 && (d.inKey > maxKeyDepth || !held.typ.Comparable()) {
		return nil, errMalformed
	}
	if d.queues(held) {
		box, b, err := d.reference(b, stepPointer, held.plan)
		if err != nil {
			return nil, err
		} else if box.at == nil {
			return nil, errMalformed
		}
		*(*faceHeader)(at) = faceHeader{held.tab, box.at}
		return b, nil
	}
	if held.plan.least > len(b) {
		return nil, errTruncated
	}
	var original unsafe.Pointer
	if held.sentinels != nil {
		if original, b, err = held.sentinels.cutOrigin(b); err != nil {
			return nil, err
		}
	}
	words := faceHeader{tab: held.tab}
	if !held.direct {
		words.data = d.alloc(held.plan, 1)
	}
	*(*faceHeader)(at) = words
	d.enterBox()
	b, err = d.values(b, held.plan, held.valueAt(at), 1)
	d.leaveBox()
	if original != nil {
		(*faceHeader)(at).data = original
	}
	return b, err
}
