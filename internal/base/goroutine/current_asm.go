//go:build amd64 || arm64

package goroutine

// Current identifies the calling goroutine, by the address of the runtime's record of it.
func Current() ID
