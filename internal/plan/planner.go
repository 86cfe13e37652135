// Package plan stands between the public API and the driver. It defines the node of each
// transformation, which includes deciding what is shuffled, and it turns actions into jobs.
//
// All of it runs on the user's goroutines. The driver sees only finished stages.
package plan

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/compute/checkpoint"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/compute/shared"
	"github.com/iskra-go/iskra/internal/encoding/closure"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/lineage"
	"github.com/iskra-go/iskra/internal/stage"
)

// MaxPartitions is the most partitions that an RDD may have.
const MaxPartitions = 1 << 24

// Planner plans the jobs of one application. It is safe for concurrent use. The public App is defined
// as this type, which gives it none of the methods, so a pointer to either converts to a pointer to the other.
type Planner struct {
	_           closure.Anchored
	driver      Driver
	shared      *shared.Registry
	conf        *conf.Config
	log         *slog.Logger
	public      func(*stage.TaskError) error
	lastRDD     atomic.Int64
	lastShuffle atomic.Int64
	checkpoints checkpoints
	lease       checkpoint.Lease
	close       func() error
}

// New makes a planner for a running driver. public gives the form in which actions return a task's error.
func New(d Driver, c *conf.Config, log *slog.Logger, public func(*stage.TaskError) error) *Planner {
	p := &Planner{driver: d, shared: shared.NewRegistry(d), conf: c, log: log, public: public}
	p.close = sync.OnceValue(func() error {
		defer p.lease.Close()
		return errors.Join(d.Close(), p.checkpoints.close())
	})
	return p
}

// Close stops the driver and removes the checkpoints. A second call only returns the same error.
func (p *Planner) Close() error { return p.close() }

// Driver is what runs the planner's jobs.
func (p *Planner) Driver() Driver { return p.driver }

// Shared holds the application's broadcasts and accumulators.
func (p *Planner) Shared() *shared.Registry { return p.shared }

func (p *Planner) nextRDD() ident.RDD { return ident.RDD(p.lastRDD.Add(1)) }

// scope opens functions in the driver.
func (p *Planner) scope(ctx context.Context) *ops.Scope {
	return ops.DriverScope(ctx, p.driver.Broadcasts())
}

// JobOptions is what a context says about the jobs that run in it.
type JobOptions struct {
	Pool, Label string
	Progress    func(stage.Progress)
}

type optionsKey struct{}

// WithOptions returns a context whose job options are those of ctx, changed by set.
func WithOptions(ctx context.Context, set func(*JobOptions)) context.Context {
	o, _ := ctx.Value(optionsKey{}).(JobOptions)
	set(&o)
	return context.WithValue(ctx, optionsKey{}, o)
}

// run runs a job on a node that is built. job needs no stage, and nil partitions mean all.
// If a kept value that the job needs is outdated and can be renewed, it starts again.
func (p *Planner) run(ctx context.Context, at site.Site, n *lineage.Node, tail ops.Tail, job stage.Job) error {
	if job.Partitions == nil {
		job.Partitions = span(0, n.Layout().Partitions)
	}
	handedOver, result := false, job.Result
	job.Result = func(index int, value []byte) error {
		handedOver = !job.Revocable
		if result == nil {
			return nil
		}
		return result(index, value)
	}
	renewals := map[*lineage.Node]int{}
	for {
		err := p.runOnce(ctx, at, n, tail, job)
		outdated := renewable(err)
		if outdated == nil || handedOver {
			return err
		}
		holder := lineage.Holder(n, outdated)
		renewals[holder]++
		if renewals[holder] > p.conf.StageMaxAttempts {
			return err
		}
		if holder == nil {
			continue // another action has renewed it
		}
		if err := holder.Renew(ctx, outdated); err != nil {
			return err
		}
	}
}

func (p *Planner) runOnce(ctx context.Context, at site.Site, n *lineage.Node, tail ops.Tail, job stage.Job) error {
	o, _ := ctx.Value(optionsKey{}).(JobOptions)
	tally := p.shared.NewTally()
	job.Stage = lineage.Plan(n, at, tail, ops.Ship)
	job.Pool, job.Label, job.Progress, job.Updates = o.Pool, o.Label, o.Progress, tally.Add
	err := p.driver.Run(ctx, job)
	if e, ok := err.(*stage.TaskError); ok { //nolint:errorlint // the driver returns it bare
		err = p.public(e)
	}
	return cmp.Or(err, tally.End(err == nil))
}

// gather runs a job and returns its results. Holding them until the end lets the scheduler
// replace any that turn out to be built on data that changed.
func (p *Planner) gather(ctx context.Context, at site.Site, n *lineage.Node, tail ops.Tail, job stage.Job) ([][]byte, error) {
	return p.gatherWithin(ctx, at, n, tail, job, nil)
}

// gatherWithin is gather that fails as soon as accept, unless it is nil, refuses the size of the results so far.
func (p *Planner) gatherWithin(ctx context.Context, at site.Site, n *lineage.Node, tail ops.Tail, job stage.Job, accept func(bytes int64) error) ([][]byte, error) {
	if job.Partitions == nil {
		job.Partitions = span(0, n.Layout().Partitions)
	}
	results := make([][]byte, len(job.Partitions))
	var bytes int64
	job.Revocable = true
	job.Result = func(index int, value []byte) error {
		bytes += int64(len(value) - len(results[index]))
		results[index] = value
		if accept == nil {
			return nil
		}
		return accept(bytes)
	}
	return results, p.run(ctx, at, n, tail, job)
}

// collect is gather for a tail whose results are lists of records.
func (p *Planner) collect(ctx context.Context, at site.Site, n *lineage.Node, t record.Type, tail ops.Tail, job stage.Job) (record.Batch, error) {
	lists, err := p.gather(ctx, at, n, tail, job)
	if err != nil {
		return record.Batch{}, err
	}
	return ops.Decode(t, lists...)
}

func span(first, end int) []int {
	s := make([]int, end-first)
	for i := range s {
		s[i] = first + i
	}
	return s
}
