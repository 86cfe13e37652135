//go:build unix

package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestSweepRemovesOnlyWhatWasAbandoned(t *testing.T) {
	parent := t.TempDir()
	create := func(age time.Duration, abandoned bool) *Dir {
		d, err := New(parent)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { d.lock.Close() })
		if abandoned {
			d.lock.Close()
		}
		backdate(t, d.Path, age)
		return d
	}
	stranger := filepath.Join(parent, "iskra-notes")
	if err := os.Mkdir(stranger, 0o700); err != nil {
		t.Fatal(err)
	}
	backdate(t, stranger, time.Hour)
	own := create(time.Hour, false)
	kept := map[string]bool{
		own.Path:                      true,
		stranger:                      true,
		create(time.Hour, false).Path: true,
		create(0, true).Path:          true,
		create(time.Hour, true).Path:  false,
	}

	own.Sweep()

	for path, want := range kept {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: kept = %v, want %v", path, err == nil, want)
		}
	}
}

// Every release locks the directory with flock(2), which a lock of another kind would not exclude.
func TestTheLockExcludesOtherReleases(t *testing.T) {
	d, err := New(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer d.lock.Close()
	other, err := os.Open(d.Path)
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	if err := syscall.Flock(int(other.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
		t.Errorf("flock of a directory in use = %v, want EWOULDBLOCK", err)
	}
}

func backdate(t *testing.T, path string, age time.Duration) {
	t.Helper()
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-age)); err != nil {
		t.Fatal(err)
	}
}
