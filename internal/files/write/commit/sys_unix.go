//go:build unix

package commit

import (
	"io/fs"
	"os"
	"syscall"
)

// ownedByUs reports whether a directory that we make can be given the same owner.
func ownedByUs(st fs.FileInfo) bool {
	return os.Geteuid() == 0 || os.Geteuid() == int(st.Sys().(*syscall.Stat_t).Uid)
}

// copyAccess gives dir the owner and mode of the one that it replaces, where the file system has them.
func copyAccess(dir string, from fs.FileInfo) {
	owner := from.Sys().(*syscall.Stat_t)
	_ = os.Chown(dir, int(owner.Uid), int(owner.Gid))
	_ = os.Chmod(dir, from.Mode())
}

// renameOntoEmpty avoids os.Rename, which refuses any existing directory.
func renameOntoEmpty(from, to string) error {
	if err := syscall.Rename(from, to); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}
