// Package examples_test runs the example programs as a user would, on executor processes.
package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/iskra-go/iskra/internal/testing/filetest"
)

func TestExamples(t *testing.T) {
	bin, sorted := t.TempDir(), filepath.Join(t.TempDir(), "sorted")
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", bin, "./wordcount", "./kmeans", "./sort", "./sessionize").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	run := func(input, name string, args ...string) string {
		t.Helper()
		args[slices.Index(args, "IN")] = filetest.File(t, input)
		cmd := exec.CommandContext(t.Context(), filepath.Join(bin, name), args...)
		cmd.Env = append(os.Environ(), "ISKRA_MASTER=local-cluster[2,1,512]")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", name, err, out)
		}
		return string(out)
	}
	check := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}

	check(run("to be or\nnot to be, not ёж\n", "wordcount", "-min", "3", "IN"), "       2 not\n       1 be,\n")

	centres := slices.Sorted(strings.Lines(run("0,0\n1,2\n100,100\n103,100\n", "kmeans", "-k", "2", "IN")))
	check(strings.Join(centres, ""), "[0.5000 1.0000]\n[101.5000 100.0000]\n")

	run("b\nc\na\nb\n", "sort", "-r", "-u", "IN", sorted)
	var lines string
	for _, part := range filetest.Must(filepath.Glob(filepath.Join(sorted, "part-*"))) {
		lines += string(filetest.Must(os.ReadFile(part)))
	}
	check(lines, "c\nb\na\n")

	clicks := "bo,2026-01-01T10:00:00Z\nal,2026-01-01T12:20:00+02:00\nal,2026-01-01T11:00:00Z\noops\nal,2026-01-01T10:00:00Z\n"
	check(run(clicks, "sessionize", "IN"), `al 2026-01-01T10:00:00Z 20m0s 2
al 2026-01-01T11:00:00Z 0s 1
bo 2026-01-01T10:00:00Z 0s 1
skipped 1 lines that are not clicks
`)
}
