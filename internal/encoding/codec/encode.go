package codec

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

// A record is its steps in order, then the contents of its queued objects in the order met.
// A run is its bytes, and a string its length and its bytes. An interface is a tag and a value.
// A reference is a varint: 0 for nil, 2n+1 for a new object of n values or entries, and 2i+2
// for object i again. A type with nothing to encode takes one zero byte as a record.

func newObject(n int) uint64   { return uint64(n)<<1 | 1 }
func knownObject(i int) uint64 { return uint64(i+1) << 1 }

type encoder struct {
	graph
	err error
}

func (e *encoder) records(b []byte, p *plan, base unsafe.Pointer, n int) []byte {
	switch {
	case p.least == 0:
		return append(b, make([]byte, n)...)
	case !p.open:
		return e.values(b, p, base, n)
	}
	for i := 0; i < n && e.err == nil; i++ {
		b = e.values(b, p, element(base, i, p.size), 1)
		for next := 0; e.has(next); next++ {
			b = e.contents(b, e.objects[next])
		}
		e.reset()
	}
	return b
}

func (e *encoder) values(b []byte, p *plan, base unsafe.Pointer, n int) []byte {
	if p.flat {
		return append(b, bytesAt(base, uintptr(n)*p.size)...)
	}
	for i := range n {
		value := element(base, i, p.size)
		for j := range p.steps {
			s := &p.steps[j]
			at := unsafe.Add(value, s.off)
			switch s.kind {
			case stepWord:
				b = binary.LittleEndian.AppendUint64(b, load64(at))
			case stepRun:
				b = append(b, bytesAt(at, s.size)...)
			case stepString:
				b = appendString(b, *(*string)(at))
			case stepSlice, stepPointer, stepMap:
				if o := s.target(at); o.at != nil && o.plan.flat {
					b = append(binary.AppendUvarint(b, newObject(o.n)), bytesAt(o.at, uintptr(o.n)*o.plan.size)...)
				} else {
					b = e.reference(b, o)
				}
			case stepArray:
				b = e.values(b, s.elem, at, s.len)
			case stepFace:
				b = e.face(b, s.face, at)
			case stepLeaf:
				b = s.leaf.append(b, at, false)
			}
		}
	}
	return b
}

func (e *encoder) reference(b []byte, o object) []byte {
	if o.at == nil {
		return append(b, 0)
	}
	n := o.n
	if n == isMap {
		n = o.asMap().Len()
	}
	if !o.queued() {
		return e.contents(binary.AppendUvarint(b, newObject(n)), o)
	}
	if i, first := e.meet(o); !first {
		return binary.AppendUvarint(b, knownObject(i))
	}
	return binary.AppendUvarint(b, newObject(n))
}

func (e *encoder) contents(b []byte, o object) []byte {
	if o.n != isMap {
		return e.values(b, o.plan, o.at, o.n)
	}
	cell := e.cell(o.plan)
	var entries reflect.MapIter
	for entries.Reset(o.asMap()); cell.next(&entries); {
		e.inKey++
		b = e.values(b, o.plan.key, cell.keyAt, 1)
		e.inKey--
		b = e.values(b, o.plan.value, cell.valueAt, 1)
	}
	return b
}

func (e *encoder) face(b []byte, f *face, at unsafe.Pointer) []byte {
	if (*faceHeader)(at).tab == nil {
		return append(b, 0)
	}
	d := f.held(at)
	if d.err != nil {
		e.err = d.err
		return b
	}
	if e.inKey > maxKeyDepth {
		e.err = f.tooDeep(asRecord)
		return b
	}
	b = appendTag(b, d.tag)
	if d.sentinels != nil {
		b = d.sentinels.appendOrigin(b, (*faceHeader)(at).data)
	}
	if e.queues(d) {
		return e.reference(b, object{d.valueAt(at), 1, d.plan})
	}
	e.enterBox()
	b = e.values(b, d.plan, d.valueAt(at), 1)
	e.leaveBox()
	return b
}
