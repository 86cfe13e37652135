package codec

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/encoding/closure/image"
)

// A face is a place where a type has an interface. It remembers the dynamic types met there.
type face struct {
	typ   reflect.Type
	owner reflect.Type // the root type, and
	path  string       // the way from it, for errors

	byTab table[unsafe.Pointer, *dynamic]
	byTag table[uint64, *dynamic]
}

// A dynamic is a concrete type as one interface holds it.
type dynamic struct {
	typ    reflect.Type
	tab    unsafe.Pointer // the interface's first word
	direct bool           // the second word is the value, not the address of a box
	tag    uint64
	plan   *plan
	err    *TypeError // set in place of plan
	form   func() (*form, *TypeError)

	sentinels *sentinels // nil unless the type is a pointer and an error
}

// A tag names a type. Zero is nil, and the common types follow, in one byte each. Any other has
// eight bytes: the marker, a check and the type's offset in the binary. The check keeps damaged
// bytes from being followed to something that only looks like a type.
var common = [...]reflect.Type{
	nil, reflect.TypeFor[string](), reflect.TypeFor[bool](), reflect.TypeFor[int](), reflect.TypeFor[int32](),
	reflect.TypeFor[int64](), reflect.TypeFor[uint64](), reflect.TypeFor[float32](), reflect.TypeFor[float64](),
	reflect.TypeFor[[]byte](), reflect.TypeFor[[]string](), reflect.TypeFor[[]any](),
	reflect.TypeFor[map[string]any](), reflect.TypeFor[time.Time](),
}

const longTag = 0xff

func sealOffset(offset int64) uint64 {
	return uint64(uint32(offset))<<32 | hashing.Word(uint64(offset))&0xffffff00 | longTag
}

func openOffset(tag uint64) (int64, bool) {
	offset := int64(int32(tag >> 32))
	return offset, sealOffset(offset) == tag
}

func appendTag(b []byte, tag uint64) []byte {
	if tag < longTag {
		return append(b, byte(tag))
	}
	return binary.LittleEndian.AppendUint64(b, tag)
}

// held returns the type of the non-nil interface at p.
func (f *face) held(p unsafe.Pointer) *dynamic {
	tab := (*faceHeader)(p).tab
	if d, ok := f.byTab.get(tab); ok {
		return d
	}
	return f.byTab.add(tab, f.describe(reflect.NewAt(f.typ, p).Elem().Elem().Type()))
}

// cutTag reads a tag. It returns no type for a nil interface.
func (f *face) cutTag(b []byte) (*dynamic, []byte, error) {
	if len(b) == 0 || b[0] == longTag && len(b) < 8 {
		return nil, nil, errTruncated
	}
	tag, rest := uint64(b[0]), b[1:]
	switch tag {
	case 0:
		return nil, rest, nil
	case longTag:
		tag, rest = binary.LittleEndian.Uint64(b), b[8:]
	}
	if d, ok := f.byTag.get(tag); ok {
		return d, rest, nil
	}
	var t reflect.Type
	if tag < uint64(len(common)) {
		t = common[tag]
	} else if offset, ok := openOffset(tag); ok {
		var err error
		if t, err = image.TypeAt(offset); err != nil {
			return nil, nil, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	}
	if t == nil || t.Kind() == reflect.Interface || !t.Implements(f.typ) {
		return nil, nil, errMalformed
	}
	return f.byTag.add(tag, f.describe(t)), rest, nil
}

func (f *face) describe(t reflect.Type) *dynamic {
	// A zero value leaves the second word nil only if that word is the value itself.
	holder := reflect.New(f.typ)
	holder.Elem().Set(reflect.Zero(t))
	words := (*faceHeader)(holder.UnsafePointer())
	d := &dynamic{typ: t, tab: words.tab, direct: words.data == nil}
	d.form = sync.OnceValues(func() (*form, *TypeError) { return formFor(t) })

	if i := slices.Index(common[:], t); i > 0 {
		d.tag = uint64(i)
	} else if offset, ok := image.TypeOffset(t); ok {
		d.tag = sealOffset(offset)
	} else {
		d.err = refuse("", "of a type that reflect made at run time", "declare the type in the program").of(t, asRecord).behind(f)
		return d
	}
	if d.plan, d.err = planFor(t); d.err != nil {
		d.err = d.err.behind(f)
	}
	d.sentinels = sentinelsOf(d)
	return d
}

// valueAt returns the address of the value in the interface at p.
func (d *dynamic) valueAt(p unsafe.Pointer) unsafe.Pointer {
	if d.direct {
		return unsafe.Pointer(&(*faceHeader)(p).data)
	}
	return (*faceHeader)(p).data
}

// queues reports whether a value of this type goes through the graph.
func (g *graph) queues(d *dynamic) bool { return d.plan.open && !d.direct && g.inKey == 0 }

// enterBox and leaveBox surround the walk of an interface's value that is not queued.
func (g *graph) enterBox() {
	if g.inKey > 0 {
		g.inKey++
	}
}

func (g *graph) leaveBox() {
	if g.inKey > 0 {
		g.inKey--
	}
}
