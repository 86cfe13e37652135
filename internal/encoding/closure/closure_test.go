package closure

import (
	"bytes"
	"errors"
	htmltemplate "html/template"
	"io"
	"math"
	"math/big"
	oldrand "math/rand"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/template"
	"time"
	"unsafe"

	"pgregory.net/rapid"
)

// trip sends v through bytes, which it then overwrites.
func trip[T any](t rapid.TB, v T) T {
	t.Helper()
	b, err := Marshal(v)
	if err != nil {
		t.Fatalf("Marshal: %v", err)
	}
	got, err := Unmarshal[T](b, nil)
	if err != nil {
		t.Fatalf("Unmarshal: %v", err)
	}
	clear(b)
	return got
}

type tree struct {
	Flag     bool
	Small    int8
	Name     string
	Ratio    uint64
	Bytes    []byte
	Pair     [2]string
	Children []tree
	Next     *tree
	Index    map[string][]int16
	ByPair   map[[2]int8]*string
	Empty    []struct{}
	Boxed    any
}

func trees(depth int) *rapid.Generator[tree] {
	return rapid.Custom(func(t *rapid.T) tree {
		text := rapid.Map(rapid.IntRange(0, 2*longRun), func(n int) string { return strings.Repeat(string(rune('a'+n%26)), n) })
		v := tree{
			Flag: rapid.Bool().Draw(t, ""), Small: rapid.Int8().Draw(t, ""), Name: text.Draw(t, ""), Ratio: rapid.Uint64().Draw(t, ""),
			Bytes: []byte(text.Draw(t, "")), Pair: [2]string{text.Draw(t, ""), rapid.String().Draw(t, "")},
			Index:  rapid.Make[map[string][]int16]().Draw(t, ""),
			ByPair: rapid.Make[map[[2]int8]*string]().Draw(t, ""),
			Empty:  make([]struct{}, rapid.IntRange(0, 3).Draw(t, "")),
		}
		v.Boxed = rapid.SampledFrom([]any{nil, 0, int8(1), "", v.Name, v.Bytes, v.Index, v.Pair, struct{}{}, &v.Name, [1]*int{}, []int(nil)}).Draw(t, "")
		if depth > 0 {
			v.Children = rapid.SliceOfN(trees(depth-1), 0, 2).Draw(t, "")
			v.Next = rapid.Ptr(trees(depth-1), true).Draw(t, "")
		}
		return v
	})
}

func TestCopyEqualsOriginal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := trees(2).Draw(t, "tree")
		if got := trip(t, want); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestNilIsNotEmpty(t *testing.T) {
	type all struct {
		nilSlice, emptySlice []string
		nilMap, emptyMap     map[int]int
		nilPointer, nothing  *struct{}
		f                    func()
		err, typedNil        error
	}
	want := all{nil, []string{}, nil, map[int]int{}, nil, &struct{}{}, nil, nil, (*Error)(nil)}
	if got := trip(t, want); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
	if f, err := (Value[func()]{}).Open(nil); f != nil || err != nil {
		t.Errorf("the zero Value opened as a function, or with %v", err)
	}
}

type cell struct {
	name   string
	number int
	inner  [3]int
}

type views struct {
	Slices  [][]cell
	Cells   []*cell
	Names   []*string
	Numbers [][]int
}

// Any set of views into one array must see each other's writes just as the originals do.
func TestAliasingIsPreserved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cells := make([]cell, 40)
		for i := range cells {
			cells[i] = cell{strings.Repeat("x", i), i, [3]int{i, -i, 7}}
		}
		index := rapid.IntRange(0, len(cells)-1)
		var want views
		for range rapid.IntRange(1, 12).Draw(t, "views") {
			cuts := rapid.SliceOfN(index, 3, 3).Draw(t, "cuts")
			slices.Sort(cuts)
			switch c := &cells[cuts[1]]; rapid.IntRange(0, 4).Draw(t, "kind") {
			case 0:
				want.Slices = append(want.Slices, cells[cuts[0]:cuts[1]:cuts[2]])
			case 1:
				want.Slices = append(want.Slices, cells[cuts[0]:cuts[2]])
			case 2:
				want.Cells = append(want.Cells, c)
			case 3:
				want.Names = append(want.Names, &c.name)
			case 4:
				want.Numbers = append(want.Numbers, c.inner[cuts[0]%2:2+cuts[2]%2])
			}
		}
		got := trip(t, want)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		scribble(got)
		if reflect.DeepEqual(got, want) && len(want.Cells) > 0 {
			t.Fatalf("the copy shares memory with the original")
		}
		scribble(want)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("after the same writes: got %v, want %v", got, want)
		}
	})
}

