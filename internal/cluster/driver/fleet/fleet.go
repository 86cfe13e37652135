// Package fleet keeps an application supplied with executors.
//
// A provider is told how many executors are wanted, and launches them, replacing those that end.
// The fleet follows each from its launch: it is starting until it registers with the driver,
// then running, then gone. An id that is gone is never admitted again, so an executor that was
// given up cannot come back with state that the scheduler has written off.
//
// A provider would replace a program that cannot start for ever. So the fleet bounds the time that
// an executor may take to register, and the number that may crash in a row as they start.
//
// A [Fleet] belongs to the driver's loop. It has no lock, and never waits.
package fleet

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/deploy"
)

// On a cluster, the application waits this long for the first executor to be launched, and this much
// longer for those launched to register, so that the default parallelism knows of them.
const launchWait, registrationWait = time.Second, 10 * time.Second

// Options join a fleet to its driver.
type Options struct {
	Conf     *conf.Config
	Provider deploy.Provider
	// After runs f on the fleet's goroutine once d has passed, unless the timer is stopped.
	After func(d time.Duration, f func()) *time.Timer
	// Log must not block.
	Log func(level slog.Level, msg string, args ...any)
	// Failed is told, at most once, that the application will have no more executors.
	Failed func(cause error)
}

// A Fleet is the executors of one application, as far as their coming and going is concerned.
type Fleet struct {
	opts Options

	target int
	// outgoing, if set, is a running executor whose replacement is asked for on top of target.
	outgoing ident.Executor
	frozen   bool // the provider is asked for no more

	// starting holds those launched and not yet registered, with a deadline for each that is a process.
	starting map[ident.Executor]*time.Timer
	running  map[ident.Executor]bool
	gone     map[ident.Executor]bool
	toKill   []ident.Executor

	ready   chan error
	isReady bool // ready has had its value

	// startLimit is how long a process may take to register.
	startLimit time.Duration
	// startupCrashes counts the executors that have died as they started since any last reported a task.
	startupCrashes int
}

// New returns a fleet that has asked for nothing.
func New(o Options) *Fleet {
	return &Fleet{
		opts:       o,
		starting:   map[ident.Executor]*time.Timer{},
		running:    map[ident.Executor]bool{},
		gone:       map[ident.Executor]bool{},
		ready:      make(chan error, 1),
		startLimit: startLimit(o.Conf),
	}
}

// Start asks for the first executors.
func (f *Fleet) Start(target int) {
	f.SetTarget(target)
	switch {
	case f.target == 0:
		f.signalReady(nil)
	case f.isLocal():
		// Each executor has its own limit. This one is for those that keep coming and going.
		f.opts.After(2*f.startLimit+time.Minute, func() {
			f.signalReady(fmt.Errorf("%d executors were never running at once; the log says why they were lost", f.target))
		})
	default:
		f.opts.After(launchWait, func() {
			if !f.AnyStarting() {
				f.signalReady(nil)
			}
		})
		f.opts.After(launchWait+registrationWait, func() { f.signalReady(nil) })
	}
}

// Ready yields one value, when the application may begin or has failed to. Under a local master it
// may begin when all its executors have registered. Unlike the other methods, any goroutine may call it.
func (f *Fleet) Ready() <-chan error { return f.ready }

func (f *Fleet) signalReady(err error) {
	if !f.isReady {
		f.isReady = true
		f.ready <- err
	}
}

func (f *Fleet) isLocal() bool { return f.opts.Conf.Master.IsLocal() }

// SetTarget asks for so many executors in all.
func (f *Fleet) SetTarget(total int) {
	if f.frozen {
		return
	}
	f.target = total
	if f.outgoing != "" && 0 < total && total < deploy.Unlimited {
		total++
	}
	f.opts.Provider.Request(total)
}

// RequestReplacement asks for one executor beyond the target, until the given one is removed.
func (f *Fleet) RequestReplacement(id ident.Executor) {
	if f.running[id] {
		f.outgoing = id
		f.SetTarget(f.target)
	}
}

// AnyStarting reports whether an executor has been launched and has yet to register.
func (f *Fleet) AnyStarting() bool { return len(f.starting) > 0 }

// Admits reports whether an executor may register.
func (f *Fleet) Admits(id ident.Executor) bool { return !f.running[id] && !f.gone[id] }

// Registered notes that an executor which the fleet admits is now running.
func (f *Fleet) Registered(id ident.Executor) {
	f.stopWaitingFor(id)
	f.running[id] = true
	if len(f.running) >= f.target || !f.isLocal() && !f.AnyStarting() {
		f.signalReady(nil)
	}
}

// Remove gives an executor up, whether or not it has registered. It is killed by the next [Fleet.KillRemoved].
func (f *Fleet) Remove(id ident.Executor) {
	delete(f.running, id)
	f.gone[id] = true
	f.toKill = append(f.toKill, id)
	if f.outgoing == id {
		f.outgoing = ""
		f.SetTarget(f.target)
	}
}

// KillRemoved has the provider kill the executors that were removed. Call it after the other actions of
// a step. Those may lower the target, and the provider would replace an executor killed before that.
func (f *Fleet) KillRemoved() {
	for _, id := range f.toKill {
		f.opts.Provider.Kill(id)
	}
	f.toKill = f.toKill[:0]
}

// GiveUp withdraws the request for executors for good, and reports the cause to [Options.Failed].
func (f *Fleet) GiveUp(cause error) {
	if f.frozen {
		return
	}
	f.SetTarget(0)
	f.signalReady(cause)
	f.Freeze()
	f.opts.Failed(cause)
}

// Freeze makes the fleet ignore new targets and failures from now on.
func (f *Fleet) Freeze() { f.frozen = true }

// Stop withdraws the request for executors, and kills those that are starting.
// Running ones exit by themselves when the driver closes their connections.
func (f *Fleet) Stop() {
	f.opts.Provider.Request(0)
	for id := range f.starting {
		f.stopWaitingFor(id)
		f.opts.Provider.Kill(id)
	}
}
