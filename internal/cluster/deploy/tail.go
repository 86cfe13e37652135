package deploy

import (
	"bytes"
	"io"
	"strings"
)

const tailBytes = 4 << 10

// crashMarks begin the report of a Go program that dies.
var crashMarks = []string{"\npanic: ", "\nfatal error: "}

// A tail passes a process's stderr on and keeps the end of it. It keeps the start
// of the last crash report too, since the stacks that follow would push the cause out.
type tail struct {
	next    io.Writer
	end     []byte
	crash   []byte
	written int
	crashAt int
}

func (t *tail) Write(p []byte) (int, error) {
	if t.next != nil {
		_, _ = t.next.Write(p) // a full disk under the log must not break the process's pipe
	}
	if t.written == 0 {
		t.end, t.written = []byte("\n"), 1 // so that the first line is like any other
	}
	t.end = append(t.end, p...)
	t.written += len(p)
	start := t.written - len(t.end)
	for _, mark := range crashMarks {
		if i := bytes.LastIndex(t.end, []byte(mark)); i >= 0 && start+i >= t.crashAt {
			t.crashAt = start + i
			t.crash = append(t.crash[:0], t.end[i:min(i+tailBytes/2, len(t.end))]...)
		}
	}
	if extra := len(t.end) - tailBytes; extra > 0 {
		t.end = t.end[:copy(t.end, t.end[extra:])]
	}
	return len(p), nil
}

func (t *tail) String() string {
	text := string(t.end)
	if len(t.crash) > 0 && t.crashAt < t.written-len(t.end) {
		text = string(t.crash) + "\n...\n" + text[tailBytes/2:]
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, "?"))
}
