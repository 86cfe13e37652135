package codec

import (
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/iskra-go/iskra/internal/base/hashing"
)

// Odd constants with no pattern: the fractional bits of the square roots of the first primes.
const (
	salt0 = 0x6a09e667f3bcc909
	salt1 = 0xbb67ae8584caa73b
	salt2 = 0x3c6ef372fe94f82b
	salt3 = 0xa54ff53a5f1d36f1
)

// absorb mixes a word into a running hash. Adding h back keeps it in the result even for the one
// word that zeroes the product.
func absorb(h, word uint64) uint64 {
	hi, lo := bits.Mul64(h^salt0, word^salt1)
	return hi ^ lo + h
}

// seal ends a record's hash. It mixes once more, so that differences in a sum do not cancel.
func seal(h uint64, to []uint32, i int) uint64 {
	hi, lo := bits.Mul64(h^salt2, uint64(partitionOf(to, i))<<1^salt3)
	return hi ^ lo
}

// partitionOf is 0 if to is nil.
func partitionOf(to []uint32, i int) uint32 {
	if uint(i) < uint(len(to)) {
		return to[i]
	}
	return 0
}

// absorbBytes mixes in n bytes, none of them padding.
func absorbBytes(h uint64, p unsafe.Pointer, n uintptr) uint64 {
	switch {
	case n <= 8:
		return absorb(h, loadShort(p, n))
	case n > 64:
		return absorb(h, hashing.String(view(bytesAt(p, n))))
	}
	for off := uintptr(0); off < n-8; off += 8 {
		h = absorb(h, load64(unsafe.Add(p, off)))
	}
	return absorb(h, load64(unsafe.Add(p, n-8)))
}

func absorbString(h uint64, s string) uint64 {
	switch {
	case hashing.Wide(s):
		return absorbShort(h, hashing.PackWide(s))
	case len(s) <= hashing.MaxShort:
		return absorbShort(h, hashing.Pack(s))
	}
	// The length is spread over the word, or it could cancel against the string's bytes.
	h += uint64(len(s)) * salt2
	return absorbBytes(h, unsafe.Pointer(unsafe.StringData(s)), uintptr(len(s)))
}

func absorbShort(h uint64, s hashing.Short) uint64 { return absorb(h^s.Lo, s.Hi) }

func absorbRun(h uint64, s *step, p unsafe.Pointer) uint64 {
	if s.mask == nil {
		return absorbBytes(h, p, s.size)
	}
	mask := baseOf(s.mask)
	for off := uintptr(0); off < s.size; off += 8 {
		n := min(8, s.size-off)
		h = absorb(h, loadShort(unsafe.Add(p, off), n)&loadShort(unsafe.Add(mask, off), n))
	}
	return h
}

// A digester hashes records so that the order of a map's entries does not matter.
//
// That order does decide the order of the queue, so queued objects cannot be chained one after
// another. Instead each is hashed by itself, starting from a label that sums the running hashes
// at all the references to it from the level above, and the results are summed. The queue is
// breadth-first, so a label is complete before it is used.
type digester struct {
	graph
	labels    []uint64 // of the queued objects
	nextLevel int      // the objects from here on may still gain references from above
	sum       uint64   // of the present record's queued objects and back references
	scratch   []byte
}

func (g *digester) records(p *plan, base unsafe.Pointer, n int, to []uint32) (sum uint64) {
	for i := range n {
		h := g.values(0, p, element(base, i, p.size), 1)
		if len(g.objects) > 0 {
			h = absorb(h, g.drain())
		}
		sum += seal(h, to, i)
	}
	return sum
}

func (g *digester) drain() uint64 {
	for i := 0; g.has(i); i++ {
		if i == g.nextLevel {
			g.nextLevel = len(g.objects)
		}
		h := g.contents(g.labels[i], g.objects[i])
		g.sum += hashing.Word(h)
	}
	sum := g.sum
	g.reset()
	g.labels, g.nextLevel, g.sum = g.labels[:0], 0, 0
	return sum
}

func (g *digester) values(h uint64, p *plan, base unsafe.Pointer, n int) uint64 {
	if p.dense {
		return absorbBytes(h, base, uintptr(n)*p.size)
	}
	for i := range n {
		value := element(base, i, p.size)
		for j := range p.steps {
			s := &p.steps[j]
			at := unsafe.Add(value, s.off)
			switch s.kind {
			case stepWord:
				h = absorb(h, load64(at))
			case stepRun:
				h = absorbRun(h, s, at)
			case stepString:
				h = absorbString(h, *(*string)(at))
			case stepSlice, stepPointer, stepMap:
				h = g.reference(h, s.target(at))
			case stepArray:
				h = g.values(h, s.elem, at, s.len)
			case stepFace:
				h = g.face(h, s.face, at)
			case stepLeaf:
				g.scratch = s.leaf.append(g.scratch[:0], at, true)
				h = absorbString(h, view(g.scratch))
			}
		}
	}
	return h
}

func (g *digester) reference(h uint64, o object) uint64 {
	if o.at == nil {
		return absorb(h, 0)
	}
	h = absorb(h, newObject(o.n))
	if !o.queued() {
		return g.contents(h, o)
	}
	switch i, first := g.meet(o); {
	case first:
		g.labels = append(g.labels, hashing.Word(h))
	case i >= g.nextLevel:
		g.labels[i] += hashing.Word(h)
	default:
		g.sum += hashing.Mix(h, g.labels[i])
	}
	return h
}

func (g *digester) contents(h uint64, o object) uint64 {
	if o.n != isMap {
		return g.values(h, o.plan, o.at, o.n)
	}
	var sum uint64
	cell := g.cell(o.plan)
	var entries reflect.MapIter
	for entries.Reset(o.asMap()); cell.next(&entries); {
		g.inKey++
		key := g.values(h, o.plan.key, cell.keyAt, 1)
		g.inKey--
		sum += hashing.Word(g.values(key, o.plan.value, cell.valueAt, 1))
	}
	return absorb(h, sum)
}

func (g *digester) face(h uint64, f *face, at unsafe.Pointer) uint64 {
	if (*faceHeader)(at).tab == nil {
		return absorb(h, 0)
	}
	d := f.held(at)
	h = absorb(h, d.tag)
	switch {
	case d.err != nil:
		return h
	case g.queues(d):
		return g.reference(h, object{d.valueAt(at), 1, d.plan})
	}
	return g.values(h, d.plan, d.valueAt(at), 1)
}
