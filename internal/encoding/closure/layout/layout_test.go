package layout

import (
	"encoding/binary"
	"reflect"
	"runtime"
	"slices"
	"testing"
)

// The addresses of an imaginary program.
const (
	textAt    = 0x10000
	allocator = textAt + 0x800
	hook      = textAt + 0x810 // some other function
	code      = textAt + 0x820
	typeA     = 0x20040
	typeB     = 0x20080
)

// An instruction is encoded once its address is known.
type instruction func(pc uintptr) []byte

func fixed(b ...byte) instruction { return func(uintptr) []byte { return b } }

func relative(target uintptr, opcode ...byte) instruction {
	return func(pc uintptr) []byte {
		return binary.LittleEndian.AppendUint32(opcode, uint32(target-pc-uintptr(len(opcode))-4))
	}
}

func word(w uint32) instruction { return fixed(binary.LittleEndian.AppendUint32(nil, w)...) }

func adrpAdd(target uintptr, r uint32) instruction {
	return func(pc uintptr) []byte {
		pages := uint32(target>>12 - pc>>12)
		return append(word(0x90000000|pages&3<<29|pages>>2<<5|r)(pc), word(0x91000000|uint32(target&0xfff)<<10|r<<5|r)(pc)...)
	}
}

// dialect is the instructions that the cases are made of. The object is returned in the first register.
type dialect struct {
	machine                                    machine
	loadType, call                             func(uintptr) instruction
	loadCode, storeFirst, storeSecond          instruction
	storeElsewhere, spill, reload, overwrite   instruction
	clobberCode, clobberObject, ret, undecoded instruction
}

var dialects = map[string]dialect{
	"amd64": {
		machine:        amd64{},
		loadType:       func(t uintptr) instruction { return relative(t, 0x48, 0x8d, 0x05) }, // LEAQ t, AX
		call:           func(f uintptr) instruction { return relative(f, 0xe8) },
		loadCode:       relative(code, 0x48, 0x8d, 0x0d),    // LEAQ code, CX
		storeFirst:     fixed(0x48, 0x89, 0x08),             // MOVQ CX, (AX)
		storeSecond:    fixed(0x48, 0x89, 0x48, 0x08),       // MOVQ CX, 8(AX)
		storeElsewhere: fixed(0x48, 0x89, 0x0a),             // MOVQ CX, (DX)
		spill:          fixed(0x48, 0x89, 0x44, 0x24, 0x10), // MOVQ AX, 16(SP)
		reload:         fixed(0x48, 0x8b, 0x44, 0x24, 0x10), // MOVQ 16(SP), AX
		overwrite:      fixed(0x89, 0x54, 0x24, 0x14),       // MOVL DX, 20(SP)
		clobberCode:    fixed(0x31, 0xc9),                   // XORL CX, CX
		clobberObject:  fixed(0x48, 0x83, 0xc0, 0x08),       // ADDQ $8, AX
		ret:            fixed(0xc3),
		undecoded:      fixed(0x48, 0xf7, 0xe2), // MULQ DX, which writes AX without naming it
	},
	"arm64": {
		machine:  arm64{},
		loadType: func(t uintptr) instruction { return adrpAdd(t, 0) },
		call: func(f uintptr) instruction {
			return func(pc uintptr) []byte { return word(0x94000000 | uint32(f-pc)/4)(pc) }
		},
		loadCode:       adrpAdd(code, 1),
		storeFirst:     word(0xf9000001), // MOVD R1, (R0)
		storeSecond:    word(0xf9000401), // MOVD R1, 8(R0)
		storeElsewhere: word(0xf9000041), // MOVD R1, (R2)
		spill:          word(0xf9000be0), // MOVD R0, 16(RSP)
		reload:         word(0xf9400be0), // MOVD 16(RSP), R0
		overwrite:      word(0xb90017e2), // MOVW R2, 20(RSP)
		clobberCode:    word(0xd2800001), // MOVD $0, R1
		clobberObject:  word(0x91002000), // ADD $8, R0
		ret:            word(0xd65f03c0),
		undecoded:      word(0xf8408440), // MOVD.P 8(R2), R0
	},
}

func imaginary(m machine, text []byte) *program {
	types := map[uintptr]reflect.Type{typeA: reflect.TypeFor[int](), typeB: reflect.TypeFor[string]()}
	p := &program{
		machine: m, start: textAt, text: append(text, make([]byte, 0x1000)...),
		closureType:  func(addr uintptr) reflect.Type { return types[addr] },
		typeArgument: func(addr uintptr) (int, bool) { return 0, addr == allocator },
	}
	p.index()
	return p
}

func assemble(instructions []instruction) (text []byte) {
	for _, i := range instructions {
		text = append(text, i(textAt+uintptr(len(text)))...)
	}
	return text
}

