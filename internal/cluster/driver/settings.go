package driver

import (
	"cmp"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/cluster/deploy"
	"github.com/iskra-go/iskra/internal/sched"
)

func schedulerConfig(c *conf.Config, pools []Pool) sched.Config {
	s := sched.Defaults()
	s.Fixed = c.Master.Kind == conf.Local
	s.Fair = c.Fair || len(pools) > 0
	s.Pools = pools
	s.MaxTaskFailures = c.TaskMaxFailures
	s.MaxStageAttempts = c.StageMaxAttempts
	s.MaxResultSize = c.MaxResultSize
	s.MaxBacklog = maxBacklog(c)
	s.ExecutorTimeout, s.NoExecutorsTimeout = c.ExecutorTimeout, c.NoExecutorsTimeout
	s.DrainTimeout = c.DrainTimeout
	s.Locality = sched.LocalityWaits{Process: c.LocalityWaitProcess, Node: c.LocalityWaitNode, Rack: c.LocalityWaitRack}
	s.Speculation = sched.Speculation{
		Enabled: c.Speculation, Interval: c.SpeculationInterval,
		Quantile: c.SpeculationQuantile, Multiplier: c.SpeculationMultiplier, MinRunTime: c.SpeculationMinRuntime,
	}
	s.Exclusion = sched.Exclusion{
		Enabled:                 c.Exclusion && !s.Fixed,
		TaskAttemptsPerExecutor: c.ExclusionTaskPerExecutor, TaskAttemptsPerHost: c.ExclusionTaskPerHost,
		StageTasksPerExecutor: c.ExclusionStageTasks, StageExecutorsPerHost: c.ExclusionStageExecutors,
		AppTasksPerExecutor: c.ExclusionAppTasks, AppExecutorsPerHost: c.ExclusionAppExecutors,
		Timeout: c.ExclusionTimeout, UnschedulableTimeout: c.ExclusionUnschedulableTimeout,
	}
	s.Allocation = sched.Allocation{
		Enabled: isDynamic(c), Min: c.MinExecutors, Initial: initialExecutors(c), Max: maxExecutors(c),
		Slots:   cmp.Or(c.Master.Cores, c.ExecutorCores),
		Backlog: c.BacklogTimeout, SustainedBacklog: c.BacklogTimeout, Idle: c.IdleTimeout, CachedIdle: c.CachedIdleTimeout,
	}
	return s
}

// maxBacklog is less with little executor.memory, which under local is the driver's memory too.
func maxBacklog(c *conf.Config) int64 { return min(c.ExecutorMemory/8, 64<<20) }

func isDynamic(c *conf.Config) bool { return c.DynamicAllocation && c.Master.Kind != conf.Local }

// maxExecutors is 0 for no limit. A local-cluster does not outgrow its URL unless told that it may.
func maxExecutors(c *conf.Config) int {
	if c.MaxExecutors == 0 && c.Master.IsLocal() {
		return max(c.Master.Executors, c.MinExecutors)
	}
	return c.MaxExecutors
}

func initialExecutors(c *conf.Config) int {
	n := cmp.Or(c.Master.Executors, c.ExecutorInstances)
	if !isDynamic(c) {
		return cmp.Or(n, deploy.Unlimited)
	}
	return min(max(n, c.MinExecutors), cmp.Or(maxExecutors(c), deploy.Unlimited))
}
