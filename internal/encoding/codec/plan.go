package codec

import (
	"container/list"
	"reflect"
	"slices"
	"sync"
)

// A plan is a type as a list of steps, with structs and small arrays flattened away.
type plan struct {
	typ   reflect.Type
	size  uintptr
	steps []step
	least int // no value encodes to fewer bytes

	flat    bool // no pointers: at most one step, a run
	dense   bool // flat, with no padding
	strings bool // may reach a string
	mutable bool // has a pointer, slice, map or interface
	open    bool // reaches an interface or a recursive type, so its values may be deep or cyclic

	slab       reflect.Type // []typ, unless flat
	key, value *plan        // of a map type
}

type stepKind uint8

const (
	stepRun  stepKind = iota // pointer-free memory
	stepWord                 // a run of exactly 8 bytes with no padding
	stepString
	stepSlice
	stepPointer
	stepArray
	stepMap
	stepFace
	stepLeaf
)

type step struct {
	kind stepKind
	off  uintptr
	size uintptr // of a run
	mask []byte  // of a run with padding: 0xff for each byte that counts
	len  int     // of an array
	elem *plan   // of a slice, pointer or array; for a map, the plan of the map type itself
	face *face
	leaf leaf
}

// maxUnrolled is the longest array whose elements each get steps of their own.
const maxUnrolled = 4

var (
	compiling sync.Mutex
	plans     = map[reflect.Type]*plan{} // the records and dynamic types compiled so far
)

func planFor(t reflect.Type) (*plan, *TypeError) {
	compiling.Lock()
	defer compiling.Unlock()
	if p := plans[t]; p != nil {
		return p, nil
	}
	c := compiler{root: t, plans: map[reflect.Type]*plan{}}
	p, err := c.plan(t, "")
	if err != nil {
		return nil, err.of(t, asRecord)
	}
	plans[t] = p
	return p, nil
}

// A compiler makes the plans of one root type. Roots do not share plans, so that an interface
// knows its own path from the root.
type compiler struct {
	root  reflect.Type
	plans map[reflect.Type]*plan
}

func (c *compiler) plan(t reflect.Type, path string) (*plan, *TypeError) {
	if p := c.plans[t]; p != nil {
		return p, nil
	}
	// Only a recursive type is met again before it is finished, so until then p claims what is
	// true of those.
	p := &plan{typ: t, size: t.Size(), least: 1, strings: true, mutable: true, open: true}
	c.plans[t] = p
	var steps []step
	var err *TypeError
	if t.Kind() == reflect.Map {
		steps = []step{{kind: stepMap, elem: p}}
		if p.key, err = c.plan(t.Key(), path+"[key]"); err == nil {
			p.value, err = c.plan(t.Elem(), path+"[]")
		}
	} else {
		err = c.flatten(&steps, t, 0, path)
	}
	if err != nil {
		return nil, err
	}
	p.finish(steps)
	return p, nil
}

