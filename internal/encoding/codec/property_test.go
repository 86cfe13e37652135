package codec

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"testing"
	"time"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/iskra-go/iskra/internal/encoding/record"
)

// The general walks take a plan, so they can be tried on types made at run time.
func TestRandomTypes(t *testing.T) {
	base := append([]reflect.Type{anyType, reflect.TypeFor[tree]()}, keyTypes...)
	rapid.Check(t, func(t *rapid.T) {
		typ := randomType(t, base, true, 3)
		p, refused := planFor(typ)
		if refused != nil {
			t.Fatal(refused)
		}
		const n = 3
		array := reflect.ArrayOf(n, typ)
		f := filler{t: t, noNaN: true}
		in, out := f.value(array, 3), f.value(array, 1)
		at := func(v reflect.Value) unsafe.Pointer { return v.Addr().UnsafePointer() }
		digest := func(v reflect.Value) uint64 { return new(digester).records(p, at(v), n, nil) }
		same := func(what string, v reflect.Value) {
			if !reflect.DeepEqual(v.Interface(), out.Interface()) || digest(v) != digest(out) {
				t.Fatalf("%s of %v:\n%#v\nwant\n%#v", what, typ, v, out)
			}
		}

		var e encoder
		src := e.records(nil, p, at(in), n)
		if got, rest, err := new(decoder).records(src, p, at(out), n); e.err != nil || got != n || len(rest) != 0 || err != nil {
			t.Fatalf("%v: %d records, %d bytes left, %v, %v", typ, got, len(rest), e.err, err)
		}
		same("round trip", in)
		cut := src[:rapid.IntRange(0, len(src)-1).Draw(t, "cut")]
		if got, _, _ := new(decoder).records(cut, p, reflect.New(array).UnsafePointer(), n); got == n {
			t.Fatalf("%v: decoded every record from %d of %d bytes", typ, len(cut), len(src))
		}

		clone := reflect.New(array).Elem()
		clone.Set(in)
		(&cloner{arena: new(Arena)}).records(p, at(clone), n)
		scribble(in)
		same("clone", clone)

		// Once detached, decoded records survive the loss of their bytes.
		(&cloner{arena: new(Arena), owned: true}).records(p, at(out), n)
		clear(src)
		same("detached copy", clone)
	})
}

func TestShapes(t *testing.T) {
	testShape[int](t)
	testShape[uint8](t)
	testShape[struct{}](t)
	testShape[[3]uint16](t)
	testShape[pair[int32, float64]](t)
	testShape[padded](t)
	testShape[[20]int64](t)
	testShape[string](t)
	testShape[pair[string, int]](t)
	testShape[pair[string, bool]](t)
	testShape[pair[string, padded]](t)
	testShape[pair[int, string]](t)
	testShape[pair[[3]byte, string]](t)
	testShape[pair[string, string]](t)
	testShape[pair[pair[string, string], [6]float64]](t)
	testShape[pair[pair[padded, string], pair[[3]byte, string]]](t)
	testShape[pair[[9]int64, pair[string, time.Time]]](t)
	testShape[pair[int, []int32]](t)
	testShape[pair[string, []padded]](t)
	testShape[[]float64](t)
	testShape[[]struct{}](t)
	testShape[any](t)
}

