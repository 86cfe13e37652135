package sched

import (
	"time"

	"github.com/iskra-go/iskra/internal/base/conf"
)

// Time is the time since the application started. It should leave out spells in which the
// driver was stopped, or every executor will seem to have been silent.
type Time = time.Duration

// Never is the deadline of a machine that waits for nothing.
const Never Time = 1<<63 - 1

// Config holds the scheduler's settings. Start from [ConfigOf].
type Config struct {
	// Fixed says that executors can be neither lost nor replaced, as under a local master.
	Fixed bool
	// Fair shares slots among Pools. Otherwise earlier jobs go first.
	Fair  bool
	Pools []Pool

	// MaxTaskFailures is how many errors of one task fail its job. Crashes of its
	// executor are counted apart, up to the same number.
	MaxTaskFailures int
	// MaxStageAttempts is how many attempts of a stage in a row may end in a fetch failure.
	MaxStageAttempts int
	// MaxResultSize bounds the results of one job, in bytes. Zero means no bound.
	MaxResultSize int64
	// MaxBacklog is how many bytes of a streamed job's results may wait for its caller.
	MaxBacklog int64

	// ExecutorTimeout is the silence after which an executor is lost.
	ExecutorTimeout time.Duration
	// DrainTimeout is how long a task may run on an executor that has abandoned another.
	DrainTimeout time.Duration
	// NoExecutorsTimeout is how long tasks wait while there is no executor at all.
	NoExecutorsTimeout time.Duration

	Locality    LocalityWaits
	Speculation Speculation
	Exclusion   Exclusion
	Allocation  Allocation
}

// Pool is a share of the slots. The pool named [stage.DefaultPool] need not be declared.
type Pool struct {
	Name             string
	Weight, MinShare int
}

// LocalityWaits says how long a stage refuses a less local slot, at each level.
type LocalityWaits struct{ Process, Node, Rack time.Duration }

// Speculation runs a second copy of a slow task on another host.
type Speculation struct {
	Enabled  bool
	Interval time.Duration
	// Quantile is the share of a stage's tasks that must have finished.
	Quantile float64
	// A task is slow after Multiplier times the median, but not before MinRunTime.
	Multiplier float64
	MinRunTime time.Duration
}

// Exclusion keeps tasks away from executors and hosts on which they failed.
type Exclusion struct {
	Enabled bool
	// Failures that exclude one task from an executor, and from a host.
	TaskAttemptsPerExecutor, TaskAttemptsPerHost int
	// Failed tasks that exclude an executor, and excluded executors that exclude a host, for a stage.
	StageTasksPerExecutor, StageExecutorsPerHost int
	// The same for the application. Only stages that went on to succeed count.
	AppTasksPerExecutor, AppExecutorsPerHost int
	// Timeout is how long an exclusion lasts for the application.
	Timeout time.Duration
	// UnschedulableTimeout is how long a task that is excluded everywhere waits for a new executor.
	UnschedulableTimeout time.Duration
}

// Allocation makes the number of executors follow the work.
type Allocation struct {
	Enabled bool
	// Max is unlimited if zero. The driver asks for the Initial executors itself.
	Min, Initial, Max int
	// Slots is how many tasks an executor runs at once. Zero means as many as the last to register.
	Slots int
	// Backlog is the wait before the first request, and SustainedBacklog that between requests.
	Backlog, SustainedBacklog time.Duration
	// Idle is the wait before an executor is released. CachedIdle replaces it for one that
	// holds a cached block, and means never if zero.
	Idle, CachedIdle time.Duration
}

// maxBacklog is the most that [Config.MaxBacklog] ever is. It is not a setting.
const maxBacklog = 64 << 20

// ConfigOf copies the settings that mean the same under every master and on every host.
// Fixed, Pools and the size of the Allocation are left for the driver, which may also lower MaxBacklog.
func ConfigOf(c *conf.Config) Config {
	return Config{
		Fair:               c.Fair,
		MaxTaskFailures:    c.TaskMaxFailures,
		MaxStageAttempts:   c.StageMaxAttempts,
		MaxResultSize:      c.MaxResultSize,
		MaxBacklog:         maxBacklog,
		ExecutorTimeout:    c.ExecutorTimeout,
		DrainTimeout:       c.DrainTimeout,
		NoExecutorsTimeout: c.NoExecutorsTimeout,
		Locality:           LocalityWaits{Process: c.LocalityWaitProcess, Node: c.LocalityWaitNode, Rack: c.LocalityWaitRack},
		Speculation: Speculation{
			Enabled:    c.Speculation,
			Interval:   c.SpeculationInterval,
			Quantile:   c.SpeculationQuantile,
			Multiplier: c.SpeculationMultiplier,
			MinRunTime: c.SpeculationMinRuntime,
		},
		Exclusion: Exclusion{
			Enabled:                 c.Exclusion,
			TaskAttemptsPerExecutor: c.ExclusionTaskPerExecutor,
			TaskAttemptsPerHost:     c.ExclusionTaskPerHost,
			StageTasksPerExecutor:   c.ExclusionStageTasks,
			StageExecutorsPerHost:   c.ExclusionStageExecutors,
			AppTasksPerExecutor:     c.ExclusionAppTasks,
			AppExecutorsPerHost:     c.ExclusionAppExecutors,
			Timeout:                 c.ExclusionTimeout,
			UnschedulableTimeout:    c.ExclusionUnschedulableTimeout,
		},
		Allocation: Allocation{
			Enabled:          c.DynamicAllocation,
			Min:              c.MinExecutors,
			Backlog:          c.BacklogTimeout,
			SustainedBacklog: c.BacklogTimeout,
			Idle:             c.IdleTimeout,
			CachedIdle:       c.CachedIdleTimeout,
		},
	}
}
