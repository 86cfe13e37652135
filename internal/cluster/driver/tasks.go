package driver

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/protocol"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/stage"
	"github.com/iskra-go/iskra/internal/store/mapout"
)

// An ending is a task's report, on its way through the scheduler as its own payload.
type ending struct {
	sched.TaskReport
	from   *member
	end    *protocol.TaskEnd
	status *mapout.Status
	// abandon ends the pull of a stored result.
	abandon context.CancelFunc
}

// decodeReport runs on the connection's reader, which spares the loop the work.
func decodeReport(from *member, r *protocol.Report) []ending {
	endings := make([]ending, len(r.Ends))
	for i, end := range r.Ends {
		e := &endings[i]
		e.from, e.end = from, end
		e.TaskReport = sched.TaskReport{
			Task: ident.Task(end.Task), RunTime: time.Duration(end.RunTime),
			Bytes: end.ValueSize(), Payload: e,
		}
		for _, b := range end.Blocks {
			block := ident.Block{RDD: ident.RDD(b.Rdd), Partition: int(b.Partition)}
			e.Blocks = append(e.Blocks, stage.BlockUse{Block: block, Digest: ident.Digest(b.Digest), Computed: b.Computed})
		}
		if f := end.Fetch; f != nil {
			e.Fetch = sched.FetchFailure{Shuffle: ident.Shuffle(f.Shuffle), Map: int(f.Map), Attempt: ident.Task(f.Attempt), Unreachable: f.Unreachable}
		}
		if end.Failure != nil {
			e.Err = end.Failure
		}
		var err error
		if e.Outcome, err = end.DecodeOutcome(); err != nil {
			e.Err = err
		}
		e.parseStatus()
	}
	return endings
}

func (e *ending) parseStatus() {
	encoded := e.end.Effects.GetMapStatus()
	if encoded == nil {
		return
	}
	status, err := mapout.ParseStatus(encoded)
	if err != nil {
		e.Outcome = stage.Fatal
		e.Err = fmt.Errorf("cannot decode the task's map status: %w", err)
		return
	}
	e.status = status
	e.Sizes = status
	e.Digest = status.Digest
	e.Bytes = status.Bytes
}

func (e *ending) updates() []stage.Update {
	var updates []stage.Update
	for _, u := range e.end.Effects.GetUpdates() {
		updates = append(updates, stage.Update{
			Accumulator: ident.Accumulator(u.Accumulator), RDD: ident.RDD(u.Rdd), Partition: int(u.Partition), Value: u.Value,
		})
	}
	return updates
}

func (l *loop) reported(from *member, endings []ending) {
	if l.members[from.id] != from {
		return
	}
	l.fleet.stillborn = 0
	for i := range endings {
		if e := &endings[i]; e.end.Stored == nil {
			l.tell(&e.TaskReport)
		} else {
			l.stored[e.Task] = e
			l.tell(sched.ResultStored{Task: e.Task, Bytes: e.Bytes})
		}
	}
}

// pull fetches a stored result, and only then tells the scheduler that its task succeeded.
func (l *loop) pull(a sched.PullResult) {
	e, d := l.stored[a.Task], l.Driver
	if e == nil {
		return
	}
	var ctx context.Context
	ctx, e.abandon = context.WithCancel(d.ctx)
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

func (l *loop) taskEnded(a *sched.TaskEnded) {
	var e *ending
	if a.Report != nil {
		e, _ = a.Report.Payload.(*ending)
	}
	if waiting := l.stored[a.ID]; waiting != nil {
		delete(l.stored, a.ID)
		if waiting.abandon != nil {
			waiting.abandon()
		}
		l.store.DropResult(a.Executor, a.ID)
	}
	l.announceEnd(a, e)
	if e == nil {
		return
	}
	if e.Err != nil {
		level := slog.LevelInfo
		if e.Outcome == stage.Abandoned {
			level = slog.LevelWarn
		}
		l.log(level, "a task did not succeed", "stage", a.Stage, "partition", a.Partition, "attempt", a.Attempt,
			"executor", a.Executor, "outcome", a.Outcome.String(), "error", e.Err.Error())
	}
	if a.Accepted {
		l.accept(a, e)
	}
}

func (l *loop) accept(a *sched.TaskEnded, e *ending) {
	if a.Shuffle != 0 {
		if err := l.register(e); err != nil {
			for _, id := range a.Jobs {
				l.tell(sched.JobCancelled{Job: id, Err: fatalError{err}})
			}
		}
	}
	updates := e.updates()
	if a.Index < 0 && len(updates) == 0 {
		return
	}
	for _, id := range a.Jobs {
		if j := l.running[id]; j != nil {
			j.mail.post(delivery{index: a.Index, value: e.end.Value, updates: updates})
		}
	}
}

func (l *loop) register(e *ending) error {
	if e.status == nil {
		return fmt.Errorf("map task %d succeeded without an output", e.Task)
	}
	l.cleaner.made(0, e.status.Bytes)
	return l.store.Outputs.Add(e.status, e.from.location)
}
