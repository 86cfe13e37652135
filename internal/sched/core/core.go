// Package core is the whole scheduler as one state machine.
package core

import "github.com/iskra-go/iskra/internal/sched"

// Core is the scheduler. It belongs to one goroutine.
type Core struct{}

// New makes a scheduler with no executors and no jobs.
func New(cfg sched.Config) *Core { return &Core{} }

// Step applies events in order, runs the timers that are due, and fills the free slots.
// The slice that it returns is valid until the next step.
func (c *Core) Step(now sched.Time, events ...sched.Event) []sched.Action { return nil }

// Deadline is when to step again if nothing happens, or [sched.Never].
func (c *Core) Deadline() sched.Time { return sched.Never }
