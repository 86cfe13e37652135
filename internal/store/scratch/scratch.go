// Package scratch makes an application's directory under local.dir, and removes those of
// applications that were killed before they could.
//
// A directory is alive while some process holds a lock on it, which the system releases
// however that process ends. Where there are no such locks nothing is swept.
package scratch

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// minAge protects a directory between its making and its locking.
const minAge = time.Minute

// Dir is a private directory that lasts until Remove.
type Dir struct {
	Path string
	lock *flock.Flock // nil if the directory cannot be locked
}

// prefix names the host, because a lock on a shared file system may not be seen from another.
func prefix() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("iskra-%08x-", crc32.ChecksumIEEE([]byte(host)))
}

// New makes a directory under parent, and parent too if need be.
func New(parent string) (*Dir, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(parent, prefix())
	if err != nil {
		return nil, err
	}
	return &Dir{Path: path, lock: tryLock(path)}, nil
}

// Remove deletes the directory and all that it holds.
func (d *Dir) Remove() error {
	err := RemoveAll(d.Path)
	if d.lock != nil {
		err = errors.Join(err, d.lock.Close())
	}
	return err
}

// Sweep removes the directories beside d that no process is using.
func (d *Dir) Sweep() {
	parent, err := os.Open(filepath.Dir(d.Path))
	if err != nil {
		return
	}
	defer parent.Close()
	names, _ := parent.Readdirnames(0) // what could not be listed waits for the next sweep
	ours := prefix()
	for _, name := range names {
		if !strings.HasPrefix(name, ours) {
			continue
		}
		path := filepath.Join(parent.Name(), name)
		info, err := os.Lstat(path)
		if err != nil || path == d.Path || !info.IsDir() || !owned(info) || time.Since(info.ModTime()) < minAge {
			continue
		}
		if lock := tryLock(path); lock != nil {
			_ = (&Dir{Path: path, lock: lock}).Remove()
		}
	}
}

// Is reports whether New made path, on this host.
func Is(path string) bool { return strings.HasPrefix(filepath.Base(path), prefix()) }

// RemoveAll is [os.RemoveAll] for a directory in which a dying task may still be making files.
func RemoveAll(path string) (err error) {
	for range 5 {
		if err = os.RemoveAll(path); err == nil {
			break
		}
	}
	return err
}
