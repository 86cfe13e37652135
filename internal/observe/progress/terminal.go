package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// Stderr is the process's standard error. Writing through it moves the bars out of the way.
var Stderr = &Terminal{out: stderr{}}

// stderr looks os.Stderr up at each write, since programs and tests replace it.
type stderr struct{}

func (stderr) Write(p []byte) (int, error) { return os.Stderr.Write(p) }

// Stdout is the process's standard output, which is often the same terminal.
var Stdout io.Writer = stdout{}

type stdout struct{}

func (stdout) Write(p []byte) (int, error) {
	Stderr.mu.Lock()
	defer Stderr.mu.Unlock()
	Stderr.erase()
	return os.Stdout.Write(p)
}

// IsTerminal reports whether standard error is a terminal that can show bars.
func IsTerminal() bool {
	return term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(os.Stderr)
}

const eraseBelow = "\x1b[J"

// Terminal shows bars below whatever else is written to it.
//
// The cursor rests on an empty line above the bars, and they are only ever erased downwards. So a
// line that the program prints without going through here is clean, and several are never wiped out.
type Terminal struct {
	out io.Writer

	mu      sync.Mutex
	showing bool
	midLine bool // the last write has not ended its line
}

// Write erases the bars and writes p. They come back at their next refresh.
func (t *Terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.erase()
	if len(p) > 0 {
		t.midLine = p[len(p)-1] != '\n'
	}
	return t.out.Write(p)
}

func (t *Terminal) erase() {
	if t.showing {
		t.showing = false
		_, _ = io.WriteString(t.out, eraseBelow) // there is nowhere to report a failure of stderr
	}
}

func (t *Terminal) show(lines []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.midLine || len(lines) == 0 {
		t.erase()
		return
	}
	t.showing = true
	const nextLine = "\x1b[K\n"
	_, _ = fmt.Fprintf(t.out, "\r%s%s%s\r\x1b[%dA", nextLine, strings.Join(lines, nextLine), eraseBelow, len(lines))
}

func (t *Terminal) size() (columns, rows int) {
	if _, ok := t.out.(stderr); ok {
		if columns, rows, err := term.GetSize(int(os.Stderr.Fd())); err == nil && columns > 0 && rows > 0 {
			return columns, rows
		}
	}
	return 80, 24
}
