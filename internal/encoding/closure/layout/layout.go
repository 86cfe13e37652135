// Package layout finds out what a closure captures.
//
// A func value points at a struct whose first word is the code address and whose other fields are
// the captured variables. Neither reflect nor the runtime can tell that struct's type. But a closure
// that reaches us has escaped to the heap, where the collector must know its pointers, so the compiler
// allocates it with a full type descriptor. The instructions that build it therefore name both:
//
//	load the descriptor; call the allocator; store the code address in the new object
//
// [Of] reads the program's own text. It finds each instruction that refers to the code address, and
// takes the descriptors that are loaded shortly before as candidates. That search matches bytes and
// may be wrong. So from each candidate it interprets the instructions, tracking which registers and
// stack slots hold a known address or the new object (prove.go), until it sees the store.
//
// Invariant: Of returns a type only if some path allocates that type and stores the code address in the
// object's first word, and no path that it finds does so with another type. A wrong type would corrupt
// memory, whereas a refusal only sends the user to Bind. So an instruction that is not understood ends
// the path, and every closure is refused if a self-test cannot read back closures whose contents it knows.
package layout

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"

	"github.com/iskra-go/iskra/internal/encoding/closure/image"
)

// Of returns the struct type that heap closures with this code address point at.
// The first call reads the whole of the program's text, once.
func Of(code uintptr) (reflect.Type, error) {
	if t, ok := proved.Load(code); ok {
		return t.(reflect.Type), nil
	}
	p, err := running()
	if err != nil {
		return nil, err
	}
	t, err := p.layout(code)
	if err == nil {
		proved.Store(code, t)
	}
	return t, err
}

var proved sync.Map // code address to reflect.Type

var running = sync.OnceValues(func() (*program, error) {
	p := &program{closureType: closureType, typeArgument: typeArgument}
	switch runtime.GOARCH {
	case "amd64":
		p.machine = amd64{}
	case "arm64":
		p.machine = arm64{}
	default:
		return nil, fmt.Errorf("captured variables can be read on amd64 and arm64, not on %s", runtime.GOARCH)
	}
	p.start, p.text = image.Text()
	p.index()
	if err := selfTest(p); err != nil {
		return nil, fmt.Errorf("this build (%s) makes closures in a way that iskra does not know: %w", runtime.Version(), err)
	}
	return p, nil
})

// A program is machine code, with what the proof needs to know about the addresses in it.
type program struct {
	machine machine
	start   uintptr
	text    []byte
	// closureType returns the type described at addr if it has the form of a closure's, or nil.
	closureType func(addr uintptr) reflect.Type
	// typeArgument says which argument of the function at addr is the type to allocate, if it is an allocator.
	typeArgument func(addr uintptr) (int, bool)

	references []reference
}

// A reference is an instruction that loads an address in the text. Both are offsets from its start.
type reference struct{ at, target uint32 }

func (p *program) index() {
	p.machine.addressLoads(p.start, p.text, func(pc, target uintptr) {
		if target-p.start < uintptr(len(p.text)) {
			p.references = append(p.references, reference{uint32(pc - p.start), uint32(target - p.start)})
		}
	})
}

// maxDistance is how far before the load of the code address the load of the type may lie.
const maxDistance = 512

func (p *program) layout(code uintptr) (reflect.Type, error) {
	var found []reflect.Type
	for _, m := range p.references {
		if p.start+uintptr(m.target) != code {
			continue
		}
		// A reference that proves nothing builds the same closure on a stack, from where it cannot reach us.
		from := m.at - min(m.at, maxDistance)
		p.machine.addressLoads(p.start+uintptr(from), p.text[from:m.at], func(pc, target uintptr) {
			if t := p.closureType(target); t != nil && p.proves(pc, target, code) {
				found = append(found, t)
			}
		})
	}
	if len(found) == 0 {
		return nil, errors.New("the instructions that build it were not found")
	}
	for _, t := range found {
		if t != found[0] {
			return nil, errors.New("it is built in several places, with different types")
		}
	}
	return found[0], nil
}

func closureType(addr uintptr) reflect.Type {
	t := image.TypeAtAddress(addr)
	if t == nil || t.Kind() != reflect.Struct || t.Name() != "" || t.NumField() < 2 {
		return nil
	}
	if f := t.Field(0); f.Name != "F" || f.Type.Kind() != reflect.Uintptr {
		return nil
	}
	return t
}

func typeArgument(addr uintptr) (int, bool) {
	f := runtime.FuncForPC(addr)
	if f == nil || f.Entry() != addr {
		return 0, false
	}
	switch name := f.Name(); {
	case name == "runtime.newobject":
		return 0, true
	case strings.HasPrefix(name, "runtime.mallocgc"): // the variants for each size class too
		return 1, true
	}
	return 0, false
}
