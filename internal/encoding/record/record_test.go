package record

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"
	"time"
)

// randomType draws a type of every shape of part, at every alignment.
func randomType(rnd *rand.Rand, depth int) reflect.Type {
	leaves := []any{int8(0), int16(0), int32(0), 0, 0.0, "", []int(nil), new(int), [3]byte{}, [77]byte{}, struct{}{}}
	switch kind := rnd.IntN(6); {
	case depth > 0 && kind < 3:
		fields := make([]reflect.StructField, rnd.IntN(6))
		for i := range fields {
			fields[i] = reflect.StructField{Name: "F" + strconv.Itoa(i), Type: randomType(rnd, depth-1)}
		}
		return reflect.StructOf(fields)
	case depth > 0 && kind == 3:
		return reflect.ArrayOf(rnd.IntN(2*mostParts), randomType(rnd, 0))
	case rnd.IntN(len(leaves)) == 0:
		return reflect.TypeFor[any]()
	}
	return reflect.TypeOf(leaves[rnd.IntN(len(leaves))])
}

func fill(rnd *rand.Rand, v reflect.Value) {
	switch n := rnd.Int64(); v.Kind() {
	case reflect.Struct:
		for _, f := range v.Fields() {
			fill(rnd, f)
		}
	case reflect.Array:
		for i := range v.Len() {
			fill(rnd, v.Index(i))
		}
	case reflect.String:
		v.SetString(fmt.Sprint(n))
	case reflect.Slice:
		v.Set(reflect.ValueOf([]int{int(n)}))
	case reflect.Pointer, reflect.Interface:
		v.Set(reflect.ValueOf(new(int(n))))
	case reflect.Float64:
		v.SetFloat(float64(n))
	case reflect.Uint8:
		v.SetUint(uint64(n))
	default:
		v.SetInt(n)
	}
}

func randomBatch(rnd *rand.Rand, t *Type, n int) Batch {
	b := t.Make(n)
	for i := range n {
		fill(rnd, t.Value(b.At(i)))
	}
	return b
}

func TestColumnsMoveTheirFieldAndNothingElse(t *testing.T) {
	const n = 9
	for seed := range uint64(500) {
		rnd := rand.New(rand.NewPCG(seed, 0))
		value := TypeFor(randomType(rnd, 2))
		from, to := StructOf(TypeFor(randomType(rnd, 1)), value), StructOf(value, TypeFor(randomType(rnd, 1)))
		src := from.Field(1).Of(randomBatch(rnd, from, n))
		order, inverse, refs := make([]uint32, n), make([]uint32, n), make([]Ref, n)
		for i, at := range rnd.Perm(n) {
			order[i], inverse[at], refs[i] = uint32(at), uint32(i), src.At(at)
		}
		gaps := append([]uint32{None}, order[1:]...)
		check := func(name string, sources []uint32, move func(dst Column)) {
			got, want := randomBatch(rnd, to, n), to.Make(n)
			to.Copy(want, got)
			for i, at := range sources {
				if at == None {
					value.Value(want.At(i)).SetZero()
				} else {
					value.Value(want.At(i)).Set(value.Value(src.At(int(at))))
				}
			}
			move(to.Field(0).Of(got))
			for i := range n {
				if g, w := to.Value(got.At(i)).Interface(), to.Value(want.At(i)).Interface(); !reflect.DeepEqual(g, w) {
					t.Fatalf("seed %d: %s of %v made record %d %v; want %v", seed, name, value.goType, i, g, w)
				}
			}
		}
		check("Copy", []uint32{0, 1, 2, 3, 4, 5, 6, 7, 8}, func(dst Column) { dst.Copy(src) })
		check("Repeat", []uint32{4, 4, 4, 4, 4, 4, 4, 4, 4}, func(dst Column) { dst.Copy(value.Repeat(src.At(4), n)) })
		check("Pick", gaps, func(dst Column) { dst.Pick(src, gaps) })
		check("Place", inverse, func(dst Column) { dst.Place(src, order) })
		check("Gather", order, func(dst Column) {
			gathered := value.Make(n)
			value.Gather(gathered, refs)
			dst.Copy(value.Column(gathered))
		})
	}
}

// The only references to some values move back and forth between two batches while the collector runs.
// Without write barriers it would miss them, and free what they point to.
func TestTheCollectorSeesPointersThatMove(t *testing.T) {
	type row struct {
		Flag bool
		Name string
		Any  any
		List []int
		At   time.Time
		Next *int
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	const n = 2000
	rows, spare, all, none := make([]row, n), make([]row, n), make([]uint32, n), make([]uint32, n)
	for i := range rows {
		rows[i] = row{Name: fmt.Sprint("row ", i), Any: fmt.Sprint(i), List: []int{i, i, i}, At: time.Unix(0, 0).In(time.FixedZone("", i)), Next: new(i)}
		all[i], none[i] = uint32(i), None
	}
	a, b := TypeOf[row]().Column(Of(rows)), TypeOf[row]().Column(Of(spare))
	var garbage []string
	for round := range 400 {
		b.Pick(a, all)
		a.Pick(b, none)
		a, b = b, a
		garbage = garbage[:0]
		for i := range 500 {
			garbage = append(garbage, fmt.Sprint("other ", round, i))
		}
	}
	runtime.KeepAlive(garbage)
	for i, r := range rows {
		if _, offset := r.At.Zone(); r.Name != fmt.Sprint("row ", i) || r.Any != fmt.Sprint(i) || r.List[2] != i || offset != i || *r.Next != i {
			t.Fatalf("row %d has become %v", i, r)
		}
	}
}

func TestMisuseIsCaught(t *testing.T) {
	ints, floats := TypeOf[int]().Column(Of(make([]int, 2))), TypeOf[float64]().Column(Of(make([]float64, 2)))
	for name, misuse := range map[string]func(){
		"another type":          func() { ints.Copy(floats) },
		"a short source":        func() { ints.Copy(ints.Cut(0, 1)) },
		"picking past the end":  func() { ints.Pick(ints, []uint32{0, 2}) },
		"placing past the end":  func() { ints.Place(ints, []uint32{0, 2}) },
		"a field that is not":   func() { TypeOf[struct{ A, B int }]().Field(1).Of(Of(make([]int, 2))) },
		"a slice of wider type": func() { Slice[string](Of(make([]byte, 2))) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			misuse()
		})
	}
}