func TestProof(t *testing.T) {
	for arch, d := range dialects {
		newA := []instruction{d.loadType(typeA), d.call(allocator)}
		newB := []instruction{d.loadType(typeB), d.call(allocator)}
		store := []instruction{d.loadCode, d.storeFirst, d.ret}
		then := func(i ...instruction) []instruction { return i }
		for _, c := range []struct {
			name   string
			text   []instruction
			proved bool
		}{
			{"plain", slices.Concat(newA, store), true},
			{"after another allocation", slices.Concat(newB, newA, store), true},
			{"kept across another allocation", slices.Concat(newA, then(d.spill), newB, then(d.reload), store), true},
			{"kept across a call", slices.Concat(newA, then(d.spill, d.call(hook), d.reload), store), true},
			{"built twice alike", slices.Concat(newA, store, newA, store), true},
			{"built twice differently", slices.Concat(newA, store, newB, store), false},
			{"stored in the second word", slices.Concat(newA, then(d.loadCode, d.storeSecond, d.ret)), false},
			{"stored in another object", slices.Concat(newA, then(d.loadCode, d.storeElsewhere, d.ret)), false},
			{"not an allocator", slices.Concat(then(d.loadType(typeA), d.call(hook)), store), false},
			{"lost in a call", slices.Concat(newA, then(d.call(hook)), store), false},
			{"slot overwritten", slices.Concat(newA, then(d.spill, d.overwrite, d.reload), store), false},
			{"object moved", slices.Concat(newA, then(d.clobberObject), store), false},
			{"code clobbered", slices.Concat(newA, then(d.loadCode, d.clobberCode, d.storeFirst, d.ret)), false},
			{"in the next function", slices.Concat(newA, then(d.ret), store), false},
			{"instruction not understood", slices.Concat(newA, then(d.undecoded), store), false},
		} {
			got, err := imaginary(d.machine, assemble(c.text)).layout(code)
			if c.proved && got != reflect.TypeFor[int]() || !c.proved && err == nil {
				t.Errorf("%s: %s: got %v, %v", arch, c.name, got, err)
			}
		}
	}
}

func TestSelfTestCatchesAWrongLayout(t *testing.T) {
	right, err := running()
	if err != nil {
		t.Skip(err)
	}
	wrong := *right
	wrong.closureType = func(addr uintptr) reflect.Type {
		if closureType(addr) == nil {
			return nil
		}
		return reflect.TypeFor[struct {
			F  uintptr
			X0 uint32
		}]()
	}
	if selfTest(&wrong) == nil {
		t.Error("the self-test passed")
	}
}

func FuzzProof(f *testing.F) {
	for _, d := range dialects {
		f.Add(assemble([]instruction{d.loadType(typeA), d.call(allocator), d.spill, d.reload, d.loadCode, d.storeFirst}))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, d := range dialects {
			if got, err := imaginary(d.machine, slices.Clone(text)).layout(code); (got == nil) == (err == nil) {
				t.Errorf("got %v, %v", got, err)
			}
		}
	})
}

func BenchmarkIndex(b *testing.B) {
	p, err := running()
	if err != nil {
		b.Skip(err)
	}
	b.SetBytes(int64(len(p.text)))
	for b.Loop() {
		(&program{machine: p.machine, start: p.start, text: p.text}).index()
	}
}

// The forms are the closures that someone thought of. These are all the others in this binary.
func TestEveryAllocatedClosureIsProved(t *testing.T) {
	p, err := running()
	if err != nil {
		t.Skip(err)
	}
	sites := 0
	p.machine.addressLoads(p.start, p.text, func(pc, typ uintptr) {
		if closureType(typ) == nil || !allocates(p, pc, typ) {
			return
		}
		sites++
		for _, m := range p.references {
			if code := p.start + uintptr(m.target); p.start+uintptr(m.at)-pc < maxDistance && p.proves(pc, typ, code) {
				if got, err := p.layout(code); got != closureType(typ) {
					t.Errorf("%s: got %v, %v; want %v", runtime.FuncForPC(code).Name(), got, err, closureType(typ))
				}
				return
			}
		}
		t.Errorf("no proof for a closure in %s at %#x", runtime.FuncForPC(pc).Name(), pc)
	})
	t.Logf("%d closures in %d bytes of text", sites, len(p.text))
	if sites < 100 {
		t.Error("too few were found")
	}
}

func allocates(p *program, pc, typ uintptr) bool {
	s := state{program: p, stack: map[int64]value{}}
	for i, ok := 0, true; ok && i < 8; i++ {
		pc, ok = p.machine.step(&s, pc, p.text[pc-p.start:])
		if s.registers[p.machine.argument(0)] == (value{object, typ}) {
			return true
		}
	}
	return false
}
