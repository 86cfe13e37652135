package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPackageIsBuiltForTheWorkersPlatform(t *testing.T) {
	if os.Getenv("ISKRA_TEST_CLUSTER") == "" {
		t.Skip("this compiles Go's runtime for another platform; run .ci/suites/cluster")
	}
	module := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(module, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("go.mod", "module example.com/nightly\n\ngo 1.26\n")
	write("main.go", "package main\n\nfunc main() {}\n")
	workers := []string{"linux/arm64"}
	p, err := prepare(t.Context(), module, workers, true, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	defer p.remove()
	if _, err := inspect(p.path, workers); err != nil || p.name != "nightly" {
		t.Errorf("built %+v: %v", p, err)
	}

	write("main.go", "package main\n\nfunc main() { missing() }\n")
	var diagnostics strings.Builder
	if _, err := prepare(t.Context(), module, workers, true, &diagnostics); err == nil || !strings.Contains(diagnostics.String(), "main.go:3") {
		t.Errorf("a package that does not compile gives %v and %q", err, &diagnostics)
	}
}