// testShape checks the exported methods, and that the special loops agree with the general walks.
func testShape[T any](t *testing.T) {
	c := must(For[T]())
	t.Run(reflect.TypeFor[T]().String(), rapid.MakeCheck(func(t *rapid.T) {
		records := valuesOf[T](t, rapid.IntRange(0, 6).Draw(t, "n"))
		to := rapid.SliceOfN(rapid.Uint32Range(0, 2), len(records), len(records)).Draw(t, "to")
		src := must(c.Append(nil, records))
		if got, want := uint64(c.Digest(records, to)), new(digester).records(c.plan, baseOf(records), len(records), to); got != want {
			t.Fatalf("digest %x, the general walk gives %x", got, want)
		}
		if want := new(encoder).records(nil, c.plan, baseOf(records), len(records)); !c.plan.open && !bytes.Equal(src, want) {
			t.Fatalf("encoded as %x, the general walk gives %x", src, want)
		}

		bufs, want := make([][]byte, 3), make([][]T, 3)
		if err := c.Scatter(bufs, records, to); err != nil {
			t.Fatal(err)
		}
		for i, r := range records {
			want[to[i]] = append(want[to[i]], r)
		}
		for i, buf := range append(bufs, src) {
			if got, want := decodeAll(t, c, buf), append(want, records)[i]; len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
				t.Fatalf("buffer %d holds %v, want %v", i, got, want)
			}
		}
		for end := range min(len(src), 40) {
			n, rest, err := c.Decode(make([]T, len(records)), slices.Clone(src[:end]))
			if n == len(records) || (err == nil) != (len(rest) == 0) {
				t.Fatalf("%d of %d bytes gave %d records, %d bytes left and error %v", end, len(src), n, len(rest), err)
			}
		}
	}))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func decodeAll[T any](t rapid.TB, c typedCodec[T], src []byte) (records []T) {
	t.Helper()
	for batch := make([]T, 2); len(src) > 0; {
		n, rest, err := c.Decode(batch, src)
		if err != nil {
			t.Fatal(err)
		}
		records, src = append(records, batch[:n]...), rest
	}
	return records
}

// sameKey is == with the exceptions that Key states.
func sameKey(a, b reflect.Value) bool {
	if a.Type() != b.Type() {
		return false
	}
	switch l, _ := leafFor(a.Type(), ""); {
	case a.Type() == reflect.TypeFor[time.Time]():
		return instantOf(a) == instantOf(b)
	case l != nil:
		return a.Equal(b)
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float()) == 0
	case a.CanComplex():
		return cmp.Compare(real(a.Complex()), real(b.Complex())) == 0 && cmp.Compare(imag(a.Complex()), imag(b.Complex())) == 0
	case a.Kind() == reflect.Interface && !a.IsNil() && !b.IsNil():
		return sameKey(a.Elem(), b.Elem())
	case a.Kind() == reflect.Struct || a.Kind() == reflect.Array:
		return slices.EqualFunc(partsOf(a), partsOf(b), sameKey)
	}
	return a.Equal(b)
}

// instantOf reads the fields of a time that has no monotonic reading, and may be unexported.
func instantOf(t reflect.Value) [2]int64 {
	return [2]int64{t.FieldByName("ext").Int(), int64(t.FieldByName("wall").Uint())}
}

func partsOf(v reflect.Value) (parts []reflect.Value) {
	if v.Kind() == reflect.Struct {
		for _, field := range v.Fields() {
			parts = append(parts, field)
		}
		return parts
	}
	for _, elem := range v.Seq2() {
		parts = append(parts, elem)
	}
	return parts
}

func TestFormsOfRandomTypes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typ := randomType(t, append([]reflect.Type{anyType}, keyTypes...), false, 2)
		f, refused := formFor(typ)
		if refused != nil {
			t.Fatal(refused)
		}
		var keys []reflect.Value
		var forms [][]byte
		for range 6 {
			key, back := filler{t: t, key: true}.value(typ, 2), reflect.New(typ)
			b, refused := f.append(nil, key.Addr().UnsafePointer(), 0)
			if rest, err := f.cut(b, back.UnsafePointer(), 0); refused != nil || err != nil || len(rest) > 0 || !sameKey(key, back.Elem()) {
				t.Fatalf("%#v came back as %#v (%v, %v)", key, back.Elem(), refused, err)
			}
			keys, forms = append(keys, key), append(forms, b)
			for i := range keys {
				if sameKey(keys[i], key) != bytes.Equal(forms[i], b) {
					t.Fatalf("%#v has form %x and %#v has form %x", keys[i], forms[i], key, b)
				}
			}
		}
	})
}

