package main

import (
	"runtime"
	"strings"
	"testing"
)

// A change that adds to these figures makes every user's edit slower. Move its work behind a call that is not generic.
// They hold for one release of Go, since each has its own wrappers and inlines by its own rules.
const countedWith = "go1.26"

var counted = map[string]int{"small": 2212, "large": 9285}

func TestNoMoreFunctionsAreCompiledIntoTheUsersPackage(t *testing.T) {
	if !strings.HasPrefix(runtime.Version(), countedWith) || runtime.GOOS+"/"+runtime.GOARCH != "linux/amd64" {
		t.Skipf("the functions are counted with %s on linux/amd64", countedWith)
	}
	for _, program := range programs {
		functions, err := compiledFunctions("../..", program)
		if err != nil {
			t.Fatal(err)
		}
		switch got, most := len(functions), counted[program]; {
		case got > most:
			t.Errorf("%s compiles %d functions, and the limit is %d; list them with: go tool nm $(go list -export -f {{.Export}} %s)",
				program, got, most, packageOf(program))
		case got < most*98/100:
			t.Errorf("%s compiles only %d functions; lower its limit from %d, so that the gain is kept", program, got, most)
		}
	}
}
