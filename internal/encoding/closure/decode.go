package closure

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/iskra-go/iskra/internal/encoding/closure/image"
)

// A target is where a region lies in the copy.
type target struct {
	at   unsafe.Pointer
	plan *plan
}

type decoder struct {
	reader
	resolve  Resolver
	targets  []target
	few      [4]target // spares a small closure one allocation
	closures []patch
	oneCode  [1]patch
	maps     []pendingMap
	finally  []func()
	err      error
}

// A patch sets a closure's code address, once its contents have overwritten it with the sender's.
type patch struct {
	at   unsafe.Pointer
	code uintptr
}

type pendingMap struct {
	m         reflect.Value
	region, n int
}

// Every task opens every function, and a decoder is many times the size of most.
var decoders = sync.Pool{New: func() any { return new(decoder) }}

// decode returns the address of a new value of type want.
func decode(s sections, want reflect.Type, resolve Resolver) (unsafe.Pointer, error) {
	d := decoders.Get().(*decoder)
	defer func() {
		*d = decoder{}
		decoders.Put(d)
	}()
	d.reader, d.resolve = reader{s.table, s.bulk, s.text}, resolve
	d.targets, d.closures = d.few[:], d.oneCode[:0]
	if s.regions > len(d.few) {
		d.targets = make([]target, s.regions)
	}
	d.allocate()
	if d.err != nil {
		return nil, d.err
	}
	if got := d.targets[0].plan.typ; got != want {
		return nil, fmt.Errorf("cannot read a shipped %v as a %v", got, want)
	}
	for d.in = s.contents; d.in != "" && d.err == nil; {
		t := d.targets[d.uint()]
		from, to := d.uint(), d.uint()
		for i := from; i < to; i++ {
			d.walk(t.plan.ops, unsafe.Add(t.at, uintptr(i)*t.plan.size))
		}
	}
	if d.err != nil {
		return nil, d.err
	}
	d.finish()
	return d.targets[0].at, nil
}

// allocate reads the table.
func (d *decoder) allocate() {
	var object unsafe.Pointer
	var pl *plan
	for d.in != "" && d.err == nil {
		tag := d.uint()
		switch tag {
		case tagBytes:
			d.bytes(bytesAt(unsafe.Add(object, d.uint()), uintptr(d.uint())))
			continue
		case tagCode:
			d.closures = append(d.closures, patch{object, image.Address(int64(d.uint()))})
			continue
		}
		index := d.uint()
		if t := d.typ(); pl == nil || pl.typ != t {
			pl = planOf(t)
		}
		var at unsafe.Pointer
		switch tag {
		case tagObject:
			object = pl.allocate(d.uint())
			at = object
		case tagView:
			at = unsafe.Add(object, d.uint())
		case tagMap:
			n := d.uint()
			m := reflect.MakeMapWithSize(pl.typ, n)
			d.maps = append(d.maps, pendingMap{m, index, n})
			at = m.UnsafePointer()
		case tagBound:
			at, d.err = d.bound()
		case tagSentinel:
			at, d.err = d.sentinel(pl.typ)
		}
		d.targets[index] = target{at, pl}
	}
}

// finish fills the maps. They come last because a key cannot be hashed until all that it holds is there.
func (d *decoder) finish() {
	for _, c := range d.closures {
		*(*uintptr)(c.at) = c.code
	}
	for _, f := range d.finally {
		f()
	}
	for _, p := range d.maps {
		k, v := d.targets[p.region+1], d.targets[p.region+2]
		keys, values := reflect.SliceAt(k.plan.typ, k.at, p.n), reflect.SliceAt(v.plan.typ, v.at, p.n)
		for i := range p.n {
			p.m.SetMapIndex(keys.Index(i), values.Index(i))
		}
	}
}

func (d *decoder) walk(ops []op, base unsafe.Pointer) {
	for i := range ops {
		o := &ops[i]
		p := unsafe.Add(base, o.offset)
		switch o.kind {
		case opBytes:
			d.bytes(bytesAt(p, o.size))
		case opString:
			*(*string)(p) = d.string()
		case opPointer, opDictionary, opSentinel, opMap, opFunc:
			*(*unsafe.Pointer)(p) = d.reference()
		case opSlice:
			n, spare := d.uint(), d.uint()
			*(*sliceHeader)(p) = sliceHeader{d.reference(), n, n + spare}
		case opArray:
			for at := uintptr(0); at < o.size; at += o.elem.size {
				d.walk(o.elem.ops, unsafe.Add(p, at))
			}
		case opAny, opInterface:
			d.dynamic(o.kind, (*words)(p))
		case opRule:
			if o.rule.decode != nil {
				o.rule.decode(d, p)
			}
		}
	}
}

func (d *decoder) reference() unsafe.Pointer {
	switch n := d.uint(); n {
	case refNil:
		return nil
	case refEmpty:
		return unsafe.Pointer(&empty)
	case refConstant:
		return image.Pointer(d.address())
	default:
		return d.targets[n-refRegion].at
	}
}

func (d *decoder) dynamic(kind opKind, w *words) {
	t := d.typ()
	if t == nil {
		return
	}
	if kind == opInterface {
		w[0] = itab(d.typ(), t)
	} else {
		w[0] = descriptorOf(t)
	}
	if pl := planOf(t); pl.direct {
		d.walk(pl.ops, unsafe.Pointer(&w[1]))
	} else {
		w[1] = d.reference()
	}
}
