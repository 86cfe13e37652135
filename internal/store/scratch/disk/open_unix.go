//go:build unix

package disk

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
)

// file is a bare descriptor. An os.File would spend five system calls on finding that it cannot
// be polled, which is more than a small map output needs for everything else.
type file struct {
	fd   int
	path string
}

func openFile(path string, flag int) (*file, error) {
	f := &file{path: path}
	var err error
	f.fd, err = f.call("open", func() (int, error) { return syscall.Open(path, flag|syscall.O_CLOEXEC, 0o600) })
	return f, err
}

func (f *file) call(op string, do func() (int, error)) (int, error) {
	for {
		n, err := do()
		if err == nil {
			return n, nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return 0, &fs.PathError{Op: op, Path: f.path, Err: err}
		}
	}
}

// maxIO is the most that every system moves in one call.
const maxIO = 1 << 30

func (f *file) Write(p []byte) (done int, err error) {
	var n int
	for ; done < len(p) && err == nil; done += n {
		n, err = f.call("write", func() (int, error) { return syscall.Write(f.fd, p[done:][:min(len(p)-done, maxIO)]) })
		if n == 0 && err == nil {
			err = io.ErrShortWrite
		}
	}
	return done, err
}

// ReadAt takes a short read for the end, as it is in a regular file, and saves the call that would confirm it.
func (f *file) ReadAt(p []byte, offset int64) (done int, err error) {
	var n int
	for ; done < len(p) && err == nil; done += n {
		part := p[done:][:min(len(p)-done, maxIO)]
		n, err = f.call("read", func() (int, error) { return syscall.Pread(f.fd, part, offset+int64(done)) })
		if n < len(part) && err == nil {
			err = io.EOF
		}
	}
	return done, err
}

func (f *file) Seek(offset int64, whence int) (int64, error) {
	return syscall.Seek(f.fd, offset, whence)
}

func (f *file) Close() error {
	fd := f.fd
	f.fd = -1 // a second call must not close what has since been given the number
	if err := syscall.Close(fd); err != nil {
		return &fs.PathError{Op: "close", Path: f.path, Err: err}
	}
	return nil
}
