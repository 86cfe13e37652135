//go:build unix

package executor

import (
	"os"
	"syscall"
)

// killOwnGroup ends this process and those that it started, if it leads a group.
func killOwnGroup() { _ = syscall.Kill(-os.Getpid(), syscall.SIGKILL) }
