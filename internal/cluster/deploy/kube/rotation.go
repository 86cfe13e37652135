package kube

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// silenceCheck is how long a followed log may be silent before it is checked. Three of these, for a silence
// that begins just after a look and for the look that follows a check, fit between two rotations, ten seconds apart.
const silenceCheck = 2500 * time.Millisecond

var errRotated = errors.New("the log has gone on in a new file")

// follow is like copy, but also returns, with no error, when the log has gone on without the connection.
//
// Kubelets before 1.29 stay on the old file after a rotation, and the connection neither ends nor fails.
// That looks like a quiet program, so a silence is checked by asking where the present file begins.
func (l *logReader) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var checking sync.WaitGroup
	defer checking.Wait()
	defer cancel(nil)
	checking.Go(func() {
		for ctx.Err() == nil {
			if l.missedRotation(ctx) {
				cancel(errRotated)
			}
		}
	})
	err := l.copy(ctx, true)
	if errors.Is(context.Cause(ctx), errRotated) {
		return nil
	}
	return err
}

// missedRotation wants silence both before and after its check. A connection that is
// only slow must be kept, since no other can read the rest of the old file.
func (l *logReader) missedRotation(ctx context.Context) bool {
	newest := l.newest.Load()
	staysSilent := func() bool {
		sleep(ctx, silenceCheck)
		return ctx.Err() == nil && l.newest.Load() == newest
	}
	return staysSilent() && l.fileBeginsAfter(ctx, newest) && staysSilent()
}

func (l *logReader) fileBeginsAfter(ctx context.Context, unixNano int64) bool {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	options := &corev1.PodLogOptions{Container: l.pod.Spec.Containers[0].Name, Timestamps: true, LimitBytes: new(int64(64))}
	body, err := l.cluster.logs(ctx, l.pod.Name, options)
	if err != nil {
		return false
	}
	defer body.Close()
	start, _ := io.ReadAll(body)
	at, _, ok := parseLogLine(start)
	return ok && at.UnixNano() > unixNano
}
