package probe

import (
	"bytes"
	"io"
	"os"
	"sync"
)

// tailBytes is how much of each log is shown.
const tailBytes = 128 << 10

// Logs is the end of what an executor has written.
type Logs struct {
	Log string `json:"log"`
	// Stdout and Stderr are empty unless they go to files, as they do under a worker.
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

func (p *Probe) logs() Logs {
	// The descriptors are open only for writing. Linux lets a process open them afresh.
	return Logs{Log: p.log.String(), Stdout: fileTail("/proc/self/fd/1"), Stderr: fileTail("/proc/self/fd/2")}
}

// tail keeps the last lines written to it.
type tail struct {
	mu  sync.Mutex
	buf []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buf = append(t.buf, p[max(0, len(p)-2*tailBytes):]...)
	if len(t.buf) > 2*tailBytes {
		t.buf = append(t.buf[:0], lastLines(t.buf)...)
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(lastLines(t.buf))
}

// lastLines cuts b to at most tailBytes, at the start of a line if there is one.
func lastLines(b []byte) []byte {
	if len(b) <= tailBytes {
		return b
	}
	b = b[len(b)-tailBytes:]
	if _, rest, _ := bytes.Cut(b, []byte("\n")); len(rest) > 0 {
		return rest
	}
	return b
}

func fileTail(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	b, _ := io.ReadAll(io.NewSectionReader(f, max(0, info.Size()-tailBytes-1), tailBytes+1))
	return string(lastLines(b))
}
