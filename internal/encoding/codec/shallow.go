package codec

import (
	"slices"
	"unsafe"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// The loops here serve shallow records and keys: structs of numbers and strings, as rows of a table are.
// Like those for the commonest records, they give exactly the bytes and hashes of the general walks.

func isShallow(p *plan) bool {
	return len(p.steps) > 0 && !slices.ContainsFunc(p.steps, func(s step) bool {
		return s.kind != stepWord && s.kind != stepRun && s.kind != stepString && s.kind != stepLeaf
	})
}

// digestShallow takes a step for many records before the next step. Each record's hash is
// a chain of multiplications, and this way the processor works on several chains at once.
func digestShallow(p *plan, base unsafe.Pointer, n int, to []uint32) (sum uint64) {
	var room [128]uint64
	var scratch []byte
	for first := 0; first < n; first += len(room) {
		hashes := room[:min(len(room), n-first)]
		clear(hashes)
		for j := range p.steps {
			s := &p.steps[j]
			at := unsafe.Add(element(base, first, p.size), s.off)
			switch {
			case s.kind == stepString:
				absorbStrings(hashes, at, p.size)
			case s.kind == stepLeaf:
				for i, h := range hashes {
					scratch = s.leaf.append(scratch[:0], element(at, i, p.size), true)
					hashes[i] = absorbString(h, view(scratch))
				}
			case s.size%8 == 0 && s.size <= 64:
				off := 0
				for ; s.mask == nil && off+24 <= int(s.size); off += 24 {
					absorbTriples(hashes, unsafe.Add(at, off), p.size)
				}
				for ; off < int(s.size); off += 8 {
					absorbWords(hashes, unsafe.Add(at, off), p.size, maskWord(s, off))
				}
			default:
				for i, h := range hashes {
					hashes[i] = absorbRun(h, s, element(at, i, p.size))
				}
			}
		}
		for i, h := range hashes {
			sum += seal(h, to, first+i)
		}
	}
	return sum
}

// absorbWords is not inlined, because its caller has no registers to spare.
//
//go:noinline
func absorbWords(hashes []uint64, at unsafe.Pointer, stride uintptr, mask uint64) {
	for i, h := range hashes {
		hashes[i] = absorb(h, load64(element(at, i, stride))&mask)
	}
}

//go:noinline
func absorbTriples(hashes []uint64, at unsafe.Pointer, stride uintptr) {
	for i, h := range hashes {
		p := element(at, i, stride)
		hashes[i] = absorb(absorb(absorb(h, load64(p)), load64(unsafe.Add(p, 8))), load64(unsafe.Add(p, 16)))
	}
}

func absorbStrings(hashes []uint64, at unsafe.Pointer, stride uintptr) {
	for i, h := range hashes {
		if s := *(*string)(element(at, i, stride)); hashing.Wide(s) { // a call would be most of the work
			hashes[i] = absorbShort(h, hashing.PackWide(s))
		} else {
			hashes[i] = absorbString(h, s)
		}
	}
}

// mostShort is the longest string or run that [form.appendShort] copies.
const mostShort = 16

func (f *form) isShallow() bool {
	return len(f.parts) > 0 && !slices.ContainsFunc(f.parts, func(p part) bool {
		return p.kind != partString && (p.kind != partBytes || p.size > mostShort)
	})
}

// appendShort goes on from key i of a shallow form while its strings are short and b has room, and
// returns where it stopped. It makes no calls, which keeps its variables in registers.
func (f *form) appendShort(dst []string, keys record.Batch, i int, b []byte) (int, []byte) {
	out, end := baseOf(b), uintptr(len(b))
	room := cap(b) - len(f.parts)*(1+mostShort)
	for ; i < len(dst) && int(end) < room; i++ {
		start := end
		for j := range f.parts {
			p := &f.parts[j]
			from, n := unsafe.Add(keys.Addr(i), p.off), p.size
			if p.kind == partString {
				s := *(*string)(from)
				if len(s) > mostShort {
					return i, b[:start]
				}
				from, n = unsafe.Pointer(unsafe.StringData(s)), uintptr(len(s))
				*(*byte)(unsafe.Add(out, end)) = byte(n)
				end++
			}
			switch {
			case n == 1:
				*(*byte)(unsafe.Add(out, end)) = *(*byte)(from)
			case n >= 4:
				moveShort(unsafe.Add(out, end), from, n)
			case n > 0:
				moveTiny(unsafe.Add(out, end), from, n)
			}
			end += n
		}
		dst[i] = unsafe.String((*byte)(unsafe.Add(out, start)), end-start)
	}
	return i, b[:end]
}
