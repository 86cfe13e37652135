package image

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"runtime"
	"sync"
)

// Hash identifies the running binary: processes with equal hashes agree on every offset.
// It guards against mistakes; it is no defence against a binary made to collide.
func Hash() (string, error) { return hash() }

var hash = sync.OnceValues(func() (string, error) {
	f, err := Open()
	if err != nil {
		return "", err
	}
	defer f.Close()
	return hashOf(f)
})

// Open opens the running binary. On Linux it does so even if the file has since been replaced or removed.
func Open() (*os.File, error) {
	if runtime.GOOS == "linux" {
		if f, err := os.Open("/proc/self/exe"); err == nil {
			return f, nil
		}
	}
	path, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find this program's binary: %w", err)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read this program's binary: %w", err)
	}
	return f, nil
}

// hashOf digests the build ID, which the go command has already derived from the
// whole build. Only a binary that lacks one is read to its end.
func hashOf(r io.Reader) (string, error) {
	head := make([]byte, 32<<10)
	n, err := io.ReadFull(r, head)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return "", fmt.Errorf("cannot read this program's binary: %w", err)
	}
	sum := fnv.New128a()
	if id := buildID(head[:n]); id != nil {
		sum.Write(id)
	} else if _, err := io.Copy(sum, io.MultiReader(bytes.NewReader(head[:n]), r)); err != nil {
		return "", fmt.Errorf("cannot read this program's binary: %w", err)
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// buildID finds the four hashes that the go command writes near the start of a
// binary. It ignores an ID of any other form, which -ldflags=-buildid may have
// set to the same text in different builds.
func buildID(head []byte) []byte {
	const part, length = 20, 4*20 + 3
	for _, mark := range []string{"\x53\x00\x00\x00\x04\x00\x00\x00Go\x00\x00", "\xff Go build ID: \""} {
		_, id, ok := bytes.Cut(head, []byte(mark))
		if ok && len(id) >= length && id[part] == '/' && id[2*part+1] == '/' && id[3*part+2] == '/' {
			return id[:length]
		}
	}
	return nil
}
