package kube

import (
	"context"
	"encoding/gob"
	"io"
)

// A backlog stands between a pod's log and the user's stdout and stderr, and keeps their order.
//
// The kubelet serves only a log's newest file, and does not wait for its readers before it rotates. If a slow
// pipe or a pager held the reader up, whole files would pass unread. So what they have not taken waits here.
type backlog struct {
	stdout, stderr io.Writer
	spool          *spool
	drained        chan struct{}
}

type chunk struct {
	Stderr bool
	Text   []byte
}

// newBacklog passes on what it is given, or discards it once ctx has ended. The caller must call flush.
func newBacklog(ctx context.Context, stdout, stderr io.Writer) *backlog {
	s := newSpool()
	encoder := gob.NewEncoder(s)
	b := &backlog{stdout: chunkWriter{encoder, false}, stderr: chunkWriter{encoder, true}, spool: s, drained: make(chan struct{})}
	go func() {
		defer close(b.drained)
		for decoder := gob.NewDecoder(s); ctx.Err() == nil; {
			var c chunk
			if decoder.Decode(&c) != nil {
				break
			}
			w := stdout
			if c.Stderr {
				w = stderr
			}
			_, _ = w.Write(c.Text) // a closed pipe here is no reason to lose the exit status
		}
		s.abandon()
	}()
	return b
}

// flush returns when all has been passed on. Nothing may be written afterwards.
func (b *backlog) flush() {
	b.spool.finish()
	<-b.drained
}

type chunkWriter struct {
	encoder *gob.Encoder
	stderr  bool
}

func (w chunkWriter) Write(p []byte) (int, error) {
	if err := w.encoder.Encode(chunk{w.stderr, p}); err != nil {
		return 0, err
	}
	return len(p), nil
}
