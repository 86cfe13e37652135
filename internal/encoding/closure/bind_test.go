package closure

import (
	"runtime"
	"strings"
	"testing"
	"time"
)

func adder(n *int) func() int {
	results := make(chan int, 1) // which could not ship
	return func() int {
		*n++
		results <- *n
		return <-results
	}
}

func TestBindBuildsEachCopyAnew(t *testing.T) {
	n := 10
	f := Bind(&n, adder)
	if got := f(); got != 11 {
		t.Fatalf("the bound function itself gave %d", got)
	}
	v, err := Capture(map[string][2]func() int{"twice": {f, f}})
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		copied, err := v.Open(nil)
		if err != nil {
			t.Fatal(err)
		}
		if first, second := copied["twice"][0](), copied["twice"][1](); first != 12 || second != 13 {
			t.Errorf("got %d and %d, want 12 and 13", first, second)
		}
	}
}

func TestBindLeavesAStaticFunctionAlone(t *testing.T) {
	bound := Bind(make(chan int), func(chan int) func(string) string { return strings.ToLower })
	if _, err := Capture(bound); err == nil {
		t.Error("the environment was not shipped")
	}
	if got := trip(t, strings.ToLower)("A") + bound("B"); got != "ab" {
		t.Errorf("got %q", got)
	}
}

func TestBindOfABoundFunction(t *testing.T) {
	outer := Bind(Bind(new(int), adder), func(f func() int) func() int { return f })
	if got := trip(t, outer)(); got != 1 {
		t.Errorf("got %d", got)
	}
}

func TestBindNestingIsBounded(t *testing.T) {
	f := func() int { return 0 }
	for range maxNesting + 1 {
		f = Bind(f, func(f func() int) func() int { return func() int { return f() + 1 } })
	}
	if _, err := Capture(f); err == nil || len(err.Error()) > 1000 {
		t.Errorf("got %v", err)
	}
}

func TestBindForgetsDeadFunctions(t *testing.T) {
	freed := make(chan struct{})
	env := new([64]int)
	runtime.AddCleanup(env, func(c chan struct{}) { close(c) }, freed)
	Bind(env, func(env *[64]int) func() int { return func() int { return env[0] } })
	for deadline := time.After(time.Minute); ; {
		runtime.GC()
		select {
		case <-freed:
			return
		case <-deadline:
			t.Fatal("the table keeps the environment alive")
		default:
		}
	}
}
