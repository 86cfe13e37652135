package layout

import "encoding/binary"

// arm64 decodes by hand: the few encodings that matter are single masks, and
// x/arch's disassembler keeps the offsets of memory operands to itself.
type arm64 struct{}

// stackOrZero is register 31: the stack pointer as a base, and zero as a source.
const stackOrZero = 31

func (arm64) argument(n int) int { return n }

func isADRP(w uint32) bool         { return w&0x9f000000 == 0x90000000 }
func isAddImmediate(w uint32) bool { return w&0xffc00000 == 0x91000000 }

// signed extracts a signed field of the given width whose lowest bit is at shift.
func signed(w uint32, shift, width int) int64 {
	return int64(int32(w<<(32-shift-width)) >> (32 - width))
}

func page(pc uintptr, adrp uint32) uintptr {
	return pc&^0xfff + uintptr((signed(adrp, 5, 19)<<2|int64(adrp>>29&3))<<12)
}

// addressLoads looks for ADRP followed by ADD.
func (arm64) addressLoads(start uintptr, text []byte, f func(pc, target uintptr)) {
	for i := int(-start & 3); i+8 <= len(text); i += 4 {
		if a := binary.LittleEndian.Uint32(text[i:]); isADRP(a) {
			if b := binary.LittleEndian.Uint32(text[i+4:]); isAddImmediate(b) && a&31 == b>>5&31 {
				pc := start + uintptr(i)
				f(pc, page(pc, a)+uintptr(b>>10&0xfff))
			}
		}
	}
}

func (arm64) step(s *state, pc uintptr, text []byte) (uintptr, bool) {
	if len(text) < 4 {
		return 0, false
	}
	w := binary.LittleEndian.Uint32(text)
	d, n := int(w&31), int(w>>5&31)
	var result value
	switch {
	case w>>26 == 0x05: // B
		return pc + uintptr(signed(w, 0, 26)*4), true
	case w>>26 == 0x25: // BL
		s.call(pc + uintptr(signed(w, 0, 26)*4))
		return pc + 4, true
	case w == 0xd503201f, w&0xff000010 == 0x54000000, w&0x7c000000 == 0x34000000: // NOP, B.cond, CBZ and TBZ
		return pc + 4, true
	case w&0x3b000000 == 0x39000000: // LDR and STR with a scaled offset
		size := int64(1) << (w >> 30)
		return pc + 4, w>>26&1 == 0 && transferARM(s, w>>22&3 != 0, d, n, int64(w>>10&0xfff)*size, size)
	case w&0xff800000 == 0xa9000000: // LDP and STP of words with an offset
		load, offset := w>>22&1 == 1, signed(w, 15, 7)*8
		return pc + 4, transferARM(s, load, d, n, offset, 8) && transferARM(s, load, int(w>>10&31), n, offset+8, 8)
	case isADRP(w):
		result = value{constant, page(pc, w)}
	case isAddImmediate(w):
		if v := s.registers[n]; v.kind == constant {
			result = value{constant, v.addr + uintptr(w>>10&0xfff)}
		}
	case w&0xffe0ffe0 == 0xaa0003e0: // MOV between registers
		result = s.registers[w>>16&31]
	case w&0x1c000000 == 0x10000000, w&0x0e000000 == 0x0a000000: // any other arithmetic writes only d
	default:
		return 0, false
	}
	if d == stackOrZero {
		clear(s.stack) // the stack pointer may have moved
	} else {
		s.registers[d] = result
	}
	return pc + 4, true
}

func transferARM(s *state, load bool, r, base int, offset, size int64) bool {
	switch {
	case load && r == stackOrZero: // a nil check
	case load && base == stackOrZero && size == 8:
		s.registers[r] = s.stack[offset]
	case load:
		s.registers[r] = value{}
	case base == stackOrZero:
		s.spill(offset, size, s.registers[r])
	case size == 8:
		s.store(base, offset, s.registers[r])
	}
	return true
}
