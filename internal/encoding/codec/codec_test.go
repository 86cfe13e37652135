package codec

import (
	"container/list"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
	"unique"
	"unsafe"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// copies returns v decoded, cloned, and decoded then detached, and checks that all digest alike.
func copies[T any](t *testing.T, v T) map[string]T {
	t.Helper()
	c := must(For[T]())
	src := must(c.Append(nil, []T{v}))
	cloned, detached := []T{v}, decodeAll(t, c, src)
	c.Clone(cloned, new(Arena))
	c.Detach(detached, new(Arena))
	all := map[string]T{"decoded": decodeAll(t, c, src)[0], "cloned": cloned[0], "detached": detached[0]}
	for how, got := range all {
		if c.Digest([]T{got}, nil) != c.Digest([]T{v}, nil) {
			t.Errorf("the digest changed when %s", how)
		}
	}
	return all
}

func TestNoFieldIsLost(t *testing.T) {
	type day time.Time
	type record struct {
		time.Time // whose MarshalBinary would lose the rest
		day       day
		count     *big.Int
		network   netip.Prefix
		empty     []int
		none      []int
		emptyMap  map[string]int
		typedNil  any
		name      fmt.Stringer
		_         [0]func()
	}
	when := time.Date(2026, 3, 4, 5, 6, 7, 8, time.UTC)
	want := record{
		Time: when, day: day(when.Local()), count: new(big.Int).Lsh(big.NewInt(-3), 200), network: netip.MustParsePrefix("10.0.0.0/8"),
		empty: []int{}, none: nil, emptyMap: map[string]int{}, typedNil: (*int)(nil), name: time.March,
	}
	for how, got := range copies(t, want) {
		if !reflect.DeepEqual(got, want) || got.network != want.network || got.day != want.day {
			t.Errorf("%s: %#v", how, got)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestRefusalsNameTheField(t *testing.T) {
	type owner struct{ Tags []struct{ done chan int } }
	type visit struct{ Owner *owner }
	type boxed struct{ Extra map[string]any }
	c := must(For[boxed]())
	holding := func(v any) error { return errorOf(c.Append(nil, []boxed{{map[string]any{"k": v}}})) }
	keyHolding := func(v any) error {
		return must(KeyOf(record.TypeOf[any]())).Strings(make([]string, 1), record.Of([]any{v}), new([]byte))
	}
	var deep any
	for range 2 * maxKeyDepth {
		deep = [1]any{deep}
	}
	for want, err := range map[string]error{
		"cannot encode codec.visit: field Owner.Tags[].done is a channel; keep": errorOf(For[visit]()),
		"cannot encode func(): it is a function":                                errorOf(For[func()]()),
		"element [] is an unsafe.Pointer":                                       errorOf(For[[]unsafe.Pointer]()),
		"container/list.List":                                                   errorOf(For[*list.List]()),
		"unique.Handle of something other":                                      errorOf(For[unique.Handle[padded]]()),
		"codec.boxed: field Extra[].(codec.owner).Tags[].done is a channel":     holding(owner{}),
		"reflect made at run time":                                              holding(reflect.Zero(reflect.ArrayOf(77, anyType)).Interface()),
		"in a key that nests over":                                              holding(map[any]int{deep: 1}),
		"cannot use codec.visit as a key: field Owner is a pointer":             errorOf(KeyOf(record.TypeOf[visit]())),
		"as a key: it is a channel":                                             errorOf(KeyOf(record.TypeOf[chan int]())),
		"(*int) is a pointer":                                                   keyHolding(new(int)),
		"a slice, which == cannot compare":                                      keyHolding([]int{}),
		"element [].(*int) is a pointer":                                        keyHolding([1]any{new(int)}),
		"cannot sort by complex128: it is of type complex128":                   errorOf(OrderOf(record.TypeOf[complex128]())),
	} {
		if _, ok := errors.AsType[*TypeError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}

	bufs := make([][]byte, 1)
	if c.Scatter(bufs, []boxed{{}, {map[string]any{"k": func() {}}}}, []uint32{0, 0}) == nil || len(decodeAll(t, c, bufs[0])) != 1 {
		t.Errorf("a failed Scatter left %x", bufs[0])
	}
}

type link struct {
	n          int
	next, prev *link
}

func TestLongValuesNeedNoStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 10))
	const n = 15_000
	var head *link
	var nested, boxed any
	for i := range n {
		head, nested, boxed = &link{n: i, next: head}, []any{nested}, pair[int, any]{i, boxed}
	}
	for how, got := range copies(t, [3]any{head, nested, boxed}) {
		l, s, b := got[0].(*link), got[1], got[2]
		for i := n - 1; i >= 0; i-- {
			if l.n != i || b.(pair[int, any]).Key != i {
				t.Fatalf("%s: element %d is wrong", how, i)
			}
			l, s, b = l.next, s.([]any)[0], b.(pair[int, any]).Value
		}
	}
	if got, want := must(For[*link]()).Size([]*link{head}), int64(n*unsafe.Sizeof(link{})); got != want {
		t.Errorf("Size = %d, want %d", got, want)
	}
}

func TestCyclesAndSharingAreKept(t *testing.T) {
	type graph struct {
		ring, diamond *link
		again         any
		self          map[string]any
		loop          []any
	}
	g := graph{ring: &link{n: 1}, self: map[string]any{}, loop: make([]any, 1)}
	g.ring.next = &link{n: 2, next: g.ring, prev: g.ring}
	g.again, g.self["self"], g.loop[0] = g.ring, g.self, g.loop
	for range 100 { // 2^100 paths
		g.diamond = &link{next: g.diamond, prev: g.diamond}
	}
	for how, got := range copies(t, g) {
		got.self["mark"] = how
		if got.ring == g.ring || got.ring.next.next != got.ring || got.ring.next.prev != got.ring || got.again != got.ring ||
			got.diamond.next != got.diamond.prev || got.self["self"].(map[string]any)["mark"] != how || &got.loop[0].([]any)[0] != &got.loop[0] {
			t.Errorf("%s: the shape changed", how)
		}
	}

	records := make([]link, 1)
	records[0].next = &records[0]
	must(For[link]()).Clone(records, nil)
	if copied := records[0].next; copied == &records[0] || copied.next != copied {
		t.Error("a record in its own cycle was cloned wrongly")
	}
}

type codedError struct{ code int }

func (e *codedError) Error() string { return fmt.Sprint("code ", e.code) }

var (
	errFormatted       = fmt.Errorf("made at start-up: %w", io.EOF)
	errStatic          = &codedError{7}
	errChanging  error = &codedError{len(fmt.Sprint(1))}
)

func TestSentinelsKeepTheirIdentity(t *testing.T) {
	for _, sentinel := range []error{io.EOF, fs.ErrNotExist, errFormatted, errStatic} {
		for how, got := range copies(t, []error{sentinel, fmt.Errorf("wrapped: %w", sentinel), errors.New(sentinel.Error())}) {
			if !errors.Is(got[0], sentinel) || !errors.Is(got[1], sentinel) || errors.Is(got[2], sentinel) || got[2].Error() != sentinel.Error() {
				t.Errorf("%v, %s: %#v", sentinel, how, got)
			}
		}
	}

	c, before := must(For[error]()), errChanging
	defer func() { errChanging = before }()
	src := must(c.Append(nil, []error{before}))
	errChanging = &codedError{2}
	if got := decodeAll(t, c, src)[0]; got.Error() != before.Error() {
		t.Errorf("a variable's later value was decoded: %v", got)
	}
}

func TestTimesKeepTheirZones(t *testing.T) {
	york := must(time.LoadLocation("America/New_York"))
	for _, zone := range []*time.Location{
		time.UTC, time.Local, york, time.FixedZone("America/New_York", 60), must(time.LoadLocation("Etc/GMT+5")),
		must(time.LoadLocationFromTZData("Own/Rules", zoneFile(york))), must(time.LoadLocationFromTZData("Europe/Paris", zoneFile(york))),
	} {
		for _, year := range []int{1850, 1975, 2026, 2100} {
			want := time.Date(year, 1, 2, 3, 4, 5, 6, zone)
			got, again := copies(t, want)["decoded"], copies(t, want)["decoded"]
			if got != again || got.Location().String() != zone.String() || got.AddDate(0, 6, 0).String() != want.AddDate(0, 6, 0).String() {
				t.Errorf("%v came back as %v in %v", want, got, got.Location())
			}
		}
	}
	if now := time.Now(); copies(t, now)["decoded"] != now.Round(0) {
		t.Error("the monotonic reading was kept")
	}
	if _, _, err := cutZone(appendString([]byte{zoneNamed}, "No/Where")); err == nil || !strings.Contains(err.Error(), "time/tzdata") {
		t.Errorf("an unknown zone gave %v", err)
	}
}

func TestDigestTellsRecordsApart(t *testing.T) {
	seen := map[ident.Digest]string{}
	note := func(d ident.Digest, what ...any) {
		if earlier, ok := seen[d]; ok {
			t.Fatalf("%v and %v have the same digest", earlier, what)
		}
		seen[d] = fmt.Sprintln(what...)
	}
	// Small sums are where a weak hash cancels: values swapped between keys, or between partitions.
	c := must(For[pair[int, int]]())
	for i := range 24 {
		for j := range i {
			for v := range 16 {
				records := []pair[int, int]{{i, v / 4}, {j, v % 4}}
				note(c.Digest(records, []uint32{0, 1}), records, 0)
				note(c.Digest(records, []uint32{1, 0}), records, 1)
			}
		}
	}
	one, two := &link{n: 1}, &link{n: 2}
	for i, v := range []any{
		nil, "", "\x00", "\x00\x00", 0, int64(0), []int(nil), []int{}, []int{0}, []string{"a", "b"}, []string{"ab", ""}, []any{1, 2}, []any{2, 1},
		map[string]int{}, map[string]int{"a": 1, "b": 2}, map[string]int{"a": 2, "b": 1},
		link{next: one, prev: two}, link{next: two, prev: one}, map[int]*link{1: one, 2: two}, map[int]*link{1: two, 2: one},
	} {
		note(must(For[any]()).Digest([]any{v}, nil), i, v)
	}
}

func TestDigestIgnoresPaddingAndMapOrder(t *testing.T) {
	dirty := make([]padded, 1)
	for i := range unsafe.Sizeof(padded{}) {
		bytesAt(baseOf(dirty), unsafe.Sizeof(padded{}))[i] = 0xaa
	}
	dirty[0].a, dirty[0].b, dirty[0].c = 1, 2, 3
	if c := must(For[padded]()); c.Digest(dirty, nil) != c.Digest([]padded{{1, 2, 3}}, nil) {
		t.Error("padding counts")
	}

	m := map[int]*link{}
	for i := range 50 {
		m[i] = &link{n: i % 3}
	}
	for i, l := range m {
		l.next, l.prev = m[i*7%50], &link{next: m[i/2]}
	}
	c := must(For[map[int]*link]())
	first := c.Digest([]map[int]*link{m}, nil)
	for range 20 {
		if c.Digest([]map[int]*link{m}, nil) != first {
			t.Fatal("the order of a map counts")
		}
	}
}

func TestSameStructureSameBytes(t *testing.T) {
	type other struct {
		word  string
		count []int32
	}
	a, b := must(For[pair[string, []int32]]()), must(For[other]())
	x, y := []pair[string, []int32]{{"k", []int32{1}}}, []other{{"k", []int32{1}}}
	if string(must(a.Append(nil, x))) != string(must(b.Append(nil, y))) || a.Digest(x, nil) != b.Digest(y, nil) {
		t.Error("the types differ")
	}
}

func traits[T any]() [3]bool {
	c := must(For[T]())
	return [3]bool{c.Flat(), c.Aliases(), c.Mutable()}
}

func TestTraitsAndSize(t *testing.T) {
	for i, c := range [][2][3]bool{
		{traits[padded](), {true, false, false}},
		{traits[time.Time](), {false, false, false}},
		{traits[[9]string](), {false, true, false}},
		{traits[map[int][]int](), {false, false, true}},
		{traits[any](), {false, true, true}},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: flat, aliases, mutable = %v, want %v", i, c[0], c[1])
		}
	}
	window := make([]int32, 1000)[:5]
	if got := must(For[pair[[]string, []int32]]()).Size([]pair[[]string, []int32]{{[]string{"abc"}, window}}); got != 16+3+2*5*4 {
		t.Errorf("Size = %d", got)
	}
}

func TestDecodedSlicesDoNotOverlap(t *testing.T) {
	c := must(For[[]byte]())
	src := must(c.Append(nil, [][]byte{{1}, {2}}))
	got := decodeAll(t, c, src)
	_ = append(got[0], 9, 9, 9, 9, 9, 9, 9, 9, 9)
	clear(src)
	if got[0][0] != 1 || got[1][0] != 2 {
		t.Errorf("got %v", got)
	}
}

// A missed write barrier or an untyped allocation shows as a value that the collector freed.
func TestSurvivesConstantCollection(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	c := must(For[pair[any, []*string]]())
	var kept []pair[any, []*string]
	for i := range 2000 {
		text := fmt.Sprint(i)
		batch := decodeAll(t, c, must(c.Append(nil, []pair[any, []*string]{{map[string]any{text: &tree{label: text}}, []*string{&text}}})))
		c.Clone(batch, new(Arena))
		kept = append(kept, batch...)
	}
	runtime.GC()
	for i, r := range kept {
		if text := fmt.Sprint(i); *r.Value[0] != text || r.Key.(map[string]any)[text].(*tree).label != text {
			t.Fatalf("record %d was damaged", i)
		}
	}
}

func TestHugeCountsAllocateNothing(t *testing.T) {
	huge := []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 0}
	for _, err := range []error{decodeError[[]int](huge), decodeError[map[int]int](huge), decodeError[map[struct{}]struct{}](huge), decodeError[string](huge), decodeError[[]any](huge)} {
		if !errors.Is(err, ErrDamaged) {
			t.Errorf("got %v", err)
		}
	}
}

