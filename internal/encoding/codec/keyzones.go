package codec

import (
	"slices"
	"time"
	"unsafe"

	"github.com/iskra-go/iskra/internal/encoding/record"
)

// A time's zone is no part of a key's form, since it has no say in which keys are equal. It travels
// beside the form, so that a key can come out in the zone in which it went in.

// Zoned reports whether a key may hold a time.
func (k *Key) Zoned() bool { return k.zoned }

// Zones sets dst[i] to the zones of the times in the key of records[i], as a view into *scratch.
// [Key.Strings] must have accepted the keys.
func (k *Key) Zones(dst []string, records record.Batch, scratch *[]byte) {
	b := (*scratch)[:0]
	add := func(t *time.Time) { b = appendZone(b, t.Location(), true) }
	for i := range records.Len() {
		start := len(b)
		k.form.eachTime(records.Addr(i), add)
		dst[i] = view(b[start:])
	}
	*scratch = b
}

// SetZones is the inverse of [Key.Zones], for keys that [Key.SetStrings] has just made.
// An empty string leaves a key's times in UTC.
func (k *Key) SetZones(records record.Batch, src []string) (err error) {
	var b []byte
	set := func(t *time.Time) {
		if len(b) == 0 || err != nil {
			return
		}
		var zone *time.Location
		if zone, b, err = cutZone(b); zone != nil {
			*t = t.In(zone)
		}
	}
	for i, s := range src[:records.Len()] {
		b = unsafe.Slice(unsafe.StringData(s), len(s))
		k.form.eachTime(records.Addr(i), set)
	}
	return err
}

// eachTime visits the times in the value at key.
func (f *form) eachTime(key unsafe.Pointer, visit func(*time.Time)) {
	for i := range f.parts {
		p := &f.parts[i]
		at := unsafe.Add(key, p.off)
		switch p.kind {
		case partTime:
			visit((*time.Time)(at))
		case partArray:
			for j := range p.len {
				p.elem.eachTime(element(at, j, p.elem.typ.Size()), visit)
			}
		case partFace:
			if (*faceHeader)(at).tab == nil {
				continue
			}
			d := p.face.held(at)
			if held, err := d.form(); err == nil {
				held.eachTime(d.valueAt(at), visit)
			}
		}
	}
}

// has reports whether the form has a part of one of these kinds.
func (f *form) has(kinds ...partKind) bool {
	return slices.ContainsFunc(f.parts, func(p part) bool {
		return slices.Contains(kinds, p.kind) || p.kind == partArray && p.elem.has(kinds...)
	})
}
