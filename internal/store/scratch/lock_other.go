//go:build !unix

package scratch

import (
	"io/fs"
	"os"
)

func tryLock(string) *os.File { return nil }

func owned(fs.FileInfo) bool { return false }
