//go:build !linux && !darwin

package vfs

import "io/fs"

func identity(fs.FileInfo) string { return "" }
