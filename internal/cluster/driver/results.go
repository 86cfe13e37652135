package driver

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/protocol"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/stage"
)

// A result too large for a report stays on its executor, and the report gives only its size. The
// scheduler can then refuse one that is late or over the limit before any of it has moved. Until
// its task has ended, the report waits in loop.stored.

// pull fetches a stored result, and only then tells the scheduler that its task succeeded.
func (l *loop) pull(a sched.PullResult) {
	e, d := l.stored[a.Task], l.Driver
	if e == nil {
		return
	}
	var ctx context.Context
	ctx, e.cancelPull = context.WithCancel(d.ctx)
	pulled := &ending{TaskReport: e.TaskReport, from: e.from, end: proto.CloneOf(e.end)}
	pulled.Payload = pulled
	d.background.Go(func() {
		if err := d.fetchResult(ctx, pulled.from.id, pulled); err != nil {
			pulled.Outcome = stage.Interrupted
			pulled.Err = fmt.Errorf("cannot pull the task's result from executor %s: %w", e.from.id, err)
		}
		d.tell(&pulled.TaskReport)
	})
}

func (d *Driver) fetchResult(ctx context.Context, from ident.Executor, e *ending) error {
	stored := e.end.Stored
	data, err := d.store.FetchResult(ctx, from, e.Task, stored.Size)
	if err != nil {
		return err
	}
	if stored.ValueSize < 0 || stored.ValueSize > int64(len(data)) {
		return fmt.Errorf("it has %d bytes, and its value alone should have %d", len(data), stored.ValueSize)
	}
	e.end.Value = data[:stored.ValueSize:stored.ValueSize]
	e.end.Effects = new(protocol.Effects)
	if err := proto.Unmarshal(data[stored.ValueSize:], e.end.Effects); err != nil {
		return err
	}
	e.parseStatus()
	return nil
}

// dropStored removes the stored result of a task that has ended, if it had one.
func (l *loop) dropStored(a *sched.TaskEnded) {
	e := l.stored[a.ID]
	if e == nil {
		return
	}
	delete(l.stored, a.ID)
	if e.cancelPull != nil {
		e.cancelPull()
	}
	l.store.DropResult(a.Executor, a.ID)
}

// cancelPulls stops pulling results from an executor that has gone.
func (l *loop) cancelPulls(from *member) {
	for id, e := range l.stored {
		if e.from == from && e.cancelPull != nil {
			e.cancelPull()
			delete(l.stored, id)
		}
	}
}
