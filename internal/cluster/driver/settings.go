package driver

import (
	"cmp"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/cluster/deploy"
	"github.com/iskra-go/iskra/internal/sched"
)

// schedulerConfig adds to the scheduler's settings what depends on the master and on the program.
func schedulerConfig(c *conf.Config, pools []Pool) sched.Config {
	s := sched.ConfigOf(c)
	s.Fixed = c.Master.Kind == conf.Local
	s.Fair = s.Fair || len(pools) > 0
	s.Pools = pools
	s.MaxBacklog = min(s.MaxBacklog, c.ExecutorMemory/8) // under local, that is the driver's memory too
	s.Exclusion.Enabled = s.Exclusion.Enabled && !s.Fixed
	s.Allocation.Enabled = isDynamic(c)
	s.Allocation.Initial = initialExecutors(c)
	s.Allocation.Max = maxExecutors(c)
	s.Allocation.Slots = cmp.Or(c.Master.Cores, c.ExecutorCores)
	return s
}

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
