package vfs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// walkers hides the latency of network file systems.
	walkers = 16
	// statBatch is how many of a directory's entries one walker looks at.
	statBatch = 256
)

// Local is the file system of this host. It follows symbolic links, except when it removes.
type Local struct{}

// Stat implements [FS].
func (Local) Stat(_ context.Context, path string) (Info, error) {
	st, err := os.Stat(path)
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) {
		err = &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
	}
	if err != nil {
		return Info{}, err
	}
	return localInfo(path, st), nil
}

// Modified implements [FS].
func (Local) Modified(_ context.Context, path string) (time.Time, error) {
	st, err := os.Stat(path)
	if err != nil {
		return time.Time{}, err
	}
	return st.ModTime(), nil
}

func localInfo(path string, st fs.FileInfo) Info {
	if st.IsDir() {
		return Info{Path: path, Dir: true}
	}
	return Info{Path: path, Size: st.Size(), Version: localVersion(st)}
}

var hostname = sync.OnceValue(func() string {
	name, _ := os.Hostname() // without it, every host counts as this one
	return name
})

// localVersion is "modified/host/identity". The identity catches a rewrite that kept the size
// and the time, but means nothing on another host, which may hold its own copy of the file.
func localVersion(st fs.FileInfo) string {
	return strconv.FormatInt(st.ModTime().UnixNano(), 36) + "/" + hostname() + "/" + identity(st)
}

func sameVersion(a, b string) bool {
	x, y := strings.Split(a, "/"), strings.Split(b, "/")
	return len(x) == 3 && len(y) == 3 && x[0] == y[0] && (x[1] != y[1] || x[2] == y[2])
}

// statEntry describes a dangling link as itself, so that only reading it is an error.
func statEntry(path string) (fs.FileInfo, error) {
	st, err := os.Stat(path)
	if err != nil {
		return os.Lstat(path)
	}
	return st, nil
}

// unswapped lists a directory again if another took its place meanwhile, as an overwritten output
// does. The old one's names with the new one's files would be a part of either.
func unswapped(dir string, list func() ([]Info, error)) ([]Info, error) {
	const tries = 3
	for range tries {
		before, beforeErr := os.Stat(dir)
		infos, err := list()
		if after, afterErr := os.Stat(dir); beforeErr != nil && afterErr != nil || os.SameFile(before, after) {
			return infos, err
		}
	}
	return nil, fmt.Errorf("%s: %w", dir, ErrChanged)
}

// List implements [FS].
func (Local) List(ctx context.Context, dir string) ([]Info, error) {
	return unswapped(dir, func() ([]Info, error) { return listLocal(ctx, dir) })
}

func listLocal(ctx context.Context, dir string) ([]Info, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, len(entries))
	var g errgroup.Group
	g.SetLimit(walkers)
	for first := 0; first < len(entries); first += statBatch {
		g.Go(func() error {
			for i := first; i < min(first+statBatch, len(entries)); i++ {
				path := filepath.Join(dir, entries[i].Name())
				if st, err := statEntry(path); err == nil {
					infos[i] = localInfo(path, st)
				} else if !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
			return ctx.Err()
		})
	}
	err = g.Wait()
	return slices.DeleteFunc(infos, func(i Info) bool { return i.Path == "" }), err
}

// Walk implements [FS].
func (Local) Walk(ctx context.Context, dir string, skip func(path string, dir bool) bool) ([]Info, error) {
	return unswapped(dir, func() ([]Info, error) { return walkLocal(ctx, dir, skip) })
}

func walkLocal(ctx context.Context, dir string, skip func(path string, dir bool) bool) ([]Info, error) {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(walkers)
	var (
		mu    sync.Mutex
		files []Info
		visit func(dir string, above []fs.FileInfo) error
	)
	visit = func(dir string, above []fs.FileInfo) error {
		st, err := os.Stat(dir)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, st) }) {
			return fmt.Errorf("%s links to a directory that contains it; remove the link, or name the files with a glob", dir)
		}
		above = append(slices.Clip(above), st)
		entries, err := listLocal(ctx, dir)
		if err != nil {
			return err
		}
		for _, e := range entries {
			switch {
			case skip != nil && skip(e.Path, e.Dir):
			case !e.Dir:
				mu.Lock()
				files = append(files, e)
				mu.Unlock()
			case !g.TryGo(func() error { return visit(e.Path, above) }):
				if err := visit(e.Path, above); err != nil {
					return err
				}
			}
		}
		return nil
	}
	g.Go(func() error { return visit(dir, nil) })
	err := g.Wait()
	return files, err
}

// Open implements [FS].
func (Local) Open(_ context.Context, file Info, offset, length int64) (io.ReadCloser, error) {
	// Without O_NONBLOCK, opening a named pipe waits for a writer.
	f, err := os.OpenFile(file.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		if errors.Is(err, fs.ErrNotExist) && file.Version != "" {
			return nil, missing(file.Path, err)
		}
		return nil, err
	}
	st, err := f.Stat()
	switch {
	case err != nil:
	case !st.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file, so it could not be read again after a fault; copy its contents to one", file.Path)
	case file.Version != "" && (st.Size() != file.Size || !sameVersion(file.Version, localVersion(st))):
		err = fmt.Errorf("%s: %w", file.Path, ErrChanged)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	end := st.Size()
	if length != ToEnd {
		end = min(end, offset+length)
	}
	return &localReader{f: f, opened: st, next: offset, end: end}, nil
}

func missing(path string, err error) error {
	if target, linkErr := os.Readlink(path); linkErr == nil {
		return fmt.Errorf("%s is a link to %s, which is missing: %w", path, target, err)
	}
	return fmt.Errorf("%w, or this host does not share it with the driver: %w", ErrChanged, err)
}

type localReader struct {
	f         *os.File
	opened    fs.FileInfo
	next, end int64
}

// Read checks the file after every read, because a caller that stops early has used the bytes by then.
func (r *localReader) Read(p []byte) (int, error) {
	if r.next >= r.end {
		return 0, io.EOF
	}
	n, err := r.f.ReadAt(p[:min(int64(len(p)), r.end-r.next)], r.next)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	short := errors.Is(err, io.EOF)
	st, err := r.f.Stat()
	if err != nil {
		return 0, err
	}
	if short || st.Size() != r.opened.Size() || !st.ModTime().Equal(r.opened.ModTime()) {
		return 0, fmt.Errorf("%s: %w", r.f.Name(), ErrChanged)
	}
	r.next += int64(n)
	return n, nil
}

func (r *localReader) Close() error { return r.f.Close() }

// Create implements [FS].
func (Local) Create(_ context.Context, path string) (Writer, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(filepath.Join(dir, ".tmp-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &localWriter{f: f, path: path}, nil
}

type localWriter struct {
	f    *os.File
	path string
}

func (w *localWriter) Write(p []byte) (int, error) { return w.f.Write(p) }

func (w *localWriter) Close() error {
	if err := w.f.Close(); err != nil {
		return err
	}
	return os.Rename(w.f.Name(), w.path)
}

func (w *localWriter) Abort() {
	w.f.Close()
	os.Remove(w.f.Name())
}

// Remove implements [FS].
func (Local) Remove(_ context.Context, paths ...string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// RemoveAll implements [FS].
func (Local) RemoveAll(_ context.Context, path string) error { return os.RemoveAll(path) }
