// Package statedir gives a master or a worker sole use of its directory, and
// files there that a crash leaves either old or new.
package statedir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Dir is a directory that no other process is using.
type Dir struct {
	// Path is absolute.
	Path string
	lock *flock.Flock
}

var errLocked = errors.New("another master or worker is using it")

// Open makes the directory if need be, and holds it until Close or the end of the process.
func Open(path string) (*Dir, error) {
	d, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use the directory %s: %w; give each its own writable --dir", path, err)
	}
	return d, nil
}

func open(path string) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	// Masters and workers of different releases must exclude each other, so the kind of lock is part of
	// the directory's format: flock(2) on this file, or on Windows LockFileEx on its first byte.
	// NFS grants an exclusive lock only on a file that is open for writing.
	lock := flock.New(filepath.Join(path, "lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, errLocked
	}
	return &Dir{Path: path, lock: lock}, nil
}

// Join returns a path inside the directory.
func (d *Dir) Join(elem ...string) string {
	return filepath.Join(append([]string{d.Path}, elem...)...)
}

// Close lets another process have the directory.
func (d *Dir) Close() error { return d.lock.Close() }

// WriteFile replaces a file atomically. Only its owner can read it.
func WriteFile(path string, data []byte) error {
	next := path + ".new"
	f, err := os.OpenFile(next, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		os.Remove(next)
		return err
	}
	if err := os.Rename(next, path); err != nil {
		return err
	}
	if parent, err := os.Open(filepath.Dir(path)); err == nil {
		_ = parent.Sync() // not every system can sync a directory
		parent.Close()
	}
	return nil
}
