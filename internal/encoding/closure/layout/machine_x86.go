package layout

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

type amd64 struct{}

func (amd64) argument(n int) int { return [...]int{0, 3}[n] } // AX, BX

// addressLoads looks for LEAQ offset(RIP), R without decoding what lies between.
func (amd64) addressLoads(start uintptr, text []byte, f func(pc, target uintptr)) {
	const length, opcode = 7, 0x8d
	for i := 0; i+length <= len(text); i++ {
		skip := bytes.IndexByte(text[i+1:], opcode)
		i += skip
		if skip < 0 || i+length > len(text) {
			return
		}
		if text[i]&0xfb == 0x48 && text[i+2]&0xc7 == 0x05 {
			pc := start + uintptr(i)
			f(pc, pc+length+uintptr(int32(binary.LittleEndian.Uint32(text[i+3:]))))
		}
	}
}

func (amd64) step(s *state, pc uintptr, text []byte) (uintptr, bool) {
	inst, err := x86asm.Decode(text, 64)
	if err != nil {
		return 0, false
	}
	next := pc + uintptr(inst.Len)
	to, from := inst.Args[0], inst.Args[1]
	switch inst.Op {
	case x86asm.CALL, x86asm.JMP:
		distance, direct := to.(x86asm.Rel)
		if inst.Op == x86asm.JMP {
			return next + uintptr(distance), direct
		}
		s.call(next + uintptr(distance))
		return next, direct
	case x86asm.LEA:
		var v value
		if m, ok := from.(x86asm.Mem); ok && m.Base == x86asm.RIP {
			v = value{constant, next + uintptr(int32(m.Disp))}
		}
		return next, writeX86(s, to, 0, v)
	case x86asm.MOV:
		return next, writeX86(s, to, inst.MemBytes, readX86(s, from))
	case x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.MOVUPS, x86asm.MOVSD_XMM, x86asm.MOVSS, x86asm.XORPS,
		x86asm.XOR, x86asm.ADD, x86asm.SUB, x86asm.AND, x86asm.OR, x86asm.INC, x86asm.DEC, x86asm.NEG, x86asm.SHL, x86asm.SHR, x86asm.SAR:
		return next, writeX86(s, to, inst.MemBytes, value{})
	case x86asm.NOP, x86asm.TEST, x86asm.CMP, x86asm.JE, x86asm.JNE:
		return next, true
	}
	return 0, false
}

func wholeX86(r x86asm.Reg) (int, bool) {
	return int(r - x86asm.RAX), x86asm.RAX <= r && r <= x86asm.R15
}

func readX86(s *state, from x86asm.Arg) value {
	switch from := from.(type) {
	case x86asm.Reg:
		if r, ok := wholeX86(from); ok {
			return s.registers[r]
		}
	case x86asm.Mem:
		if from.Base == x86asm.RSP && from.Index == 0 {
			return s.stack[from.Disp]
		}
	}
	return value{}
}

func writeX86(s *state, to x86asm.Arg, size int, v value) bool {
	switch to := to.(type) {
	case x86asm.Reg:
		switch r, whole := wholeX86(to); {
		case to == x86asm.RSP:
			return false
		case whole:
			s.registers[r] = v
		case x86asm.EAX <= to && to <= x86asm.R15L:
			s.registers[to-x86asm.EAX] = value{}
		case to < x86asm.EAX: // a byte or two of some register
			clear(s.registers[:])
		}
	case x86asm.Mem:
		switch base, ok := wholeX86(to.Base); {
		case to.Base == x86asm.RSP && to.Index == 0:
			s.spill(to.Disp, int64(size), v)
		case to.Base == x86asm.RSP:
			clear(s.stack)
		case ok && to.Index == 0 && to.Segment == 0 && size == 8:
			s.store(base, to.Disp, v)
		}
	}
	return true
}
