package local

import (
	"bytes"
	"io"
)

// maxLine is the length at which a line is broken, so that output with no newline is not buffered without limit.
const maxLine = 64 << 10

// A labeller passes on whole lines, each behind a label, so that those of two executors never mix.
type labeller struct {
	label   string
	out     io.Writer
	partial []byte
}

// Write never fails: a closed terminal must not break the executor's pipe.
func (l *labeller) Write(p []byte) (int, error) {
	var whole []byte
	for piece := range bytes.Lines(p) {
		l.partial = append(l.partial, piece...)
		if piece[len(piece)-1] == '\n' || len(l.partial) >= maxLine {
			whole = l.take(whole)
		}
	}
	if len(whole) > 0 {
		_, _ = l.out.Write(whole)
	}
	return len(p), nil
}

// flush passes on a last line that has no end.
func (l *labeller) flush() {
	if len(l.partial) > 0 {
		_, _ = l.out.Write(l.take(nil))
	}
}

func (l *labeller) take(dst []byte) []byte {
	dst = append(append(dst, l.label...), bytes.TrimSuffix(l.partial, []byte("\n"))...)
	l.partial = l.partial[:0]
	return append(dst, '\n')
}
