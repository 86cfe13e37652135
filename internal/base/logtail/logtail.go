// Package logtail keeps the end of a log in memory.
package logtail

import (
	"bytes"
	"sync"
)

// Limit is the most that a [Buffer] gives back.
const Limit = 128 << 10

// Buffer keeps the last lines written to it. The zero value is ready, and any goroutine may use it.
type Buffer struct {
	mu  sync.Mutex
	buf []byte
}

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.buf = append(b.buf, p[max(0, len(p)-2*Limit):]...)
	if len(b.buf) > 2*Limit {
		b.buf = append(b.buf[:0], b.lastLines()...)
	}
	return len(p), nil
}

// String begins at the start of a line, unless the last one is over the limit.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.lastLines())
}

func (b *Buffer) lastLines() []byte {
	if len(b.buf) <= Limit {
		return b.buf
	}
	end := b.buf[len(b.buf)-Limit:]
	if _, rest, _ := bytes.Cut(end, []byte("\n")); len(rest) > 0 {
		return rest
	}
	return end
}
