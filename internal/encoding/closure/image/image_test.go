package image

import (
	"bytes"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"
)

var (
	initialized = 7
	zeroed      *int
	escaped     any
)

func TestBounds(t *testing.T) {
	heap := new([4]int)
	escaped = heap
	for name, c := range map[string]struct {
		addr           uintptr
		code, variable bool
	}{
		"function":             {reflect.ValueOf(TestBounds).Pointer(), true, false},
		"initialized variable": {uintptr(unsafe.Pointer(&initialized)), false, true},
		"zeroed variable":      {uintptr(unsafe.Pointer(&zeroed)), false, true},
		"heap":                 {uintptr(unsafe.Pointer(heap)), false, false},
		"constant":             {uintptr(unsafe.Pointer(unsafe.StringData("constant"))), false, false},
	} {
		if inCode, variable := code.holds(c.addr, 1), IsVariable(c.addr, 1); inCode != c.code || variable != c.variable {
			t.Errorf("%s: in the code = %v, IsVariable = %v", name, inCode, variable)
		}
	}
}

func TestTypesRoundTrip(t *testing.T) {
	type local struct{ A, B string }
	for _, v := range []any{0, "", local{}, &local{}, []local{}, map[string]local{}, time.Time{}, struct{}{}, TestBounds, make(chan int), [3]byte{}} {
		want := reflect.TypeOf(v)
		offset, ok := TypeOffset(want)
		if got, err := TypeAt(offset); !ok || err != nil || got != want {
			t.Errorf("%v came back as %v (%v, %v)", want, got, ok, err)
		}
	}
}

func TestRefusesWhatIsNotAType(t *testing.T) {
	for _, made := range []reflect.Type{nil, reflect.ArrayOf(12345, reflect.TypeFor[int]())} {
		if _, ok := TypeOffset(made); ok {
			t.Errorf("%v has an offset", made)
		}
	}
	good, _ := TypeOffset(reflect.TypeFor[int]())
	for _, offset := range []int64{-1, 1 << 40, good + 1, good + 8} {
		if _, err := TypeAt(offset); err == nil {
			t.Errorf("found a type at %#x", offset)
		}
	}
}

func TestHashUsesBuildID(t *testing.T) {
	f, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 32<<10))
	if buildID(head) == nil {
		t.Fatal("no build ID in the test binary")
	}
	want, _ := hashOf(bytes.NewReader(head))
	if got, err := Hash(); err != nil || got != want {
		t.Errorf("Hash() = %q, %v; want %q", got, err, want)
	}
}

func TestHashWithoutBuildIDReadsEverything(t *testing.T) {
	body := "\xff Go build ID: \"redacted\"" + strings.Repeat("x", 100_000)
	a, _ := hashOf(strings.NewReader(body + "a"))
	b, _ := hashOf(strings.NewReader(body + "b"))
	if a == b {
		t.Error("binaries that differ in their last byte hash alike")
	}
}
