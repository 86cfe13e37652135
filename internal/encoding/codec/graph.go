package codec

import (
	"reflect"
	"unsafe"
)

// An object is what a reference leads to: n values in a row, or a map.
type object struct {
	at   unsafe.Pointer
	n    int // isMap for a map
	plan *plan
}

const isMap = -1

// An identity goes by type, as one type has a plan for each root that reaches it.
type identity struct {
	at, typ unsafe.Pointer
	n       int
}

func (o object) identity() identity { return identity{o.at, typeWord(o.plan.typ), o.n} }

// A graph lists the objects of open types that one record reaches, each once, in the order that
// they were met. It is at once the walk's queue and what back references index.
type graph struct {
	objects []object
	index   map[identity]int // made only when objects is too long to search

	// inKey counts the map keys and the boxes in them that the walk is inside. Such a box is
	// not queued, because a key must be whole before it can be hashed.
	inKey int
	cells []entryCell
}

const (
	maxSearched = 16
	maxKeyDepth = 1000
)

// meet returns the object's number, and whether this is the first time that it is met.
func (g *graph) meet(o object) (int, bool) {
	if g.index == nil {
		for i := range g.objects {
			if g.objects[i].at == o.at && g.objects[i].identity() == o.identity() {
				return i, false
			}
		}
		if len(g.objects) == maxSearched {
			g.index = make(map[identity]int, 4*maxSearched)
			for i, earlier := range g.objects {
				g.index[earlier.identity()] = i
			}
		}
	} else if i, ok := g.index[o.identity()]; ok {
		return i, false
	}
	if g.index != nil {
		g.index[o.identity()] = len(g.objects)
	}
	g.objects = append(g.objects, o)
	return len(g.objects) - 1, true
}

// has reports whether there is an object i yet. The queue grows while it is walked.
func (g *graph) has(i int) bool { return i < len(g.objects) }

func (g *graph) reset() { g.objects, g.index = g.objects[:0], nil }

// queued reports whether an object goes through the graph, as opposed to being walked on the spot.
func (o object) queued() bool { return o.plan.open && o.n != 0 }

// An entryCell holds one entry of a map, where a plan can reach it.
type entryCell struct {
	plan           *plan
	key, value     reflect.Value
	keyAt, valueAt unsafe.Pointer
}

// cell returns the cell for a map type. One for each is enough: a map that can hold its own
// type is open, so the inner one waits in the queue.
func (g *graph) cell(p *plan) entryCell {
	for _, c := range g.cells {
		if c.plan == p {
			return c
		}
	}
	key, value := reflect.New(p.key.typ), reflect.New(p.value.typ)
	c := entryCell{p, key.Elem(), value.Elem(), key.UnsafePointer(), value.UnsafePointer()}
	g.cells = append(g.cells, c)
	return c
}

// next loads the iterator's next entry into the cell.
func (c *entryCell) next(entries *reflect.MapIter) bool {
	if !entries.Next() {
		return false
	}
	c.key.SetIterKey(entries)
	c.value.SetIterValue(entries)
	return true
}

// asMap returns the map that the object is. A map is stored in an interface as itself.
func (o object) asMap() reflect.Value {
	var v any
	*(*faceHeader)(unsafe.Pointer(&v)) = faceHeader{typeWord(o.plan.typ), o.at}
	return reflect.ValueOf(v)
}

// typeWord returns the first word of an empty interface that holds a t.
func typeWord(t reflect.Type) unsafe.Pointer { return (*faceHeader)(unsafe.Pointer(&t)).data }

// target returns what the slice, pointer or map at p refers to. Its address is nil if that is nil.
func (s *step) target(p unsafe.Pointer) object {
	o := object{*(*unsafe.Pointer)(p), 1, s.elem}
	switch s.kind {
	case stepSlice:
		o.n = (*sliceHeader)(p).len
	case stepMap:
		o.n = isMap
	}
	return o
}

// point makes the slice, pointer or map at p refer to o.
func (s *step) point(p unsafe.Pointer, o object) {
	if s.kind == stepSlice {
		*(*sliceHeader)(p) = sliceHeader{o.at, o.n, o.n}
	} else {
		*(*unsafe.Pointer)(p) = o.at
	}
}
