package layout

import (
	"fmt"
	"reflect"
	"unsafe"
)

type sample struct{ text string }

func (s *sample) length() int { return len(s.text) }

// samples builds one closure of each kind that the compiler allocates differently.
//
//go:noinline
func samples(n int32, text string, s *sample) (flat, mixed, byReference, method func() int) {
	counter := n
	return func() int { return int(n) },
		func() int { return len(text) + len(s.text) },
		func() int { counter++; return int(counter) },
		s.length
}

// selfTest reads back closures whose contents are known, so that a compiler that
// builds them in a new way causes refusals and not wrong copies.
func selfTest(p *program) error {
	n, text, s := int32(0x15c7a), "iskra", &sample{"spark"}
	flat, mixed, byReference, method := samples(n, text, s)
	for _, c := range []struct {
		f    func() int
		want []any
	}{{flat, []any{n}}, {mixed, []any{text, s}}, {byReference, []any{&n}}, {method, []any{s}}} {
		closure := *(*unsafe.Pointer)(unsafe.Pointer(&c.f))
		t, err := p.layout(*(*uintptr)(closure))
		if err != nil {
			return fmt.Errorf("self-test: %w", err)
		}
		if !holds(reflect.NewAt(t, closure).Elem(), c.want) {
			return fmt.Errorf("self-test: a closure read as %v does not hold what it captured", t)
		}
	}
	return nil
}

// holds reports whether the captured variables are exactly want, in any order.
func holds(closure reflect.Value, want []any) bool {
	matches := 0
	for _, w := range want {
		for i := 1; i < closure.NumField(); i++ {
			if f := closure.Field(i); f.Type() == reflect.TypeOf(w) && f.CanInterface() && reflect.DeepEqual(f.Interface(), w) {
				matches++
			}
		}
	}
	return matches == len(want) && closure.NumField() == len(want)+1
}
