//go:build unix

package checkpoint

import (
	"errors"
	"os"
	"syscall"
)

// lock locks f until it is closed, where the file system can, and reports whether another holds it.
func lock(f *os.File) (taken bool) {
	return errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
