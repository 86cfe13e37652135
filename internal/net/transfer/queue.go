package transfer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// Queue bounds the calls that are served at once, and admits the rest in order of arrival.
//
// A client gives up on a silent server, so a call that waits gets keep-alives. It gets them only
// while the calls ahead of it move, or it would wait for ever behind a disk that has stopped. A call
// that is held up by its own client counts as moving, since the server's timeout ends that wait.
type Queue struct {
	places *semaphore.Weighted
	// begun and ended count the sends of the admitted calls.
	begun, ended atomic.Int64
}

// NewQueue returns a Queue that admits n calls at once.
func NewQueue(n int) *Queue { return &Queue{places: semaphore.NewWeighted(int64(n))} }

// Serve calls f when it is c's turn. It fails without doing so if ctx ends or the client has gone.
func (q *Queue) Serve(ctx context.Context, c *Call, f func() error) error {
	if !q.places.TryAcquire(1) {
		if err := q.wait(ctx, c); err != nil {
			return err
		}
	}
	defer q.places.Release(1)
	c.queue = q
	return f()
}

// wait leaves the keep-alives to another goroutine, since waking for them would lose c its place.
func (q *Queue) wait(ctx context.Context, c *Call) error {
	ctx, stop := context.WithCancel(ctx)
	var signalling sync.WaitGroup
	signalling.Go(func() {
		defer stop()
		q.signalWhileMoving(ctx, c)
	})
	err := q.places.Acquire(ctx, 1)
	stop()
	signalling.Wait()
	return err
}

// signalWhileMoving returns when ctx ends or the client has gone.
func (q *Queue) signalWhileMoving(ctx context.Context, c *Call) {
	ticks := time.NewTicker(c.keepAlive)
	defer ticks.Stop()
	for c.err == nil {
		ended := q.ended.Load()
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
		if q.begun.Load() > ended {
			c.signal()
		}
	}
}
