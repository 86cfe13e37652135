package driver

import (
	"time"

	"github.com/iskra-go/iskra/internal/sched"
)

// A clock gives the scheduler its time, leaving out the spells in which this process did not
// run. Otherwise a driver that woke from Ctrl-Z or a debugger would find every executor silent.
type clock struct {
	last    time.Time
	now     sched.Time
	maxStep time.Duration // it must be read more often than this
}

func (c *clock) read() sched.Time {
	t := time.Now()
	c.now += min(t.Sub(c.last), c.maxStep)
	c.last = t
	return c.now
}
