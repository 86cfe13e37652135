//go:build !unix

package executor

// killOwnGroup does nothing: a Windows process group cannot be killed as one.
func killOwnGroup() {}
