package lineage

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// A Branch is one of several independent parts of an action's planning. It may give more work, which the
// action's next job would do anyway, and which is worth starting early only while other branches are busy.
type Branch func(ctx context.Context) (early func(context.Context) error, err error)

var errExited = errors.New("a callback ended its goroutine")

// Fork runs branches at the same time, and returns when all have ended. The first to fail cancels the rest.
//
// Each starts once the one before has ended or is [Waiting]. So planning that needs no job
// happens in one order, and numbers its shuffles alike in every run.
func Fork(ctx context.Context, branches ...Branch) error {
	switch len(branches) {
	case 0:
		return nil
	case 1:
		_, err := branches[0](ctx)
		return err
	}
	f := &fork{started: make(chan struct{})}
	f.ctx, f.cancel = context.WithCancel(ctx)
	defer f.cancel()
	f.busy.Store(int64(len(branches)))
	for _, branch := range branches {
		yielded := make(chan struct{})
		yield := sync.OnceFunc(func() { close(yielded) })
		f.running.Go(func() { f.run(branch, yield) })
		<-yielded
	}
	close(f.started)
	if f.busy.Load() > 0 {
		Waiting(ctx)
	}
	f.running.Wait()
	return f.err
}

// Waiting is called before a wait for a job or for another action. It lets the next branch of a [Fork] start.
func Waiting(ctx context.Context) {
	if yield, ok := ctx.Value(yieldKey{}).(func()); ok {
		yield()
	}
}

type yieldKey struct{}

type fork struct {
	ctx     context.Context
	cancel  context.CancelFunc
	started chan struct{} // closed when every branch has ended or is waiting
	busy    atomic.Int64  // the branches that have not ended
	running sync.WaitGroup
	failed  sync.Once
	err     error
}

func (f *fork) run(branch Branch, yield func()) {
	err := errExited
	defer func() {
		if err != nil {
			f.failed.Do(func() { f.err = err })
			f.cancel()
		}
		yield()
	}()
	err = f.follow(branch, yield)
}

func (f *fork) follow(branch Branch, yield func()) error {
	early, err := branch(context.WithValue(f.ctx, yieldKey{}, yield))
	f.busy.Add(-1)
	if err != nil || early == nil {
		return err
	}
	yield()
	<-f.started
	if f.busy.Load() == 0 {
		return nil
	}
	return early(f.ctx)
}
