// Package programs is a directory of binaries named by their SHA-256.
//
// A binary appears only once all its bytes have been checked against its name.
package programs

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// MaxSize is that of the largest binary.
const MaxSize = 4 << 30

const (
	// spare is how many binaries are kept beyond those in use, for the next run of a regular job.
	spare = 16
	// minAge protects a binary between its arrival and its application's.
	minAge   = 10 * time.Minute
	partials = "partial-*"
)

// Store is the directory. One process uses it at a time.
type Store struct{ dir string }

// Open makes the directory if need be, and drops what a crash left half written.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	left, _ := fs.Glob(os.DirFS(dir), partials) // the pattern is valid
	for _, name := range left {
		os.Remove(filepath.Join(dir, name))
	}
	return &Store{dir}, nil
}

// Hash returns the name of the binary that r holds.
func Hash(r io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, r)
	return hex.EncodeToString(sum.Sum(nil)), err
}

func (s *Store) path(hash string) (string, error) {
	if len(hash) != 2*sha256.Size || strings.Trim(hash, "0123456789abcdef") != "" {
		return "", fmt.Errorf("%.100q is not the hash of a binary", hash)
	}
	if runtime.GOOS == "windows" {
		hash += ".exe"
	}
	return filepath.Join(s.dir, hash), nil
}

// Find returns a binary's path and marks it as just used. The error is [fs.ErrNotExist] if it is absent.
func (s *Store) Find(hash string) (string, error) {
	path, err := s.path(hash)
	if err != nil {
		return "", err
	}
	return path, os.Chtimes(path, time.Time{}, time.Now())
}

// Prune removes the binaries that are neither in use nor among the most recently used.
func (s *Store) Prune(inUse []string) {
	entries, _ := os.ReadDir(s.dir) // what cannot be listed waits for the next time
	var unused []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && !slices.Contains(inUse, strings.TrimSuffix(e.Name(), ".exe")) {
			unused = append(unused, info)
		}
	}
	slices.SortFunc(unused, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range unused[min(spare, len(unused)):] {
		if time.Since(info.ModTime()) > minAge {
			os.Remove(filepath.Join(s.dir, info.Name()))
		}
	}
}

// Writer receives one binary.
type Writer struct {
	file       *os.File
	sum        hash.Hash
	size       int64
	hash, path string
}

// Create begins a binary. Several writers of one may run at once.
func (s *Store) Create(hash string) (*Writer, error) {
	path, err := s.path(hash)
	if err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(s.dir, partials)
	if err != nil {
		return nil, err
	}
	return &Writer{file: f, sum: sha256.New(), hash: hash, path: path}, nil
}

// Append adds the bytes that belong at offset, which must be the end.
func (w *Writer) Append(offset int64, data []byte) error {
	if offset != w.size {
		return fmt.Errorf("bytes of a binary came for offset %d, not %d", offset, w.size)
	}
	w.size += int64(len(data))
	if w.size > MaxSize {
		return fmt.Errorf("the binary is larger than %d GiB; keep data out of it", MaxSize>>30)
	}
	w.sum.Write(data)
	_, err := w.file.Write(data)
	return err
}

// Commit checks the bytes and gives them their name.
func (w *Writer) Commit() error {
	defer w.Abort()
	if got := hex.EncodeToString(w.sum.Sum(nil)); got != w.hash {
		return fmt.Errorf("the binary's hash is %s and not %s; it was damaged, or changed while it was read", got, w.hash)
	}
	if err := errors.Join(w.file.Chmod(0o700), w.file.Sync(), w.file.Close()); err != nil {
		return err
	}
	return os.Rename(w.file.Name(), w.path)
}

// Abort drops the bytes, unless they were committed.
func (w *Writer) Abort() {
	w.file.Close()
	os.Remove(w.file.Name())
}
