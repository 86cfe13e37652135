package codec

import (
	"fmt"
	"reflect"
	"unsafe"
)

// Key gives keys of type K a canonical form, a word or a string, that is the same in every process.
//
// Two keys have the same form if and only if they are equal under ==, with two exceptions that
// keep a group whole: all NaNs are one key, and times are equal if their instants are.
// Zero and minus zero come back as zero, and times in UTC unless [SetZones] restores their zones.
//
// The functions on keys read or write the K that is each record, or that each record starts with.
type Key[K comparable] struct {
	form   *form
	word   bool
	plain  bool
	string bool
	zoned  bool
	exact  bool
}

// KeyFor returns the canonical form of K, or a [*TypeError] if K holds pointers or channels.
func KeyFor[K comparable]() (*Key[K], error) {
	return cached(func() (*Key[K], *TypeError) {
		f, err := formFor(reflect.TypeFor[K]())
		if err != nil {
			return nil, err
		}
		k := &Key[K]{form: f, word: true, plain: f.isPlain(), string: f.typ.Kind() == reflect.String}
		k.zoned, k.exact = f.has(partTime, partFace), !f.has(partTime, partFace, partFloat32, partFloat64)
		var size uintptr
		for _, p := range f.parts {
			size += p.size
			k.word = k.word && p.kind <= partFloat64 && size <= 8
		}
		return k, nil
	})
}

// IsWord reports whether the form fits a uint64.
func (k *Key[K]) IsWord() bool { return k.word }

// Exact reports whether keys with the same form are the same in every way.
func (k *Key[K]) Exact() bool { return k.exact }

// checkKeyed panics unless an R is a K or starts with one.
func checkKeyed[R, K any]() {
	record, key := reflect.TypeFor[R](), reflect.TypeFor[K]()
	for t := record; t != key; t = t.Field(0).Type {
		if t.Kind() != reflect.Struct || t.NumField() == 0 {
			panic(fmt.Sprintf("codec: %v does not start with a %v", record, key))
		}
	}
}

func (k *Key[K]) checkWord() {
	if !k.word {
		panic(fmt.Sprintf("codec: %v does not fit a word", k.form.typ))
	}
}

func keyOf[K, R any](record *R) *K { return (*K)(unsafe.Pointer(record)) }

// Words sets dst[i] to the form of the key of records[i]. The key must be a word.
func Words[R any, K comparable](k *Key[K], dst []uint64, records []R) {
	checkKeyed[R, K]()
	k.checkWord()
	dst = dst[:len(records)]
	var key K
	switch size := unsafe.Sizeof(key); {
	case k.plain && size == 8:
		for i := range records {
			dst[i] = load64(unsafe.Pointer(&records[i]))
		}
	case k.plain && size == 4:
		for i := range records {
			dst[i] = uint64(load32(unsafe.Pointer(&records[i])))
		}
	default:
		clear(dst)
		var shift uintptr
		for _, p := range k.form.parts {
			for i := range records {
				dst[i] |= p.word(unsafe.Add(unsafe.Pointer(&records[i]), p.off)) << shift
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

// SetWords is the inverse of [Words].
func SetWords[R any, K comparable](k *Key[K], records []R, src []uint64) {
	checkKeyed[R, K]()
	k.checkWord()
	src = src[:len(records)]
	var shift uintptr
	for _, p := range k.form.parts {
		for i, word := range src {
			p.setWord(unsafe.Add(unsafe.Pointer(&records[i]), p.off), word>>shift)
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

// Strings sets dst[i] to the form of the key of records[i]. If K is a string, that is the key
// itself. Otherwise it is a view into *scratch, valid until that is used again.
// It fails, with a [*TypeError], only for what an interface holds.
func Strings[R any, K comparable](k *Key[K], dst []string, records []R, scratch *[]byte) error {
	checkKeyed[R, K]()
	dst = dst[:len(records)]
	if k.string {
		for i := range records {
			dst[i] = *keyOf[string](&records[i])
		}
		return nil
	}
	// When b outgrows its array, the earlier views keep the old one alive.
	b := (*scratch)[:0]
	for i := range records {
		start := len(b)
		var err *TypeError
		if b, err = k.form.append(b, unsafe.Pointer(&records[i]), 0); err != nil {
			return err
		}
		dst[i] = view(b[start:])
	}
	*scratch = b
	return nil
}

// SetStrings is the inverse of [Strings]. The keys' strings alias src.
func SetStrings[R any, K comparable](k *Key[K], records []R, src []string) error {
	checkKeyed[R, K]()
	for i, s := range src[:len(records)] {
		if k.string {
			*keyOf[string](&records[i]) = s
			continue
		}
		rest, err := k.form.cut(unsafe.Slice(unsafe.StringData(s), len(s)), unsafe.Pointer(&records[i]), 0)
		if err != nil {
			return err
		} else if len(rest) > 0 {
			return errMalformed
		}
	}
	return nil
}
