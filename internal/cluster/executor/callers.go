package executor

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
)

// insideTask reports whether the calling goroutine is the one that runs a task. The name that it
// looks for comes from the function itself, so it follows a move or a rename.
func insideTask() bool {
	run := runtime.FuncForPC(reflect.ValueOf((*Executor).run).Pointer())
	return slices.Contains(callers(), run.Name())
}

// insideTest reports whether the caller may be a test function, and not main or TestMain.
func insideTest() bool {
	functions := callers()
	inTesting := slices.ContainsFunc(functions, func(name string) bool { return strings.HasPrefix(name, "testing.") })
	// A goroutine that a test started has no trace of it, whereas TestMain is always under runtime.main.
	return inTesting || !slices.Contains(functions, "runtime.main")
}

// callers names all the functions on the calling goroutine's stack. Those that matter here are
// at its far end, and a long chain of operators makes it deep.
func callers() (functions []string) {
	pcs := make([]uintptr, 128)
	n := runtime.Callers(2, pcs)
	for n == len(pcs) {
		pcs = make([]uintptr, 2*len(pcs))
		n = runtime.Callers(2, pcs)
	}
	frames := runtime.CallersFrames(pcs[:n])
	for {
		frame, more := frames.Next()
		functions = append(functions, frame.Function)
		if !more {
			return functions
		}
	}
}
