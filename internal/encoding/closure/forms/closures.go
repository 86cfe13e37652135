package main

import (
	"flag"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/iskra-go/iskra/internal/encoding/closure"
)

type greeter struct {
	prefix string
	next   *greeter
}

func (g greeter) value(s string) string    { return g.prefix + s }
func (g *greeter) pointer(s string) string { return g.next.next.prefix + s }
func (g greeter) String() string           { return g.prefix }

type embedder struct{ *greeter }

type count int

func (c count) repeat(s string) string { return fmt.Sprint(int(c), s) }

type nothing struct{}

func (nothing) echo(s string) string { return s }

func suffix(x string) probe { return func(s string) string { return s + x } }

func countdown(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := n; i > n-3 && yield(i); i-- {
		}
	}
}

var (
	initialized     = suffix(strings.Repeat("!", 3))
	initializedFrom = count(4).repeat
)

// closures holds the ways in which the compiler builds a function value.
func closures(n int) map[string]probe {
	text := fmt.Sprint("n=", n)
	table := map[string][]int{"ab": {n, n + 1}}
	ring := &greeter{prefix: text}
	ring.next = ring
	changed := 0
	byReference := func(s string) string { return fmt.Sprint(s, changed) }
	changed = n
	var stringer fmt.Stringer = greeter{prefix: text}
	var valuer interface{ value(string) string } = ring
	var large [300]int
	large[299] = n
	medium := [15]int{14: n}
	var factorial func(int) int
	factorial = func(k int) int {
		if k == 0 {
			return n
		}
		return k * factorial(k-1)
	}
	small, ratio, odd, wave := int8(n), float64(n)/3, n%2 == 1, complex(float32(n), 1)
	flags := flag.NewFlagSet("", flag.PanicOnError)
	minimum, label := flags.Int("minimum", 0, ""), flags.String("label", "", "")
	_ = flags.Parse([]string{"-minimum", fmt.Sprint(n), "-label", text})
	shared := n
	increment, current := func() { shared++ }, func() int { return shared }
	sequence, lazy := countdown(n), sync.OnceValue(func() string { return text })
	var none nothing
	var absent probe
	a, b, c, d, e, f := [16]int{n}, [16]int{1: n}, [16]int{2: n}, [16]int{3: n}, [16]int{4: n}, [16]string{5: text}
	queue := make(chan string, 1)

	forms := map[string]probe{
		"top-level":            strings.ToUpper,
		"captures nothing":     func(s string) string { return s + s },
		"one byte":             func(s string) string { return fmt.Sprint(s, small) },
		"int":                  func(s string) string { return fmt.Sprint(s, n) },
		"mixed sizes":          func(string) string { return fmt.Sprint(small, text, odd, ratio, wave) },
		"zero size":            func(s string) string { return fmt.Sprint(none, s) },
		"nil function":         func(string) string { return fmt.Sprint(absent == nil) },
		"map":                  func(s string) string { return fmt.Sprint(table[s]) },
		"by reference":         byReference,
		"shared variable":      func(string) string { increment(); return fmt.Sprint(current()) },
		"interface":            func(string) string { return stringer.String() + stringer.(greeter).prefix },
		"array by value":       func(string) string { return fmt.Sprint(medium) },
		"array by reference":   func(string) string { return fmt.Sprint(large[299]) },
		"large closure":        func(string) string { return fmt.Sprint(a, b, c, d, e, f) },
		"recursive":            func(s string) string { return fmt.Sprint(factorial(len(s) + 3)) },
		"flags":                func(string) string { return fmt.Sprint(*minimum, *label) },
		"value method":         greeter{prefix: text}.value,
		"pointer method":       ring.pointer,
		"promoted method":      embedder{ring}.pointer,
		"interface method":     valuer.value,
		"method of an int":     count(n).repeat,
		"method of nothing":    none.echo,
		"inlined factory":      suffix(text),
		"made in init":         initialized,
		"method made in init":  initializedFrom,
		"iterator":             func(string) string { return fmt.Sprint(slices.Collect(sequence)) },
		"sync.OnceValue":       func(string) string { return lazy() },
		"bound":                closure.Bind(text, suffix),
		"bound in a closure":   compose(closure.Bind(text, suffix), suffix("?")),
		"bound static":         closure.Bind(n, func(int) probe { return strings.ToUpper }),
		"bound to a closure":   closure.Bind(suffix(text), func(f probe) probe { return f }),
		"bound with a channel": closure.Bind(text, viaChannel),
		"channel left nil":     func(q chan string) probe { return func(string) string { return fmt.Sprint(q == nil) } }(nil),
	}
	for i := range 2 {
		forms[fmt.Sprint("loop variable ", i)] = func(string) string { return fmt.Sprint(i, n, cap(table["ab"])) }
	}
	for v := range slices.Values([]int{n}) {
		forms["range over func"] = func(string) string { return fmt.Sprint(v) }
	}
	if n > 0 {
		forms["one of two branches"] = func(string) string { return text }
	} else {
		forms["one of two branches"] = func(string) string { return <-queue }
	}
	return forms
}

func viaChannel(text string) probe {
	queue := make(chan string, 1)
	return func(s string) string {
		queue <- s + text
		return <-queue
	}
}
