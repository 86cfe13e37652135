// Package ops holds the operators that compute partitions.
//
// A stage's operators are fused: each asks its input to push batches at it, and pushes its own at
// whoever asked. A batch is valid only during the call that passes it, and must not be changed.
//
// Operators are structs and never closures, because only then does the shipper see their real types.
// They are generic only where they call the user's code or look at keys. They are immutable and shared
// by an executor's tasks. The user's functions are in them as a [Snapshot], of which each task opens its own copy.
package ops

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/iskra-go/iskra/internal/compute/shared"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/closure"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/stage/recipe"
	"github.com/iskra-go/iskra/internal/stage/task"
)

// Operator computes the partitions of an RDD.
type Operator interface {
	Compute(c *Call, out record.Sink) error
}

// Tail ends a stage. Its only input is the stage's last RDD.
type Tail interface {
	Finish(c *Call) (task.Output, error)
}

// Ship encodes a stage for the executors.
func Ship(r *recipe.Recipe) ([]byte, error) {
	last := len(r.Links) - 1
	tail := recipe.Link{Site: r.Site, Inputs: []recipe.Input{{Type: r.Links[last].Type, Link: last}}}
	return closure.Marshal[task.Program](&program{Recipe: *r, tail: tail})
}

type program struct {
	recipe.Recipe
	tail recipe.Link
}

// attempt is the state that the operators of one task share.
type attempt struct {
	program   *program
	task      *task.Context
	space     spill.Space
	cancelled atomic.Bool
	unwatch   func() bool

	engine    sync.Mutex // see [attempt.outside]
	ended     bool
	straggler error // see [Call.late]
}

// Run implements [task.Program].
func (p *program) Run(t *task.Context) (out task.Output, err error) {
	a := &attempt{program: p, task: t}
	a.space = spill.Space{Ctx: t.Ctx, Memory: t.Memory, Disk: t.Env.Shuffles, Metrics: &t.Metrics}
	a.engine.Lock()
	defer a.end()
	c := a.call(&p.tail, t.Partition)
	err = c.complete(func() (err error) {
		out, err = p.Tail.(Tail).Finish(c)
		return err
	})
	return out, cmp.Or(err, a.straggler)
}

func (a *attempt) end() {
	if a.unwatch != nil {
		a.unwatch()
	}
	a.ended = true
	a.engine.Unlock()
}

// watch starts mirroring the context in a flag, which is cheap enough to read for each record.
// An empty task never pays for it.
func (a *attempt) watch() {
	if a.unwatch == nil {
		a.unwatch = context.AfterFunc(a.task.Ctx, func() { a.cancelled.Store(true) })
	}
}

// Call is the computing of one partition by one operator.
type Call struct {
	Scope
	*attempt
	link  *recipe.Link
	piece *Piece // set by Divided
}

func (a *attempt) call(link *recipe.Link, partition int) *Call {
	scope := shared.Scope{Ctx: a.task.Ctx, Broadcasts: a.task.Env.Broadcasts}
	return &Call{Scope: Scope{Scope: scope, Partition: partition, stop: &a.cancelled}, attempt: a, link: link}
}

// Task is the attempt that the call belongs to.
func (c *Call) Task() *task.Context { return c.task }

// complete runs all of the call's work. Only if that reaches its end do its accumulators count.
func (c *Call) complete(work func() error) (err error) {
	defer c.blame(&err)
	// The user's function may answer a cancellation by returning nil, and that is no end of its records.
	if err := cmp.Or(work(), c.err()); err != nil {
		return err
	}
	updates, err := c.Updates(c.task.Updates, c.link.RDD, c.Partition)
	if err == nil {
		c.task.Updates = updates
	}
	return err
}