func scribble(v views) {
	for i, s := range v.Slices {
		for j := range s {
			s[j].number += i + 1
			s[j].name += "s"
		}
		_ = append(s, cell{name: "appended", number: i})
	}
	for _, c := range v.Cells {
		c.inner[1] += 100
	}
	for _, name := range v.Names {
		*name += "n"
	}
	for _, numbers := range v.Numbers {
		for j := range numbers {
			numbers[j] *= 3
		}
	}
}

func TestCapacity(t *testing.T) {
	if got := trip(t, make([]string, 1, 10)); len(got) != 1 || cap(got) != 10 {
		t.Errorf("len %d and cap %d, want 1 and 10", len(got), cap(got))
	}
	few, _ := Capture(make([]int64, 1<<20)[:3])
	if got, _ := few.Open(nil); cap(got) != 3 || few.Size() > 100 {
		t.Errorf("three elements of a large array took %d bytes and have capacity %d", few.Size(), cap(got))
	}
}

func TestSharedMemoryIsWrittenOnce(t *testing.T) {
	const n = 5000
	words, numbers := make([]string, n), make([]int, n)
	long := strings.Repeat("x", n)
	var v struct {
		suffixes, prefixes [][]string
		windows            [][]int
		repeats            []string
	}
	for i := range n {
		v.suffixes, v.prefixes = append(v.suffixes, words[n-i:]), append(v.prefixes, words[:i])
		v.windows, v.repeats = append(v.windows, numbers[i:]), append(v.repeats, long)
	}
	if snapshot, err := Capture(v); err != nil || snapshot.Size() > 200*n {
		t.Errorf("%d views took %d bytes (%v)", 4*n, snapshot.Size(), err)
	}
}

type node struct {
	value int
	next  *node
	done  chan int
}

func list(n int, last chan int) *node {
	head := &node{done: last}
	for i := 1; i < n; i++ {
		head = &node{value: i, next: head}
	}
	return head
}

func TestMillionNodeList(t *testing.T) {
	want := 1_000_000
	for n := trip(t, list(want, nil)); n != nil; n = n.next {
		want--
		if n.value != want {
			t.Fatalf("node %d holds %d", want, n.value)
		}
	}
	if want != 0 {
		t.Errorf("%d nodes are missing", want)
	}
}

func TestCycles(t *testing.T) {
	s, m := make([]any, 1), map[string]any{}
	s[0], m["self"] = s, m
	if got := trip(t, s); &got[0] != &got[0].([]any)[0] {
		t.Error("the slice no longer holds itself")
	}
	got := trip(t, m)
	got["new"] = 1
	if len(got["self"].(map[string]any)) != 2 {
		t.Error("the map no longer holds itself")
	}
}

func TestMapKeys(t *testing.T) {
	type keyed struct {
		key *node
		m   map[any]int
	}
	key := &node{value: 1}
	got := trip(t, keyed{key, map[any]int{key: 1, cell{name: "boxed"}: 2, math.NaN(): 3, -math.NaN(): 4}})
	if len(got.m) != 4 || got.m[got.key] != 1 || got.m[cell{name: "boxed"}] != 2 {
		t.Errorf("got %v", got.m)
	}
}

func TestCaptureIsASnapshotAndCopiesAreIndependent(t *testing.T) {
	counts := map[string]int{"a": 1}
	v, err := Capture(func() int { counts["a"]++; return counts["a"] })
	if err != nil {
		t.Fatal(err)
	}
	counts["a"] = 100
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if f, err := v.Open(nil); err != nil || f() != 2 {
				t.Errorf("a copy saw another's write (%v)", err)
			}
		})
	}
	wg.Wait()
}