func (c *compiler) flatten(steps *[]step, t reflect.Type, off uintptr, path string) (err *TypeError) {
	if t.Size() == 0 {
		return nil
	}
	if pointerFree(t) {
		addRun(steps, t, off)
		return nil
	}
	s := step{off: off}
	if s.leaf, err = leafFor(t, path); err != nil {
		return err
	}
	switch kind := t.Kind(); {
	case s.leaf != nil:
		s.kind = stepLeaf
	case t == reflect.TypeFor[list.List]():
		return refuse(path, "a container/list.List, which points into the middle of itself", "use a slice")
	case kind == reflect.Struct:
		for f := range t.Fields() {
			if err := c.flatten(steps, f.Type, off+f.Offset, path+"."+f.Name); err != nil {
				return err
			}
		}
		return nil
	case kind == reflect.Array && t.Len() <= maxUnrolled:
		for i := 0; i < t.Len() && err == nil; i++ {
			err = c.flatten(steps, t.Elem(), off+uintptr(i)*t.Elem().Size(), path+"[]")
		}
		return err
	case kind == reflect.Array:
		s.kind, s.len = stepArray, t.Len()
		s.elem, err = c.plan(t.Elem(), path+"[]")
	case kind == reflect.String:
		s.kind = stepString
	case kind == reflect.Slice:
		s.kind = stepSlice
		s.elem, err = c.plan(t.Elem(), path+"[]")
	case kind == reflect.Pointer:
		s.kind = stepPointer
		s.elem, err = c.plan(t.Elem(), path)
	case kind == reflect.Map:
		s.kind = stepMap
		s.elem, err = c.plan(t, path)
	case kind == reflect.Interface:
		s.kind, s.face = stepFace, &face{typ: t, owner: c.root, path: path}
	case kind == reflect.Chan:
		return refuse(path, "a channel", keepData)
	case kind == reflect.Func:
		return refuse(path, "a function", keepData)
	default:
		return refuse(path, "an unsafe.Pointer", keepData)
	}
	*steps = append(*steps, s)
	return err
}

const keepData = "keep only data in records, and make such things inside the function that needs them"

func pointerFree(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			if !pointerFree(f.Type) {
				return false
			}
		}
		return true
	case reflect.Array:
		return t.Len() == 0 || pointerFree(t.Elem())
	default:
		return t.Kind() <= reflect.Complex128
	}
}

// addRun adds a pointer-free value. It joins the run before it even across padding, since one
// longer copy is cheaper than two.
func addRun(steps *[]step, t reflect.Type, off uintptr) {
	n := len(*steps)
	if n == 0 || (*steps)[n-1].kind != stepRun {
		*steps = append(*steps, step{kind: stepRun, off: off})
		n++
	}
	run := &(*steps)[n-1]
	run.size = off + t.Size() - run.off
	run.mask = append(run.mask, make([]byte, int(run.size)-len(run.mask))...)
	markSignificant(run.mask[off-run.off:], t)
}

func markSignificant(mask []byte, t reflect.Type) {
	switch size := int(t.Size()); {
	case size == 0:
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			if f.Name != "_" {
				markSignificant(mask[f.Offset:], f.Type)
			}
		}
	case t.Kind() == reflect.Array:
		markSignificant(mask, t.Elem())
		for done := int(t.Elem().Size()); done < size; done *= 2 {
			copy(mask[done:size], mask[:done])
		}
	default:
		for i := range size {
			mask[i] = 0xff
		}
	}
}

// finish works out what follows from the steps.
func (p *plan) finish(steps []step) {
	var least int
	var strings, mutable, open bool
	for i := range steps {
		s := &steps[i]
		switch s.kind {
		case stepRun:
			least += int(s.size)
			if !slices.Contains(s.mask, 0) {
				s.mask = nil
			}
			if s.mask == nil && s.size == 8 {
				s.kind = stepWord
			}
		case stepString:
			least, strings = least+1, true
		case stepLeaf:
			least++
		case stepArray:
			least += s.len * s.elem.least
			strings, mutable, open = strings || s.elem.strings, mutable || s.elem.mutable, open || s.elem.open
		case stepFace:
			least, strings, mutable, open = least+1, true, true, true
		case stepSlice, stepPointer, stepMap:
			least, mutable = least+1, true
			targets := []*plan{s.elem}
			if s.elem == p && s.kind == stepMap {
				targets = []*plan{p.key, p.value}
			}
			for _, target := range targets {
				strings, open = strings || target.strings, open || target.open
			}
		}
	}
	p.steps, p.least, p.strings, p.mutable, p.open = steps, least, strings, mutable, open
	p.flat = pointerFree(p.typ)
	p.dense = p.flat && (len(steps) == 0 || steps[0].mask == nil)
	if !p.flat {
		p.slab = reflect.SliceOf(p.typ)
	}
}
