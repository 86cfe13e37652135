package driver

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/executor"
	"github.com/iskra-go/iskra/internal/cluster/protocol"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/stage"
	"github.com/iskra-go/iskra/internal/store"
)

const (
	driverExecutor ident.Executor = "driver"
	// localTasks is where the ids of the driver's own tasks begin, far above the scheduler's.
	localTasks = 1 << 62
	// localStage is the stage of all of them. The scheduler never hears of it.
	localStage = -1
)

// A localRunner runs short jobs in the driver, on an executor that the scheduler does not know.
type localRunner struct {
	mu       sync.Mutex
	executor *executor.Executor // made by the first job
	jobs     map[ident.Job]context.CancelCauseFunc
	tasks    int64
	closed   bool

	waiting sync.Map // from a task's id to the channel for its end
}

// runsLocally passes over a persisted RDD, which belongs in the executors' caches, and over
// a kept value that only the scheduler can tell to be outdated.
func (d *Driver) runsLocally(j *job) bool {
	declared := j.Pool == "" || slices.ContainsFunc(d.sched.Pools, func(p Pool) bool { return p.Name == j.Pool })
	return d.conf.LocalExecution && j.Local && declared && j.Stage.Shuffle == 0 && len(j.Partitions) == 1 &&
		!slices.ContainsFunc(j.Stage.Steps, func(s stage.Step) bool {
			return s.Persisted || len(s.Shuffles) > 0 || s.Basis != nil && len(s.Basis.Versions) > 0
		})
}

func (d *Driver) runLocally(parent context.Context, j *job) (err error) {
	id := d.nextJob()
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	if err := d.local.open(d, id, cancel); err != nil {
		return j.Stage.Site.Errorf("%w", err)
	}
	d.bus.Post(event.JobStart{Job: id, Site: j.Stage.Site, Label: j.Label, Pool: j.Pool})
	defer func() {
		d.local.forget(id)
		var cause error
		if err != nil {
			cause = inert(err)
		}
		d.bus.Post(event.JobEnd{Job: id, Outcome: outcomeOf(cause), Error: textOf(cause)})
	}()

	for attempt := 0; ; attempt++ {
		end := d.local.attempt(ctx, j, attempt)
		if end == nil {
			if err := parent.Err(); err != nil {
				return err
			}
			return j.explain(context.Cause(ctx))
		}
		e := &decodeReport(nil, &protocol.Report{Ends: []*protocol.TaskEnd{end}})[0]
		if e.Outcome == stage.Succeeded {
			return d.deliverLocally(ctx, j, e, stage.Progress{Job: int(id), Stage: localStage, Done: 1, Failed: attempt, Total: 1})
		}
		if e.Outcome == stage.Fatal || attempt+1 >= d.conf.TaskMaxFailures {
			return j.explain(&sched.TaskError{
				Stage: localStage, Site: j.Stage.Site, Partition: j.Partitions[0], Attempts: attempt + 1, Executor: driverExecutor, Err: e.Err,
			})
		}
	}
}

func (d *Driver) deliverLocally(ctx context.Context, j *job, e *ending, p stage.Progress) error {
	if e.end.Stored != nil {
		defer d.store.DropResult(driverExecutor, e.Task)
	}
	if limit := d.conf.MaxResultSize; limit > 0 && e.Bytes > limit {
		return j.Stage.Site.Errorf("%w (%s); raise it, or take fewer records", sched.ErrResultTooLarge, conf.FormatSize(limit))
	}
	if e.end.Stored != nil {
		if err := d.fetchResult(ctx, driverExecutor, e); err != nil {
			return j.Stage.Site.Errorf("%w", err)
		}
	}
	if err := j.deliver(delivery{value: e.end.Value, updates: e.updates()}); err != nil || j.Progress == nil {
		return err
	}
	return j.deliver(delivery{progress: &p})
}

func (r *localRunner) open(d *Driver, id ident.Job, cancel context.CancelCauseFunc) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return ErrClosed
	}
	if r.executor == nil {
		dir := filepath.Join(d.scratch.Path, string(driverExecutor))
		err := os.MkdirAll(dir, 0o700)
		if err == nil {
			r.executor, err = executor.New(store.ExecutorOptions{
				Conf: d.conf, Logger: d.logger, ID: driverExecutor, Dir: dir,
				Memory: d.conf.ExecutorMemory, Slots: runtime.GOMAXPROCS(0), Driver: d.store,
			}, r.report)
		}
		if err != nil {
			return err
		}
		r.jobs = map[ident.Job]context.CancelCauseFunc{}
	}
	r.jobs[id] = cancel
	return nil
}

func (r *localRunner) report(report *protocol.Report) {
	for _, end := range report.Ends {
		if ended, ok := r.waiting.LoadAndDelete(end.Task); ok {
			ended.(chan *protocol.TaskEnd) <- end
		}
	}
}

// attempt returns nil if ctx ends first.
func (r *localRunner) attempt(ctx context.Context, j *job, number int) *protocol.TaskEnd {
	ended := make(chan *protocol.TaskEnd, 1)
	r.mu.Lock()
	r.tasks++
	id := localTasks + r.tasks
	r.waiting.Store(id, ended)
	launch := &protocol.Launch{Stage: localStage, Tasks: []int64{id}, Partitions: []int64{int64(j.Partitions[0])}, Attempts: []int32{int32(number)}}
	r.executor.Obey(&protocol.Orders{List: []*protocol.Order{
		{Kind: &protocol.Order_Code{Code: inlineCode(localStage, j.code[j.Stage])}},
		{Kind: &protocol.Order_Launch{Launch: launch}},
		{Kind: &protocol.Order_ForgetStage{ForgetStage: localStage}},
	}})
	r.mu.Unlock()

	select {
	case end := <-ended:
		return end
	case <-ctx.Done():
		r.mu.Lock()
		defer r.mu.Unlock()
		r.executor.Obey(&protocol.Orders{List: []*protocol.Order{{Kind: &protocol.Order_Kill{Kill: id}}}})
		return nil
	}
}

func (r *localRunner) cancel(id ident.Job, cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel := r.jobs[id]; cancel != nil {
		cancel(cause)
	}
}

func (r *localRunner) forget(id ident.Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.jobs, id)
}

func (r *localRunner) close() {
	r.mu.Lock()
	r.closed = true
	for _, cancel := range r.jobs {
		cancel(ErrClosed)
	}
	r.mu.Unlock()
	if r.executor != nil {
		r.executor.Close()
	}
}
