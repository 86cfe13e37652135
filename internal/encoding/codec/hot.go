package codec

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// The loops here serve the commonest records: flat ones, and those with one string and at most
// one run. They give exactly the bytes and hashes of the general walks, which a test checks.

// A oneString is the layout of a string with a run before it or after it.
type oneString struct {
	size      uintptr // of the record
	text      uintptr // the string's offset
	runOff    uintptr
	runSize   uintptr // 0 if there is no run
	runBefore bool
}

func oneStringOf(p *plan) *oneString {
	o := &oneString{size: p.size}
	strings := 0
	for i := range p.steps {
		switch s := &p.steps[i]; {
		case s.kind == stepString:
			o.text = s.off
			strings++
		case (s.kind == stepRun || s.kind == stepWord) && o.runSize == 0:
			o.runOff, o.runSize, o.runBefore = s.off, s.size, strings == 0
		default:
			return nil
		}
	}
	if strings != 1 {
		return nil
	}
	return o
}

func moveRun(dst, src unsafe.Pointer, n uintptr) {
	if n == 8 {
		*(*[8]byte)(dst) = *(*[8]byte)(src)
	} else {
		move(dst, src, n)
	}
}

// scatter appends record i to bufs[to[i]], or all of them to bufs[0] if to is nil.
func (o *oneString) scatter(bufs [][]byte, base unsafe.Pointer, n int, to []uint32) {
	for i := o.scatterShort(bufs, base, 0, n, to); i < n; i = o.scatterShort(bufs, base, i+1, n, to) {
		buf, record := &bufs[partitionOf(to, i)], element(base, i, o.size)
		b, run := *buf, bytesAt(unsafe.Add(record, o.runOff), o.runSize)
		s := *(*string)(unsafe.Add(record, o.text))
		if o.runBefore {
			*buf = appendString(append(b, run...), s)
		} else {
			*buf = append(appendString(b, s), run...)
		}
	}
}

// scatterShort goes on from record i while strings and runs are short and buffers have room, and
// returns where it stopped. It makes no calls, which keeps its variables in registers.
func (o *oneString) scatterShort(bufs [][]byte, base unsafe.Pointer, i, n int, to []uint32) int {
	for ; i < n && o.runSize <= 16; i++ {
		buf, record := &bufs[partitionOf(to, i)], element(base, i, o.size)
		s := *(*string)(unsafe.Add(record, o.text))
		length, end := uintptr(len(s)), len(*buf)+1+len(s)+int(o.runSize)
		if length > 16 || end > cap(*buf) {
			break
		}
		out := unsafe.Add(baseOf(*buf), len(*buf))
		*buf = (*buf)[:end]
		text, run := unsafe.Add(out, o.runSize), uintptr(0)
		if !o.runBefore {
			text, run = out, 1+length
		}
		*(*byte)(text) = byte(length)
		if length >= 4 {
			moveShort(unsafe.Add(text, 1), unsafe.Pointer(unsafe.StringData(s)), length)
		} else if length > 0 {
			moveTiny(unsafe.Add(text, 1), unsafe.Pointer(unsafe.StringData(s)), length)
		}
		switch from := unsafe.Add(record, o.runOff); {
		case o.runSize == 8:
			*(*[8]byte)(unsafe.Add(out, run)) = *(*[8]byte)(from)
		case o.runSize >= 4:
			moveShort(unsafe.Add(out, run), from, o.runSize)
		case o.runSize > 0:
			moveTiny(unsafe.Add(out, run), from, o.runSize)
		}
	}
	return i
}

func (o *oneString) decode(src []byte, base unsafe.Pointer, n int) (int, []byte, error) {
	size, text, runOff, runSize := o.size, o.text, o.runOff, o.runSize
	var before, after uintptr = 0, runSize
	if o.runBefore {
		before, after = runSize, 0
	}
	in, pos, end := baseOf(src), uintptr(0), uintptr(len(src))
	for i := range n {
		if end-pos <= runSize {
			if pos == end {
				return i, src[pos:], nil
			}
			return i, src[pos:], errTruncated
		}
		start := pos + before + 1
		length := uint64(*(*byte)(unsafe.Add(in, start-1)))
		if length >= 0x80 {
			var width int
			if length, width = binary.Uvarint(src[start-1 : end-after]); width <= 0 {
				return i, src[pos:], errTruncated
			}
			start += uintptr(width) - 1
		}
		if length > uint64(end-after-start) {
			return i, src[pos:], errTruncated
		}
		record := element(base, i, size)
		var s string
		if length > 0 {
			s = unsafe.String((*byte)(unsafe.Add(in, start)), int(length))
		}
		*(*string)(unsafe.Add(record, text)) = s
		next := start + uintptr(length)
		if after > 0 {
			moveRun(unsafe.Add(record, runOff), unsafe.Add(in, next), after)
		} else if before > 0 {
			moveRun(unsafe.Add(record, runOff), unsafe.Add(in, pos), before)
		}
		pos = next + after
	}
	return n, src[pos:], nil
}

// scatterFlat gives the commonest sizes a copy of constant size.
func scatterFlat(bufs [][]byte, base unsafe.Pointer, size int, to []uint32) {
	switch size {
	case 8:
		scatterSized(bufs, unsafe.Slice((*[8]byte)(base), len(to)), to)
	case 16:
		scatterSized(bufs, unsafe.Slice((*[16]byte)(base), len(to)), to)
	case 24:
		scatterSized(bufs, unsafe.Slice((*[24]byte)(base), len(to)), to)
	case 32:
		scatterSized(bufs, unsafe.Slice((*[32]byte)(base), len(to)), to)
	default:
		all := bytesAt(base, uintptr(size*len(to)))
		for i, partition := range to {
			bufs[partition] = append(bufs[partition], all[i*size:][:size]...)
		}
	}
}

func scatterSized[T any](bufs [][]byte, records []T, to []uint32) {
	size := int(unsafe.Sizeof(records[0]))
	to = to[:len(records)]
	for i := range records {
		buf := &bufs[to[i]]
		end := len(*buf)
		if cap(*buf)-end < size {
			*buf = slices.Grow(*buf, size)
		}
		*(*T)(unsafe.Add(baseOf(*buf), end)) = records[i]
		*buf = (*buf)[:end+size]
	}
}

func digestFlat(p *plan, base unsafe.Pointer, n int, to []uint32) (sum uint64) {
	run := &p.steps[0]
	switch p.size {
	case 8:
		mask := maskWord(run, 0)
		for i := range n {
			sum += seal(absorb(0, load64(element(base, i, 8))&mask), to, i)
		}
	case 16:
		mask0, mask1 := maskWord(run, 0), maskWord(run, 8)
		for i := range n {
			record := element(base, i, 16)
			sum += seal(absorb(absorb(0, load64(record)&mask0), load64(unsafe.Add(record, 8))&mask1), to, i)
		}
	case 24, 32, 40, 48, 56, 64:
		return digestShallow(p, base, n, to)
	default:
		for i := range n {
			sum += seal(absorbRun(0, run, element(base, i, p.size)), to, i)
		}
	}
	return sum
}

func maskWord(run *step, off int) uint64 {
	if run.mask == nil {
		return ^uint64(0)
	}
	return binary.LittleEndian.Uint64(run.mask[off:])
}
