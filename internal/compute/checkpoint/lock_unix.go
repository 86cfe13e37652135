//go:build unix

package checkpoint

import (
	"errors"
	"os"
	"syscall"
)

// lock locks f until it is closed, where the file system can, and reports whether another holds it.
//
// gofrs/flock would not do: it locks a descriptor of its own, which it does not give out, and a lease is
// written while it is locked. On an SMB mount, Linux refuses I/O through any other descriptor than the
// one that holds the lock (see flock(2)), so the lease could not be renewed.
func lock(f *os.File) (taken bool) {
	return errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
