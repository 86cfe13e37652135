package codec

import (
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"time"
	"unique"
	"unsafe"

	"pgregory.net/rapid"
)

type tree struct {
	label    string
	children []tree
	parent   *tree
	notes    map[string]*tree
}

type padded struct {
	a uint8
	b int64
	c uint16
}

type pair[K, V any] struct {
	Key   K
	Value V
}

func typesOf(values ...any) (types []reflect.Type) {
	for _, v := range values {
		types = append(types, reflect.TypeOf(v))
	}
	return types
}

var (
	orderedTypes = typesOf(false, 0, int8(0), int16(0), int32(0), uint8(0), uint16(0), uint32(0), uint64(0),
		float32(0), 0.0, "", padded{}, struct{}{}, time.Time{}, [3]byte{}, [11]byte{})
	keyTypes = append(typesOf(complex64(0), 0i, netip.Addr{}, unique.Handle[string]{}), orderedTypes...)
	// Interfaces hold only types that are in the binary.
	heldKeys = typesOf(0, "", 0.0, int8(0), padded{}, struct{}{}, time.Time{}, pair[any, string]{}, unique.Handle[string]{})
	held     = append(typesOf([]any{}, map[string]any{}, map[any]int{}, &padded{}, tree{}, &tree{}, []string{}, struct{ p *int }{}), heldKeys...)
	anyType  = reflect.TypeFor[any]()
	zones    = []*time.Location{time.UTC, time.Local, time.FixedZone("", 3600), time.FixedZone("X", -5400)}
)

// randomType builds arrays and structs over the given types, and references too if asked.
func randomType(t *rapid.T, base []reflect.Type, references bool, depth int) reflect.Type {
	choices := 3
	if references {
		choices = 6
	}
	inner := func() reflect.Type { return randomType(t, base, references, depth-1) }
	switch choice := rapid.IntRange(0, choices).Draw(t, "kind"); {
	case depth == 0 || choice == 0:
		return rapid.SampledFrom(base).Draw(t, "base")
	case choice == 1:
		return reflect.ArrayOf(rapid.SampledFrom([]int{0, 1, 2, 5, 9}).Draw(t, "len"), inner())
	case choice <= 3:
		fields := make([]reflect.StructField, rapid.IntRange(1, 4).Draw(t, "fields"))
		for i := range fields {
			fields[i] = reflect.StructField{Name: fmt.Sprint("f", i), PkgPath: "codec", Type: inner()}
		}
		return reflect.StructOf(fields)
	case choice == 4:
		return reflect.SliceOf(inner())
	case choice == 5:
		return reflect.PointerTo(inner())
	}
	return reflect.MapOf(rapid.SampledFrom(append(typesOf(0, "", padded{}, pair[string, int8]{}), anyType)).Draw(t, "key"), inner())
}

// A filler draws values. They come from small sets, so that equal ones are common.
type filler struct {
	t     *rapid.T
	key   bool // interfaces hold only comparable types
	noNaN bool // so that reflect.DeepEqual can judge
}

func (f filler) pick(n int) int { return rapid.IntRange(0, n-1).Draw(f.t, "choice") }

func (f filler) text() string {
	return rapid.OneOf(rapid.SampledFrom([]string{"", "a", "a\x00", "abcdefgh", "abcdefghi"}), rapid.String(), rapid.StringN(100, 200, -1)).Draw(f.t, "text")
}

func (f filler) float() float64 {
	floats := []float64{0, math.Copysign(0, -1), 1.5, -1.5, math.Inf(1), math.Inf(-1), math.NaN(), -math.NaN()}
	if f.noNaN {
		floats = floats[:6]
	}
	return floats[f.pick(len(floats))]
}

func (f filler) fill(v reflect.Value, depth int) {
	v = reflect.NewAt(v.Type(), unsafe.Pointer(v.UnsafeAddr())).Elem()
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		seconds := []int64{0, 1, -1, 1 << 40, 1<<40 + 1, -1 << 40, time.Time{}.Unix()}
		*p = time.Unix(seconds[f.pick(len(seconds))], int64(f.pick(2))).In(internZone(zones[f.pick(len(zones))]))
		return
	case *netip.Addr:
		*p, _ = netip.ParseAddr([]string{"", "10.0.0.1", "::ffff:10.0.0.1", "fe80::1%eth0"}[f.pick(4)])
		return
	case *unique.Handle[string]:
		if f.pick(3) > 0 {
			*p = unique.Make(f.text())
		}
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(f.pick(2) == 1)
	case v.CanInt():
		v.SetInt(rapid.OneOf(rapid.SampledFrom([]int64{0, -1, math.MinInt64}), rapid.Int64()).Draw(f.t, "int"))
	case v.CanUint():
		v.SetUint(rapid.OneOf(rapid.SampledFrom([]uint64{0, math.MaxUint64}), rapid.Uint64()).Draw(f.t, "uint"))
	case v.CanFloat():
		v.SetFloat(f.float())
	case v.CanComplex():
		v.SetComplex(complex(f.float(), f.float()))
	case kind == reflect.String:
		v.SetString(f.text())
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			f.fill(field, depth)
		}
	case kind == reflect.Array:
		for _, elem := range v.Seq2() {
			f.fill(elem, depth)
		}
	case depth == 0 || f.pick(4) == 0: // nil
	case kind == reflect.Pointer:
		v.Set(f.value(v.Type().Elem(), depth-1).Addr())
	case kind == reflect.Slice:
		n := f.pick(4)
		v.Set(reflect.MakeSlice(v.Type(), n, n+f.pick(2)))
		for _, elem := range v.Seq2() {
			f.fill(elem, depth-1)
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range f.pick(4) {
			keys := f
			keys.key = true
			v.SetMapIndex(keys.value(v.Type().Key(), depth-1), f.value(v.Type().Elem(), depth-1))
		}
	case f.key:
		v.Set(f.value(heldKeys[f.pick(len(heldKeys))], depth-1))
	default:
		v.Set(f.value(held[f.pick(len(held))], depth-1))
	}
}

func (f filler) value(t reflect.Type, depth int) reflect.Value {
	v := reflect.New(t).Elem()
	f.fill(v, depth)
	return v
}

// internZone returns the pointer that decoding gives for a zone, so that == holds across the codec.
func internZone(zone *time.Location) *time.Location {
	zone, _, _ = cutZone(appendZone(nil, zone, false))
	return zone
}

func valuesOf[T any](t *rapid.T, n int) []T {
	records := make([]T, n)
	for i := range records {
		filler{t: t, noNaN: true}.fill(reflect.ValueOf(&records[i]).Elem(), 3)
	}
	return records
}

// scribble changes everything mutable that v refers to.
func scribble(v reflect.Value) {
	if v.CanAddr() {
		v = reflect.NewAt(v.Type(), unsafe.Pointer(v.UnsafeAddr())).Elem()
	} else {
		holder := reflect.New(v.Type()).Elem()
		holder.Set(v)
		v = holder
	}
	if l, _ := leafFor(v.Type(), ""); l != nil {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			scribble(field)
		}
	case reflect.Array, reflect.Slice, reflect.Map:
		for _, elem := range v.Seq2() {
			scribble(elem)
		}
		if v.Kind() != reflect.Array {
			v.Clear()
		}
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			scribble(v.Elem())
		}
	}
	v.SetZero()
}
