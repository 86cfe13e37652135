package codec

import (
	"reflect"
	"unsafe"
)

// A cloner replaces, in place, what values refer to by copies.
type cloner struct {
	graph
	slabs
	copies []unsafe.Pointer // of the queued objects
	arena  *Arena           // nil leaves strings as they are
	owned  bool             // only strings need copying
}

func (c *cloner) records(p *plan, base unsafe.Pointer, n int) {
	if !p.open {
		for i := range n {
			c.expect = n - i
			c.values(p, element(base, i, p.size), 1)
		}
		return
	}
	// The work is done aside. A record may be part of its own cycle, and if it changed during
	// the walk, the walk would go on to copy its own copies for ever.
	aside := allocate(p, 1)
	for i := range n {
		c.expect = n - i
		p.assign(aside, element(base, i, p.size), 1)
		c.values(p, aside, 1)
		for next := 0; c.has(next); next++ {
			c.fill(c.objects[next], c.copies[next])
		}
		c.reset()
		c.copies = c.copies[:0]
		p.assign(element(base, i, p.size), aside, 1)
	}
}

// touches reports whether values of a type have anything to replace.
func (c *cloner) touches(p *plan) bool {
	return p.strings && c.arena != nil || p.mutable && !c.owned
}

func (c *cloner) values(p *plan, base unsafe.Pointer, n int) {
	if !c.touches(p) {
		return
	}
	for i := range n {
		value := element(base, i, p.size)
		for j := range p.steps {
			s := &p.steps[j]
			at := unsafe.Add(value, s.off)
			switch s.kind {
			case stepString:
				if c.arena != nil {
					*(*string)(at) = c.arena.String(*(*string)(at))
				}
			case stepSlice, stepPointer, stepMap:
				o := s.target(at)
				if o.at == nil || c.owned && !o.plan.strings {
					continue
				}
				// A map is rebuilt even when it is owned, since its keys cannot be changed.
				if to := c.copy(o, c.owned && o.n != isMap, o.queued()); to != o.at {
					s.point(at, object{to, o.n, o.plan})
				}
			case stepArray:
				c.values(s.elem, at, s.len)
			case stepFace:
				c.face(s.face, at)
			}
		}
	}
}

// copy returns the address of the object's copy, or its own if it is to stay where it is.
func (c *cloner) copy(o object, stay, queue bool) unsafe.Pointer {
	if queue {
		if i, first := c.meet(o); !first {
			return c.copies[i]
		}
	}
	to := o.at
	if o.n == isMap {
		to = reflect.MakeMapWithSize(o.plan.typ, o.asMap().Len()).UnsafePointer()
	} else if !stay {
		to = c.alloc(o.plan, o.n)
	}
	if queue {
		c.copies = append(c.copies, to)
	} else {
		c.fill(o, to)
	}
	return to
}

func (c *cloner) fill(o object, to unsafe.Pointer) {
	if o.n != isMap {
		if to != o.at {
			o.plan.assign(to, o.at, o.n)
		}
		c.values(o.plan, to, o.n)
		return
	}
	m, cell := object{to, isMap, o.plan}.asMap(), c.cell(o.plan)
	var entries reflect.MapIter
	for entries.Reset(o.asMap()); cell.next(&entries); {
		c.inKey++
		c.values(o.plan.key, cell.keyAt, 1)
		c.inKey--
		c.values(o.plan.value, cell.valueAt, 1)
		m.SetMapIndex(cell.key, cell.value)
	}
}

func (c *cloner) face(f *face, at unsafe.Pointer) {
	words := (*faceHeader)(at)
	if words.tab == nil {
		return
	}
	switch d := f.held(at); {
	case d.err != nil || !c.touches(d.plan):
	case d.direct:
		if origin, _ := d.sentinels.origin(words.data); origin == noOrigin {
			c.values(d.plan, d.valueAt(at), 1)
		}
	default:
		// A box is never changed in place: it may be shared, or in read-only memory.
		words.data = c.copy(object{words.data, 1, d.plan}, false, c.queues(d))
	}
}

// assign copies n values, as the assignment operator would.
func (p *plan) assign(to, from unsafe.Pointer, n int) {
	if p.flat {
		size := uintptr(n) * p.size
		copy(bytesAt(to, size), bytesAt(from, size))
		return
	}
	for i := range n {
		for j := range p.steps {
			s := &p.steps[j]
			off := uintptr(i)*p.size + s.off
			to, from := unsafe.Add(to, off), unsafe.Add(from, off)
			switch s.kind {
			case stepRun, stepWord:
				move(to, from, s.size)
			case stepString:
				*(*string)(to) = *(*string)(from)
			case stepSlice:
				*(*sliceHeader)(to) = *(*sliceHeader)(from)
			case stepPointer, stepMap:
				*(*unsafe.Pointer)(to) = *(*unsafe.Pointer)(from)
			case stepArray:
				s.elem.assign(to, from, s.len)
			case stepFace:
				*(*faceHeader)(to) = *(*faceHeader)(from)
			case stepLeaf:
				s.leaf.assign(to, from)
			}
		}
	}
}
