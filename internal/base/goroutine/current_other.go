//go:build !amd64 && !arm64

package goroutine

import (
	"fmt"
	"runtime"
)

// Current identifies the calling goroutine, slowly, by the number at the head of its stack trace.
func Current() (id ID) {
	var buf [32]byte
	_, _ = fmt.Sscanf(string(buf[:runtime.Stack(buf[:], false)]), "goroutine %d", &id)
	return id
}
