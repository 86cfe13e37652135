// Package logtail keeps the end of a log, or of any other stream, in memory.
package logtail

import (
	"bytes"
	"cmp"
	"sync"
)

// Limit is the most that the zero [Buffer] gives back.
const Limit = 128 << 10

// Buffer keeps the last bytes written to it. The zero value is ready, and any goroutine may use it.
type Buffer struct {
	size int // 0 means Limit

	mu sync.Mutex
	// buf is longer than the limit exactly if more than the limit has been written.
	// It grows to twice the limit before it is trimmed, so that most writes move nothing.
	buf []byte
}

// New returns a Buffer that gives back at most limit bytes, which must be positive.
func New(limit int) *Buffer { return &Buffer{size: limit} }

func (b *Buffer) limit() int { return cmp.Or(b.size, Limit) }

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.buf = append(b.buf, last(p, 2*b.limit())...)
	if len(b.buf) > 2*b.limit() {
		b.buf = append(b.buf[:0], last(b.buf, b.limit()+1)...)
	}
	return len(p), nil
}

// Bytes returns a copy of the last bytes. They may begin in the middle of a line.
func (b *Buffer) Bytes() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return bytes.Clone(last(b.buf, b.limit()))
}

// String returns the last lines. It begins at the start of a line, unless the last one is over the limit.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.buf) <= b.limit() {
		return string(b.buf)
	}
	end := last(b.buf, b.limit())
	if _, rest, _ := bytes.Cut(end, []byte("\n")); len(rest) > 0 {
		return string(rest)
	}
	return string(end)
}

func last(b []byte, n int) []byte { return b[max(0, len(b)-n):] }