func TestKeysByStride(t *testing.T) {
	testKey[int](t, true)
	testKey[int32](t, true)
	testKey[int8](t, true)
	testKey[float64](t, true)
	testKey[complex64](t, true)
	testKey[struct{}](t, true)
	testKey[[7]byte](t, true)
	testKey[pair[bool, pair[float32, int16]]](t, true)
	testKey[padded](t, false)
	testKey[string](t, false)
	testKey[pair[string, string]](t, false)
	testKey[pair[int, int]](t, false)
	testKey[pair[[3]byte, pair[string, int16]]](t, false)
	testKey[any](t, false)
}

func testKey[K comparable](t *testing.T, word bool) {
	k := must(KeyOf(record.TypeOf[K]()))
	if k.IsWord() != word {
		t.Fatalf("%v: IsWord() = %v", reflect.TypeFor[K](), !word)
	}
	rapid.Check(t, func(t *rapid.T) {
		const n = 5
		in, fromStrings, fromWords := make([]pair[K, string], n), make([]pair[K, int], n), make([]K, n)
		key := func(k *K) reflect.Value { return reflect.ValueOf(k).Elem() }
		for i := range in {
			filler{t: t, key: true}.fill(key(&in[i].Key), 2)
		}
		forms, words := make([]string, n), make([]uint64, n)
		scratch := make([]byte, rapid.IntRange(0, 300).Draw(t, "scratch"))
		if err := cmp.Or(k.Strings(forms, record.Of(in), &scratch), k.SetStrings(record.Of(fromStrings), forms)); err != nil {
			t.Fatal(err)
		}
		if word {
			k.Words(words, record.Of(in))
			k.SetWords(record.Of(fromWords), words)
		}
		for i := range in {
			a := key(&in[i].Key)
			if want, _ := k.form.append(nil, unsafe.Pointer(&in[i].Key), 0); !k.string && forms[i] != string(want) {
				t.Fatalf("%v has the form %q, and the general walk gives %q", a, forms[i], want)
			}
			if !sameKey(a, key(&fromStrings[i].Key)) || word && !sameKey(a, key(&fromWords[i])) {
				t.Fatalf("%v came back as %v and %v", a, fromStrings[i].Key, fromWords[i])
			}
			if same := sameKey(a, key(&in[0].Key)); same != (forms[i] == forms[0]) || word && same != (words[i] == words[0]) {
				t.Fatalf("%v and %v: forms %q, words %x", in[0].Key, a, forms, words)
			}
		}
	})
}

func compareValues(a, b reflect.Value) int {
	switch {
	case a.Type() == reflect.TypeFor[time.Time]():
		return (*time.Time)(unsafe.Pointer(a.UnsafeAddr())).Compare(*(*time.Time)(unsafe.Pointer(b.UnsafeAddr())))
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	case a.Kind() == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case a.Kind() == reflect.Bool:
		rank := map[bool]int{true: 1}
		return rank[a.Bool()] - rank[b.Bool()]
	}
	return slices.CompareFunc(partsOf(a), partsOf(b), compareValues)
}

func TestOrdersOfRandomTypes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typ := randomType(t, orderedTypes, false, 2)
		kind := record.TypeFor(typ)
		o, refused := OrderOf(kind)
		if refused != nil {
			t.Fatal(refused)
		}
		keys, batch, prefixes := make([]reflect.Value, 6), kind.Make(6), make([]uint64, 6)
		for i := range keys {
			keys[i] = filler{t: t}.value(typ, 0)
			kind.Value(batch.At(i)).Set(keys[i])
		}
		o.Prefixes(prefixes, batch)
		for i, a := range keys {
			for j, b := range keys {
				want, byPrefix := compareValues(a, b), cmp.Compare(prefixes[i], prefixes[j])
				if got := o.Compare(batch.At(i), batch.At(j)); got != want || byPrefix != want && (byPrefix != 0 || o.Exact()) {
					t.Fatalf("%#v against %#v: Compare gives %d and the prefixes %d, want %d", a, b, got, byPrefix, want)
				}
			}
		}
	})
}
