//go:build unix

package statedir

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// Every release locks the file with flock(2), which a lock of another kind would not exclude.
func TestTheLockExcludesOtherReleases(t *testing.T) {
	path := t.TempDir()
	d, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	other, err := os.OpenFile(filepath.Join(path, "lock"), os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	lockOther := func() error { return syscall.Flock(int(other.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }

	if err := lockOther(); !errors.Is(err, syscall.EWOULDBLOCK) {
		t.Fatalf("flock of an open directory = %v, want EWOULDBLOCK", err)
	}
	if err := errors.Join(d.Close(), lockOther()); err != nil {
		t.Fatalf("flock after Close = %v", err)
	}
	if _, err := Open(path); !errors.Is(err, errLocked) {
		t.Errorf("Open of a locked directory = %v, want %v", err, errLocked)
	}
}
