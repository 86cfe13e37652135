package kube

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// stderrMark begins each line of a driver pod's stderr. Kubernetes serves a container's two
// streams as one log, and this control character, which terminals do not show, tells them apart again.
const stderrMark = '\x1e'

// A marker writes stderrMark at the start of each line.
type marker struct {
	w       io.Writer
	mu      sync.Mutex
	midLine bool
}

func (m *marker) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var marked []byte
	for line := range bytes.Lines(p) {
		if !m.midLine {
			marked = append(marked, stderrMark)
		}
		marked = append(marked, line...)
		m.midLine = line[len(line)-1] != '\n'
	}
	if _, err := m.w.Write(marked); err != nil {
		return 0, err
	}
	return len(p), nil
}

// A logReader copies a pod's log. Each call goes on from where the last one broke off.
type logReader struct {
	cluster *Cluster
	pod     *corev1.Pod
	streams [2]logStream // stdout and stderr
	copied  int64        // as logSize counts
	// newest is the latest time, in Unix nanoseconds, on any line that has arrived. Other goroutines may read it.
	newest atomic.Int64
}

type logStream struct {
	w    io.Writer
	last time.Time // of the last line that was copied
	ties int       // how many lines with that time were
}

func (c *Cluster) newLogReader(pod *corev1.Pod, stdout, stderr io.Writer) *logReader {
	return &logReader{cluster: c, pod: pod, streams: [2]logStream{{w: stdout}, {w: stderr}}}
}

func (l *logReader) copy(ctx context.Context, follow bool) error {
	options := &corev1.PodLogOptions{Container: l.pod.Spec.Containers[0].Name, Follow: follow, Timestamps: true}
	before := l.streams
	latest := before[0].last
	if before[1].last.After(latest) {
		latest = before[1].last
	}
	if !latest.IsZero() { // the two streams are stamped apart, so their lines are only nearly in order
		options.SinceTime = &metav1.Time{Time: latest.Add(-2 * time.Second)}
	}
	body, err := l.cluster.logs(ctx, l.pod.Name, options)
	if err != nil {
		return err
	}
	defer body.Close()
	for r := bufio.NewReader(body); ; {
		line, err := r.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err // the line is incomplete, and will come again
		}
		l.deliver(line, &before)
		if err != nil {
			return nil
		}
	}
}

// parseLogLine fails for the kubelet's own remarks, and for nothing.
func parseLogLine(line []byte) (at time.Time, text []byte, ok bool) {
	stamp, text, _ := bytes.Cut(line, []byte{' '})
	at, err := time.Parse(time.RFC3339Nano, string(stamp))
	return at, text, err == nil
}

// deliver writes a line unless an earlier call did, whose progress before holds.
func (l *logReader) deliver(line []byte, before *[2]logStream) {
	at, text, ok := parseLogLine(line)
	if !ok {
		return
	}
	l.newest.Store(max(l.newest.Load(), at.UnixNano()))
	size := logSize(text)
	which := 0
	if rest, ok := bytes.CutPrefix(text, []byte{stderrMark}); ok {
		which, text = 1, rest
	}
	old, s := &before[which], &l.streams[which]
	if at.Before(old.last) {
		return
	}
	if at.Equal(old.last) && old.ties > 0 {
		old.ties--
		return
	}
	if !at.Equal(s.last) {
		s.last, s.ties = at, 0
	}
	s.ties++
	l.copied += size
	_, _ = s.w.Write(text) // a closed pipe here is no reason to lose the exit status
}
