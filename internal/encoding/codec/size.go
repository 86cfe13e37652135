package codec

import (
	"reflect"
	"unsafe"
)

// A sizer adds up the memory that values refer to.
type sizer struct {
	graph
	total uintptr
}

// mapHeader is about what a map costs before its slots.
const mapHeader = 48

func (z *sizer) records(p *plan, base unsafe.Pointer, n int) {
	if !p.open {
		z.values(p, base, n)
		return
	}
	for i := range n {
		z.values(p, element(base, i, p.size), 1)
		for next := 0; z.has(next); next++ {
			z.contents(z.objects[next])
		}
		z.reset()
	}
}

func (z *sizer) values(p *plan, base unsafe.Pointer, n int) {
	if !p.strings && !p.mutable {
		return
	}
	for i := range n {
		value := element(base, i, p.size)
		for j := range p.steps {
			s := &p.steps[j]
			at := unsafe.Add(value, s.off)
			switch s.kind {
			case stepString:
				z.total += uintptr(len(*(*string)(at)))
			case stepSlice:
				// Spare capacity counts as far as append leaves it. A slice with more is most
				// likely a window on a buffer that many records share.
				h := (*sliceHeader)(at)
				z.total += uintptr(min(h.cap-h.len, h.len)) * s.elem.size
				z.reference(s.target(at))
			case stepPointer, stepMap:
				z.reference(s.target(at))
			case stepArray:
				z.values(s.elem, at, s.len)
			case stepFace:
				if (*faceHeader)(at).tab == nil {
					continue
				}
				if d := s.face.held(at); d.err == nil && d.direct {
					z.values(d.plan, d.valueAt(at), 1)
				} else if d.err == nil {
					z.reference(object{d.valueAt(at), 1, d.plan})
				}
			}
		}
	}
}

func (z *sizer) reference(o object) {
	switch {
	case o.at == nil:
	case o.plan.flat:
		z.total += uintptr(o.n) * o.plan.size
	case o.queued():
		z.meet(o)
	default:
		z.contents(o)
	}
}

func (z *sizer) contents(o object) {
	p := o.plan
	if o.n != isMap {
		z.total += uintptr(o.n) * p.size
		z.values(p, o.at, o.n)
		return
	}
	m := o.asMap()
	z.total += mapHeader
	if n := m.Len(); n > 0 {
		// Slots come eight at a time, have a control byte each, and are on average two-thirds full.
		z.total += uintptr(max(8, n*3/2)) * (p.key.size + p.value.size + 1)
	}
	if p.key.flat && p.value.flat {
		return
	}
	cell := z.cell(p)
	var entries reflect.MapIter
	for entries.Reset(m); cell.next(&entries); {
		z.values(p.key, cell.keyAt, 1)
		z.values(p.value, cell.valueAt, 1)
	}
}
