//go:build unix

package scratch

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/gofrs/flock"
)

// tryLock returns nil if the directory is locked already or cannot be.
//
// Applications of different releases sweep the same parent, so the kind of lock must
// not change: it is flock(2) on the directory itself.
func tryLock(dir string) *flock.Flock {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY)) // by default it would create a file
	if locked, _ := lock.TryLock(); !locked {
		return nil
	}
	return lock
}

func owned(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Getuid()
}
