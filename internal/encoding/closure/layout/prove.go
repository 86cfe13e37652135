package layout

import "maps"

// A machine reads one architecture's instructions.
type machine interface {
	// addressLoads calls f for everything in text that looks like the load of a constant address.
	addressLoads(start uintptr, text []byte, f func(pc, target uintptr))
	// step applies the instruction at pc, which text begins with, to s.
	// It reports false where the path ends or the instruction is not understood.
	step(s *state, pc uintptr, text []byte) (next uintptr, ok bool)
	// argument returns the register of a call's nth argument. The first also holds its result.
	argument(n int) int
}

// A value is what is known about a register or a stack slot. The zero value is nothing.
type value struct {
	kind valueKind
	addr uintptr
}

type valueKind uint8

const (
	unknown  valueKind = iota
	constant           // the address addr
	object             // the start of a new object whose type is described at addr
)

// state is what is known at one point of one path through a function.
type state struct {
	program   *program
	registers [32]value
	stack     map[int64]value // by offset from the stack pointer
	typ, code uintptr         // what is to be proved
	proved    bool
}

// longestPath bounds a proof, in instructions. Unoptimized code under the race detector needs about twenty.
const longestPath = 128

// proves reports whether the path from pc allocates an object of the type at typ and stores code in its first word.
// At a conditional branch the path falls through: one path that builds the closure is enough.
func (p *program) proves(pc, typ, code uintptr) bool {
	s := state{program: p, stack: map[int64]value{}, typ: typ, code: code}
	for range longestPath {
		if pc-p.start >= uintptr(len(p.text)) {
			return false
		}
		next, ok := p.machine.step(&s, pc, p.text[pc-p.start:])
		if !ok || s.proved {
			return ok
		}
		pc = next
	}
	return false
}

// call forgets every register, since Go's calling convention preserves none.
func (s *state) call(target uintptr) {
	m := s.program.machine
	var result value
	if n, ok := s.program.typeArgument(target); ok {
		if t := s.registers[m.argument(n)]; t.kind == constant {
			result = value{object, t.addr}
		}
	}
	clear(s.registers[:])
	s.registers[m.argument(0)] = result
}

// store notes that the word v was written at an offset from the address in a register.
func (s *state) store(base int, offset int64, v value) {
	if offset == 0 && s.registers[base] == (value{object, s.typ}) && v == (value{constant, s.code}) {
		s.proved = true
	}
}

// spill notes that size bytes were written to the stack. Only a whole word can carry a value.
func (s *state) spill(offset, size int64, v value) {
	maps.DeleteFunc(s.stack, func(slot int64, _ value) bool { return slot < offset+size && offset < slot+8 })
	if size == 8 {
		s.stack[offset] = v
	}
}
