package local

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/cluster/deploy"
)

// This package has no TestMain.
func TestTestBinaryWithoutTestMainIsRefused(t *testing.T) {
	if _, err := NewCluster(deploy.Application{Conf: conf.Default()}, t.TempDir()); !errors.Is(err, errNoTestMain) {
		t.Errorf("got %v", err)
	}
}

func TestLinesAreLabelledHoweverTheyArrive(t *testing.T) {
	const text, want = "one\n\ntwo\nend", "> one\n> \n> two\n> end\n"
	for cut := range len(text) {
		var out strings.Builder
		l := &labeller{label: "> ", out: &out}
		_, _ = l.Write([]byte(text[:cut]))
		_, _ = l.Write([]byte(text[cut:]))
		l.flush()
		if out.String() != want {
			t.Errorf("cut at %d: got %q", cut, out.String())
		}
	}
}

func TestCloneOutlivesTheOriginal(t *testing.T) {
	original := filepath.Join(t.TempDir(), "job")
	if err := os.WriteFile(original, []byte("first build"), 0o700); err != nil {
		t.Fatal(err)
	}
	f, err := os.Open(original)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if err := os.Remove(original); err != nil {
		t.Skip("an open file cannot be removed here")
	}
	path, err := clone(f, t.TempDir())
	if got, _ := os.ReadFile(path); err != nil || string(got) != "first build" {
		t.Errorf("got %q, %v", got, err)
	}
}