func decodeError[T any](src []byte) error {
	_, _, err := must(For[T]()).Decode(make([]T, 1), src)
	return err
}

type everything struct {
	flat  padded
	tree  tree
	keyed map[any][]any
	when  time.Time
	addr  netip.Addr
	name  unique.Handle[string]
	err   error
	texts [5]pair[string, *float64]
}

func FuzzDecode(f *testing.F) {
	loop := &tree{label: "loop"}
	loop.parent = loop
	f.Add(must(must(For[everything]()).Append(nil, []everything{{}, {
		flat: padded{1, 2, 3}, texts: [5]pair[string, *float64]{{"x", new(1.5)}},
		tree: tree{children: []tree{*loop}, notes: map[string]*tree{"n": loop}}, keyed: map[any][]any{[1]any{1}: {math.NaN(), loop, padded{}}},
		when: time.Unix(1, 2).In(time.FixedZone("X", 60)), addr: netip.MustParseAddr("fe80::1%0"), name: unique.Make("n"), err: errFormatted,
	}})))
	f.Add(must(must(For[any]()).Append(nil, []any{map[string]any{"a": []any{1, "b", nil}}})))
	f.Add(must(must(For[pair[string, int]]()).Append(nil, []pair[string, int]{{strings.Repeat("a", 200), 1}})))
	f.Fuzz(func(t *testing.T, src []byte) {
		checkDecode[everything](t, src)
		checkDecode[any](t, src)
		checkDecode[pair[string, int]](t, src)
		checkDecode[pair[int16, string]](t, src)
		checkDecode[[][]int32](t, src)
		_ = must(KeyOf(record.TypeOf[pair[any, string]]())).SetStrings(record.Of(make([]pair[any, string], 1)), []string{string(src)}) // it must only not panic
	})
}

// checkDecode checks that whatever is decoded is a value that every other method can walk.
func checkDecode[T any](t *testing.T, src []byte) {
	c, records := must(For[T]()), make([]T, 3)
	n, _, _ := c.Decode(records, src)
	records = records[:n]
	c.Size(records)
	c.Digest(records, nil)
	c.Clone(records, new(Arena))
	if again := decodeAll(t, c, must(c.Append(nil, records))); len(again) != n {
		t.Fatalf("%d records came back as %d", n, len(again))
	}
}
