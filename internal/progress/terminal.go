package progress

import (
	"io"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/term"
)

// Stderr is the process's standard error. Writing through it moves the bars out of the way.
var Stderr = &Terminal{out: stderr{}}

// stderr looks os.Stderr up at each write, since programs and tests replace it.
type stderr struct{}

func (stderr) Write(p []byte) (int, error) { return os.Stderr.Write(p) }

// IsTerminal reports whether standard error is a terminal that can show bars.
func IsTerminal() bool {
	return term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(os.Stderr)
}

const eraseBelow = "\x1b[J"

// Terminal shows bars below whatever else is written to it.
//
// The cursor rests at the top of the bars, and they are only ever erased downwards. So what
// the program prints without going through here may be untidy, but is never wiped out.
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
	if t.showing {
		t.showing = false
		_, _ = io.WriteString(t.out, eraseBelow)
	}
	if len(p) > 0 {
		t.midLine = p[len(p)-1] != '\n'
	}
	return t.out.Write(p)
}

func (t *Terminal) show(lines []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.midLine || len(lines) == 0 && !t.showing {
		return
	}
	frame := eraseBelow
	if t.showing = len(lines) > 0; t.showing {
		frame = "\r" + strings.Join(lines, "\x1b[K\n") + eraseBelow + "\r"
	}
	if len(lines) > 1 {
		frame += "\x1b[" + strconv.Itoa(len(lines)-1) + "A"
	}
	_, _ = io.WriteString(t.out, frame) // there is nowhere to report a failure of stderr
}

func (t *Terminal) size() (columns, rows int) {
	if _, ok := t.out.(stderr); ok {
		if columns, rows, err := term.GetSize(int(os.Stderr.Fd())); err == nil && columns > 0 && rows > 0 {
			return columns, rows
		}
	}
	return 80, 24
}
