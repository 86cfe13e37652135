package executor

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/protocol"
	"github.com/iskra-go/iskra/internal/stage"
)

type outcomes = map[ident.Task]stage.Outcome

// A rig runs slots on fake time. Its tasks do what body says.
type rig struct {
	*slots
	t *testing.T

	mu      sync.Mutex
	seen    outcomes
	reports int
}

func newRig(t *testing.T, limit int, killTimeout time.Duration, body func(context.Context, ident.Task)) *rig {
	r := &rig{t: t, seen: outcomes{}}
	r.slots = newSlots(limit, killTimeout, func(ctx context.Context, a attempt, end *protocol.TaskEnd) {
		body(ctx, a.id)
		if ctx.Err() != nil {
			end.Outcome = protocol.EncodeOutcome(stage.Cancelled)
		}
	}, r.record)
	t.Cleanup(func() { r.close(time.Hour) })
	return r
}

func (r *rig) record(report *protocol.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reports++
	for _, end := range report.Ends {
		if _, twice := r.seen[ident.Task(end.Task)]; twice {
			r.t.Errorf("task %d was reported twice", end.Task)
		}
		outcome, err := end.DecodeOutcome()
		if err != nil {
			r.t.Error(err)
		}
		r.seen[ident.Task(end.Task)] = outcome
	}
}

func (r *rig) launch(n int) {
	attempts := make([]attempt, n)
	for i := range attempts {
		attempts[i].id = ident.Task(i + 1)
	}
	r.add(attempts)
	synctest.Wait()
}

func (r *rig) expect(want outcomes) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if diff := cmp.Diff(want, r.seen); diff != "" {
		r.t.Error(diff)
	}
}

func TestShortTasksShareReports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1, 0, func(context.Context, ident.Task) {})
		r.launch(256)
		if len(r.seen) != 256 || r.reports > 10 {
			t.Errorf("%d tasks came in %d reports", len(r.seen), r.reports)
		}
	})
}

func TestReportDoesNotWaitForALongTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1, 0, func(ctx context.Context, id ident.Task) {
			if id == 2 {
				<-ctx.Done()
			}
		})
		r.launch(5)
		time.Sleep(linger)
		r.expect(outcomes{1: stage.Succeeded})

		r.kill(4)
		r.recall()
		r.kill(2)
		r.kill(1)
		r.expect(outcomes{1: stage.Succeeded, 2: stage.Cancelled, 3: stage.Recalled, 4: stage.Cancelled, 5: stage.Recalled})
	})
}

func TestSlotSurvivesGoexit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1, 0, func(context.Context, ident.Task) { runtime.Goexit() })
		r.launch(2)
		r.expect(outcomes{1: stage.Succeeded, 2: stage.Succeeded})
	})
}

func TestStubbornTaskLosesItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		r := newRig(t, 1, time.Second, func(_ context.Context, id ident.Task) {
			if id == 1 {
				<-release
			}
		})
		r.launch(2)
		r.kill(1)
		r.expect(outcomes{})

		time.Sleep(time.Second)
		r.expect(outcomes{1: stage.Abandoned, 2: stage.Succeeded})
		close(release)
		r.expect(outcomes{1: stage.Abandoned, 2: stage.Succeeded})
	})
}
