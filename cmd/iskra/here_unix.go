//go:build unix

package main

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// inForeground reports whether this process and its children get a terminal's Ctrl-C.
func inForeground() bool {
	group, err := unix.IoctlGetInt(unix.Stderr, unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
