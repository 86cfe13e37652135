//go:build !unix

package scratch

import (
	"io/fs"

	"github.com/gofrs/flock"
)

func tryLock(string) *flock.Flock { return nil }

func owned(fs.FileInfo) bool { return false }
