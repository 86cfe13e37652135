package iskra

import (
	"context"
	"log/slog"

	"github.com/iskra-go/iskra/internal/cluster/driver"
	"github.com/iskra-go/iskra/internal/plan"
	"github.com/iskra-go/iskra/internal/stage"
)

// An Option configures an App. What code leaves unset comes from the environment: the key executor.memory is
// ISKRA_EXECUTOR_MEMORY.
type Option interface{ appOption(*options) }

type options struct {
	settings map[string]string
	logger   *slog.Logger
	pools    []driver.Pool
}

type option func(*options)

func (f option) appOption(o *options) { f(o) }

// WithMaster says where tasks run: local, local[N], local[*] (the default),
// local-cluster[executors,cores,MiB] or iskra://host:port.
func WithMaster(url string) Option { return WithConf("master", url) }

// WithName names the application in the UI and the event log.
func WithName(name string) Option { return WithConf("name", name) }

// WithConf sets one key. An unknown key or a bad value makes Start fail.
func WithConf(key, value string) Option {
	return option(func(o *options) { o.settings[key] = value })
}

// WithLogger sends the engine's log to l.
func WithLogger(l *slog.Logger) Option { return option(func(o *options) { o.logger = l }) }

// WithPool declares a scheduling pool and turns FAIR scheduling on. While pools have work waiting,
// each first gets minShare slots, and the rest are divided by weight.
func WithPool(name string, weight, minShare int) Option {
	return option(func(o *options) {
		o.pools = append(o.pools, driver.Pool{Name: name, Weight: weight, MinShare: minShare})
		o.settings["scheduler.mode"] = "fair"
	})
}

// InPool returns a context whose jobs run in the named pool, which must be declared.
func InPool(ctx context.Context, pool string) context.Context {
	return plan.WithOptions(ctx, func(o *plan.JobOptions) { o.Pool = pool })
}

// Describe returns a context whose jobs carry this label in progress, UI and errors.
func Describe(ctx context.Context, label string) context.Context {
	return plan.WithOptions(ctx, func(o *plan.JobOptions) { o.Label = label })
}

// Progress is the state of one stage of a job, in tasks.
type Progress struct {
	Job, Stage                   int
	Done, Running, Failed, Total int
}

// OnProgress returns a context whose jobs report to f, one call at a time, and last before the action returns.
func OnProgress(ctx context.Context, f func(Progress)) context.Context {
	return plan.WithOptions(ctx, func(o *plan.JobOptions) {
		o.Progress = nil
		if f != nil {
			o.Progress = func(p stage.Progress) { f(Progress(p)) }
		}
	})
}
