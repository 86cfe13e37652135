//go:build !unix

package commit

import (
	"io/fs"
	"os"
)

func ownedByUs(fs.FileInfo) bool { return true }

func copyAccess(string, fs.FileInfo) {}

func renameOntoEmpty(from, to string) error { return os.Rename(from, to) }
