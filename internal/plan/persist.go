package plan

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/plan/lineage"
	"github.com/iskra-go/iskra/internal/store/cache"
)

// maxReplicas bounds the copies of a block.
const maxReplicas = 32

// marked gives the call's RDD the call's mistake, and returns it unless there is one.
func (c *Call) marked() *lineage.Node {
	if c.err == nil {
		return c.inputs[0]
	}
	if len(c.inputs) > 0 {
		c.inputs[0].Fail(c.err)
	}
	return nil
}

// Persist has later jobs keep the partitions of r, until it is unpersisted or unreachable.
func Persist(r RDD, level cache.Level) {
	c := On(r)
	if !level.Memory && !level.Disk {
		c.Fail("the storage level has nowhere to keep records; set Memory, Disk or both")
	}
	if level.Replicas < 0 || level.Replicas > maxReplicas {
		c.Fail("the storage level asks for %d replicas; it may have up to %d", level.Replicas, maxReplicas)
	}
	c.encodableInput(0, "persist")
	n := c.marked()
	if n != nil && n.SetStorage(lineage.Storage{Cache: ops.Cache{Level: level}, Level: describe(level)}).Cache == nil {
		runtime.AddCleanup(n, c.planner.driver.ReleaseRDD, n.ID)
	}
}

// Unpersist drops r's blocks, and keeps no more.
func Unpersist(r RDD) {
	p, n := PlannerOf(AppOf(r)), NodeOf(r)
	if p != nil && n.SetStorage(lineage.Storage{}).Cache != nil {
		p.driver.ReleaseRDD(n.ID)
	}
}

func describe(l cache.Level) string {
	var places []string
	if l.Memory {
		places = append(places, "in memory")
	}
	if l.Disk {
		places = append(places, "on disk")
	}
	text := "persisted " + strings.Join(places, " and ")
	if l.Encoded {
		text += ", encoded"
	}
	if l.Replicas > 1 {
		text += fmt.Sprintf(", %d copies", l.Replicas)
	}
	return text
}
