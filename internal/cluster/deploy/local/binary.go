package local

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/iskra-go/iskra/internal/encoding/closure/image"
)

// A binary is the running program, held open so that it can still be started
// after its file has been deleted or rebuilt.
type binary struct {
	file  *os.File
	clone func() (string, error)
}

func openBinary(scratchDir string) (*binary, error) {
	f, err := image.Open()
	if err != nil {
		return nil, err
	}
	return &binary{file: f, clone: sync.OnceValues(func() (string, error) { return clone(f, scratchDir) })}, nil
}

// path prefers the original, under whose name ps shows the child.
func (b *binary) path() (string, error) {
	path, _ := os.Executable()
	if b.isAt(path) {
		return path, nil
	}
	if self := "/proc/self/exe"; runtime.GOOS == "linux" && b.isAt(self) {
		return self, nil
	}
	return b.clone()
}

func (b *binary) isAt(path string) bool {
	want, err1 := b.file.Stat()
	got, err2 := os.Stat(path)
	return err1 == nil && err2 == nil && os.SameFile(want, got)
}

func clone(from *os.File, dir string) (string, error) {
	path := filepath.Join(dir, "program"+filepath.Ext(from.Name()))
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err == nil {
		_, err = io.Copy(to, io.NewSectionReader(from, 0, math.MaxInt64))
		err = errors.Join(err, to.Close())
	}
	if err != nil {
		return "", fmt.Errorf("the program's file has changed, and the running one cannot be copied: %w", err)
	}
	return path, nil
}

func (b *binary) close() error { return b.file.Close() }
