package codec

import (
	"bytes"
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Key gives the keys of one type a canonical form, a word or a string, that is the same in every process.
//
// Two keys have the same form if and only if they are equal under ==, with two exceptions that
// keep a group whole: all NaNs are one key, and times are equal if their instants are.
// Zero and minus zero come back as zero, and times in UTC unless [Key.SetZones] restores their zones.
//
// The methods read or write the key that each record is, or starts with.
type Key struct {
	Type    *record.Type
	form    *form
	word    bool
	plain   bool
	string  bool
	zoned   bool
	shallow bool
	exact   bool
}

var keys sync.Map // reflect.Type to *Key

// KeyOf returns the canonical form of a type, or a [*TypeError] if it holds pointers or channels.
func KeyOf(t *record.Type) (*Key, error) { return cached(&keys, t, compileKey) }

func compileKey(t *record.Type) (*Key, *TypeError) {
	f, err := formFor(t.Reflect())
	if err != nil {
		return nil, err
	}
	k := &Key{
		Type: t, form: f, word: true, plain: f.isPlain(), string: f.typ.Kind() == reflect.String,
		shallow: f.isShallow(),
		zoned:   f.has(partTime, partFace), exact: !f.has(partTime, partFace, partFloat32, partFloat64),
	}
	var size uintptr
	for _, p := range f.parts {
		size += p.size
		k.word = k.word && p.kind <= partFloat64 && size <= 8
	}
	return k, nil
}

// IsWord reports whether the form fits a uint64.
func (k *Key) IsWord() bool { return k.word }

// Exact reports whether keys with the same form are the same in every way.
func (k *Key) Exact() bool { return k.exact }

// Identical reports whether two keys are plainly the same, zones and all. If not, only their forms can tell.
func (k *Key) Identical(a, b record.Ref) bool {
	for i := range k.form.parts {
		p := &k.form.parts[i]
		x, y := unsafe.Add(a.Addr(), p.off), unsafe.Add(b.Addr(), p.off)
		if p.kind == partString {
			if *(*string)(x) != *(*string)(y) {
				return false
			}
		} else if !bytes.Equal(bytesAt(x, p.size), bytesAt(y, p.size)) {
			return false
		}
	}
	return true
}

func (k *Key) checkWord() {
	if !k.word {
		panic(fmt.Sprintf("codec: %v does not fit a word", k.form.typ))
	}
}

// Words sets dst[i] to the form of the key of records[i]. The key must be a word.
func (k *Key) Words(dst []uint64, records record.Batch) {
	k.checkWord()
	dst = dst[:records.Len()]
	switch size := k.Type.Size(); {
	case k.plain && size == 8:
		for i := range dst {
			dst[i] = load64(records.Addr(i))
		}
	case k.plain && size == 4:
		for i := range records.Len() {
			dst[i] = uint64(load32(records.Addr(i)))
		}
	default:
		clear(dst)
		var shift uintptr
		for _, p := range k.form.parts {
			for i := range records.Len() {
				dst[i] |= p.word(unsafe.Add(records.Addr(i), p.off)) << shift
			}
			shift += 8 * p.size
		}
	}
}

func (p *part) word(at unsafe.Pointer) uint64 {
	switch p.kind {
	case partFloat32:
		return uint64(canonical32(*(*float32)(at)))
	case partFloat64:
		return canonical64(*(*float64)(at))
	}
	return loadShort(at, p.size)
}

// SetWords is the inverse of [Key.Words].
func (k *Key) SetWords(records record.Batch, src []uint64) {
	k.checkWord()
	src = src[:records.Len()]
	var shift uintptr
	for _, p := range k.form.parts {
		for i, word := range src {
			p.setWord(unsafe.Add(records.Addr(i), p.off), word>>shift)
		}
		shift += 8 * p.size
	}
}

func (p *part) setWord(at unsafe.Pointer, word uint64) {
	if p.size == 8 {
		store64(at, word)
		return
	}
	for i := range p.size {
		*(*byte)(unsafe.Add(at, i)) = byte(word >> (8 * i))
	}
}

// Strings sets dst[i] to the form of the key of records[i]. For a string, that is the key
// itself. Otherwise it is a view into *scratch, valid until that is used again.
// It fails, with a [*TypeError], only for what an interface holds.
func (k *Key) Strings(dst []string, records record.Batch, scratch *[]byte) error {
	dst = dst[:records.Len()]
	if k.string {
		for i := range records.Len() {
			dst[i] = *(*string)(records.Addr(i))
		}
		return nil
	}
	// When b outgrows its array, the earlier views keep the old one alive.
	b := (*scratch)[:0]
	for i := 0; i < len(dst); i++ {
		if k.shallow {
			if i, b = k.form.appendShort(dst, records, i, b); i == len(dst) {
				break
			}
		}
		start := len(b)
		var err *TypeError
		if b, err = k.form.append(b, records.Addr(i), 0); err != nil {
			return err
		}
		dst[i] = view(b[start:])
	}
	*scratch = b
	return nil
}

// SetStrings is the inverse of [Key.Strings]. The keys' strings alias src.
func (k *Key) SetStrings(records record.Batch, src []string) error {
	for i, s := range src[:records.Len()] {
		if k.string {
			*(*string)(records.Addr(i)) = s
			continue
		}
		rest, err := k.form.cut(unsafe.Slice(unsafe.StringData(s), len(s)), records.Addr(i), 0)
		if err != nil {
			return err
		}
		if len(rest) > 0 {
			return errMalformed
		}
	}
	return nil
}
