// Package goroutine tells goroutines apart, which Go has no call for.
//
// The functions that the engine hands to a user's code are called for each record, nearly always on
// the goroutine that was given them. Knowing that spares each call a lock, and says whether a panic
// would be caught.
package goroutine

import (
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// ID is the same for all calls on one goroutine, and differs between goroutines that are alive at once.
type ID = uintptr

// PulledBy reports whether the caller is a coroutine of [iter.Pull], and is sure to be working
// for a goroutine that is inside the function fn. A panic in it then surfaces there.
//
// The goroutine that has asked for the next item is parked, but nothing says which it is. It is taken to
// be the one that made the coroutine, if that is parked and none of the goroutines that it started is.
// This stops the world to look, so it is for a path that ends a task.
func PulledBy(fn any) bool {
	all := goroutines()
	maker := all[0]
	for maker.coroutine {
		at := slices.IndexFunc(all, func(g trace) bool { return g.id == maker.parent })
		if at < 0 {
			return false
		}
		maker = all[at]
	}
	inside := "\n" + runtime.FuncForPC(reflect.ValueOf(fn).Pointer()).Name() + "("
	rival := func(g trace) bool { return g.pulling && !g.coroutine && g.parent == maker.id }
	return maker.pulling && strings.Contains(maker.text, inside) && !slices.ContainsFunc(all, rival)
}

// trace is what the runtime prints about one goroutine.
type trace struct {
	text, id, parent   string
	coroutine, pulling bool
}

var (
	header  = regexp.MustCompile(`^goroutine (\d+)[^[]*\[(coroutine)?`)
	creator = regexp.MustCompile(`\ncreated by (iter\.Pull)?.* in goroutine (\d+)`)
)

// goroutines gives the caller's trace first.
func goroutines() (all []trace) {
	for text := range strings.SplitSeq(stacks(), "\n\n") {
		g := trace{text: text}
		if m := header.FindStringSubmatch(text); m != nil {
			g.id, g.pulling = m[1], m[2] != ""
		}
		if m := creator.FindStringSubmatch(text); m != nil {
			g.coroutine, g.parent = m[1] != "", m[2]
		}
		all = append(all, g)
	}
	return all
}

func stacks() string {
	for buf := make([]byte, 64<<10); ; buf = make([]byte, 4*len(buf)) {
		if n := runtime.Stack(buf, true); n < len(buf) {
			return string(buf[:n])
		}
	}
}
