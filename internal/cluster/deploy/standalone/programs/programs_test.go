package programs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"
)

func put(s *Store, hash, text string) error {
	w, err := s.Create(hash)
	if err != nil {
		return err
	}
	return errors.Join(w.Append(0, []byte(text[:1])), w.Append(1, []byte(text[1:])), w.Commit())
}

func hashOf(text string) string {
	hash, _ := Hash(strings.NewReader(text))
	return hash
}

func TestOnlyTheRightBytesGetTheName(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, hash := range []string{hashOf("genuine"), "../x", ""} {
		if err := put(s, hash, "forged"); err == nil {
			t.Errorf("other bytes were stored as %q", hash)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
	if err := put(s, hashOf("genuine"), "genuine"); err != nil {
		t.Fatal(err)
	}
	path, err := s.Find(hashOf("genuine"))
	if text, _ := os.ReadFile(path); err != nil || string(text) != "genuine" {
		t.Errorf("found %q, %v", text, err)
	}
}

func TestPruneKeepsWhatIsInUseAndTheLatest(t *testing.T) {
	s, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var hashes []string // newest first
	for i := range spare + 2 {
		hashes = append(hashes, hashOf(fmt.Sprint(i)))
		path, _ := s.path(hashes[i])
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(i+1)*time.Hour))); err != nil {
			t.Fatal(err)
		}
	}
	s.Prune(hashes[spare+1:])
	for i, hash := range hashes {
		if _, err := s.Find(hash); errors.Is(err, fs.ErrNotExist) != (i == spare) {
			t.Errorf("binary %d: %v", i, err)
		}
	}
}
