package vfs

import (
	"io/fs"
	"strconv"
	"syscall"
)

// identity is the time of the inode's last change, which no program can set back.
func identity(st fs.FileInfo) string {
	return strconv.FormatInt(st.Sys().(*syscall.Stat_t).Ctimespec.Nano(), 36)
}
