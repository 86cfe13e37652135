package plan

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/iskra-go/iskra/internal/block"
	"github.com/iskra-go/iskra/internal/lineage"
	"github.com/iskra-go/iskra/internal/ops"
)

// maxReplicas bounds the copies of a block.
const maxReplicas = 32

// marked returns the call's RDD, after giving it the call's mistake.
func (c *Call) marked() *lineage.Node {
	if len(c.inputs) == 0 {
		return c.Failed()
	}
	c.inputs[0].Fail(c.err)
	return c.inputs[0]
}

// Persist has later jobs keep the partitions of the call's RDD, until it is unpersisted or unreachable.
func Persist[T any](c *Call, level block.Level) *lineage.Node {
	if !level.Memory && !level.Disk {
		c.Fail("the storage level has nowhere to keep records; set Memory, Disk or both")
	}
	if level.Replicas < 0 || level.Replicas > maxReplicas {
		c.Fail("the storage level asks for %d replicas; it may have up to %d", level.Replicas, maxReplicas)
	}
	Encodable[T](c, "persist")
	n := c.marked()
	if c.err == nil && n.SetStorage(lineage.Storage{Cache: ops.Erase[T](ops.Cache[T]{Level: level}), Level: describe(level)}).Cache == nil {
		runtime.AddCleanup(n, c.planner.Driver.ReleaseRDD, n.ID)
	}
	return n
}

// Unpersist drops n's blocks, and keeps no more.
func (p *Planner) Unpersist(n *lineage.Node) {
	if n.SetStorage(lineage.Storage{}).Cache != nil {
		p.Driver.ReleaseRDD(n.ID)
	}
}

func describe(l block.Level) string {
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