func TestLibraryValues(t *testing.T) {
	funcs := map[string]any{"upper": strings.ToUpper, "tag": func(tag string) func(string) string { return func(s string) string { return tag + s } }("#")}
	const source = `{{define "x"}}<b>{{upper .}}</b>{{end}}{{template "x" .}}{{tag . | printf "%q"}}`
	text := template.Must(template.New("t").Funcs(funcs).Parse(source))
	html := htmltemplate.Must(htmltemplate.New("t").Funcs(funcs).Parse(source))
	executed := htmltemplate.Must(html.Clone())
	render := func(execute func(io.Writer, any) error) func() any {
		return func() any {
			var b bytes.Buffer
			return []any{execute(&b, "a<b"), b.String()}
		}
	}
	render(executed.Execute)()
	huge := new(big.Int).Lsh(big.NewInt(3), 200)
	third := big.NewRat(1, 3)
	old := oldrand.New(oldrand.NewSource(1))
	pcg := rand.New(rand.NewPCG(1, 2))
	chacha := rand.New(rand.NewChaCha8([32]byte{1}))
	zipf := rand.NewZipf(pcg, 1.5, 1, 1000)
	cond := sync.NewCond(new(sync.RWMutex))
	cond.Broadcast()
	now := time.Now()
	for name, f := range map[string]func() any{
		"text/template":          render(text.Execute),
		"html/template":          render(html.Execute),
		"executed html/template": render(executed.Execute),
		"math/big":               func() any { return huge.Mul(huge, huge).String() + third.String() },
		"math/rand":              func() any { return []any{old.Int63(), pcg.Uint64(), chacha.Uint64(), zipf.Uint64()} },
		"sync.Cond":              func() any { cond.Signal(); return cond.L.(*sync.RWMutex).TryLock() },
		"local time":             func() any { return []any{now.UnixNano(), now.Location() == time.Local} },
	} {
		if got, want := trip(t, f)(), f(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestHandles(t *testing.T) {
	type broadcast struct{ handle Handle }
	b := &broadcast{Handle{Ref: map[string]int{"id": 7}, Local: make(chan int)}}
	v, err := Capture([]any{b, b, &b.handle})
	if err != nil || !slices.Equal(v.Handles(), []*Handle{&b.handle}) {
		t.Fatalf("Handles() = %v, %v", v.Handles(), err)
	}
	if encoded, _ := Encode([]Value[[]any]{v, v}); !slices.Equal(encoded.Handles, v.Handles()) {
		t.Errorf("the handles of a nested Value are %v", encoded.Handles)
	}
	shipped := trip(t, v)
	if shipped.Handles() != nil {
		t.Error("a shipped Value has handles")
	}
	got, err := shipped.Open(func(ref any) (any, error) { return ref.(map[string]int)["id"], nil })
	if err != nil || got[0].(*broadcast).handle.Local != 7 {
		t.Errorf("resolved to %v, %v", got, err)
	}
	if got, _ := shipped.Open(nil); got[0].(*broadcast).handle.Local != nil {
		t.Error("Local was copied")
	}
	if _, err := shipped.Open(func(any) (any, error) { return nil, io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("the resolver's error became %v", err)
	}
}

func TestUnmarshalRefusesForeignBytes(t *testing.T) {
	b, _ := Marshal([]string{"a", "b"})
	if _, err := Unmarshal[[]int](b, nil); err == nil {
		t.Error("read strings as integers")
	}
	for i := range b {
		if _, err := Unmarshal[[]string](b[:i], nil); err == nil {
			t.Errorf("read the first %d bytes alone", i)
		}
		b[i] ^= 0x10
		if _, err := Unmarshal[[]string](b, nil); err == nil {
			t.Errorf("read damage at byte %d", i)
		}
		b[i] ^= 0x10
	}
	own := stamp
	stamp = func() string { return strings.Repeat("x", stampLength) }
	defer func() { stamp = own }()
	if _, err := Unmarshal[[]string](b, nil); err == nil || !strings.Contains(err.Error(), "another binary") {
		t.Errorf("another binary's bytes gave %v", err)
	}
}

func TestPlainViewsOfOneArray(t *testing.T) {
	numbers := []uint32{1, 2, 3}
	type both struct {
		numbers []uint32
		bytes   []byte
	}
	got := trip(t, both{numbers[1:], unsafe.Slice((*byte)(unsafe.Pointer(&numbers[0])), 8)})
	clear(got.bytes)
	if !slices.Equal(got.numbers, []uint32{0, 3}) {
		t.Errorf("got %v", got.numbers)
	}
}

func BenchmarkOpen(b *testing.B) {
	limit, name := b.N, b.Name()
	for kind, f := range map[string]func(string) string{"static": strings.ToUpper, "closure": func(s string) string { return s[:limit] + name }} {
		b.Run(kind, func(b *testing.B) {
			v, _ := Capture(f)
			b.ReportAllocs()
			for b.Loop() {
				_, _ = v.Open(nil)
			}
		})
	}
}

func BenchmarkCapture(b *testing.B) {
	name := b.Name()
	b.ReportAllocs()
	for b.Loop() {
		_, _ = Capture(func(s string) string { return s + name })
	}
}

func BenchmarkLargeSlice(b *testing.B) {
	v := make([]float64, 25<<20)
	b.SetBytes(200 << 20)
	for b.Loop() {
		data, _ := Marshal(v)
		_, _ = Unmarshal[[]float64](data, nil)
	}
}
