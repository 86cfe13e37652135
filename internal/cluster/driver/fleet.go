package driver

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/deploy"
	"github.com/iskra-go/iskra/internal/sched"
)

const (
	// An executor that dies unused within infancy counts toward executor.max-failures.
	infancy = 10 * time.Second
	// On a cluster, Start waits this long for the first executor to be launched, and this much
	// longer for those launched to register, so that the default parallelism knows of them.
	launchWait, registrationWait = time.Second, 10 * time.Second
)

var processStart = time.Now()

// fleet is what the loop knows of the provider's executors, apart from those that are members.
type fleet struct {
	// staffed gets the outcome of Start's wait, and is nil afterwards.
	staffed chan error
	wanted  int
	// outgoing, if set, is a member whose successor is asked for on top of wanted.
	outgoing ident.Executor
	slots    int
	// starting holds those launched and not yet registered, with a local one's deadline.
	starting  map[ident.Executor]*time.Timer
	former    map[ident.Executor]bool
	dismissed []ident.Executor // and not yet killed
	stillborn int              // in a row
}

func newFleet() fleet {
	return fleet{staffed: make(chan error, 1), starting: map[ident.Executor]*time.Timer{}, former: map[ident.Executor]bool{}}
}

// hire asks for the first executors.
func (l *loop) hire() {
	l.request(initialExecutors(l.conf))
	switch {
	case l.fleet.wanted == 0:
		l.staff(nil)
	case l.conf.Master.IsLocal():
		// Each executor has its own limit. This one is for those that keep coming and going.
		l.after(2*l.startLimit+time.Minute, func(l *loop) {
			l.staff(fmt.Errorf("%d executors were never running at once; the log says why they were lost", l.fleet.wanted))
		})
	default:
		l.after(launchWait, func(l *loop) {
			if len(l.fleet.starting) == 0 {
				l.staff(nil)
			}
		})
		l.after(launchWait+registrationWait, func(l *loop) { l.staff(nil) })
	}
}

func (l *loop) request(total int) {
	if l.refusal != nil {
		return
	}
	l.fleet.wanted = total
	if l.fleet.outgoing != "" && 0 < total && total < deploy.Unlimited {
		total++
	}
	l.provider.Request(total)
}

func (l *loop) requestReplacement(id ident.Executor) {
	if l.members[id] != nil {
		l.fleet.outgoing = id
		l.request(l.fleet.wanted)
	}
}

// staff ends Start's wait, if it is still waiting.
func (l *loop) staff(err error) {
	if l.fleet.staffed != nil {
		l.fleet.staffed <- err
		l.fleet.staffed = nil
	}
}

func (l *loop) joined(m *member) {
	l.stopWaitingFor(m.id)
	if l.registered != nil {
		l.registered(m.id)
	}
	l.fleet.slots += m.slots
	l.slots.Store(max(l.slots.Load(), int64(l.fleet.slots)))
	if len(l.members) >= l.fleet.wanted || !l.conf.Master.IsLocal() && len(l.fleet.starting) == 0 {
		l.staff(nil)
	}
}

func (l *loop) stopWaitingFor(id ident.Executor) {
	if t := l.fleet.starting[id]; t != nil {
		t.Stop()
	}
	delete(l.fleet.starting, id)
}

// killDismissed comes after a step's other actions, so that a lowered target spares a replacement.
func (l *loop) killDismissed() {
	for _, id := range l.fleet.dismissed {
		l.provider.Kill(id)
	}
	l.fleet.dismissed = l.fleet.dismissed[:0]
}

func (d *Driver) notify(e deploy.Event) { d.inbox.post(func(l *loop) { l.provided(e) }) }

func (l *loop) provided(e deploy.Event) {
	switch e := e.(type) {
	case deploy.Launched:
		l.launched(e.Executor)
	case deploy.Exited:
		l.exited(e)
	case deploy.Draining:
		l.drain(e.Executor)
	case deploy.Moved:
		for _, o := range l.store.Outputs.HeldBy(e.From) {
			l.tell(sched.OutputMoved{Shuffle: o.Shuffle, Map: o.Map, Attempt: o.Attempt, To: e.To})
		}
	case deploy.HostLost:
		l.hostLost(e)
	case deploy.Fatal:
		l.giveUp(e.Err)
	}
}

func (l *loop) launched(id ident.Executor) {
	if l.members[id] != nil || l.fleet.former[id] {
		return
	}
	l.fleet.starting[id] = nil
	if l.conf.Master.Kind == conf.Local {
		return
	}
	limit := l.startLimit
	l.fleet.starting[id] = l.after(limit, func(l *loop) {
		if _, starting := l.fleet.starting[id]; starting {
			l.stopWaitingFor(id)
			l.fleet.former[id] = true
			l.fleet.dismissed = append(l.fleet.dismissed, id)
			l.failedToStart(fmt.Errorf("executor %s has not registered after %v (executor.start-timeout); %s", id, limit.Round(time.Millisecond), reachStart))
		}
	})
}

// startLimit is how long a child may take to register. It repeats what the driver did before
// Start, so unless the user says otherwise it is not given much longer than that took.
func startLimit(c *conf.Config) time.Duration {
	if c.IsSet("executor.start-timeout") || !c.Master.IsLocal() {
		return c.ExecutorStartTimeout
	}
	return min(c.ExecutorStartTimeout, 20*time.Second+4*time.Since(processStart))
}

// signalled is the least exit code that stands for a signal.
const signalled = 128

const reachStart = "an executor runs this program with the same arguments and no input, and must get as far as iskra.Start; " +
	"if it may not, call iskra.ServeIfExecutor first in main"

func (l *loop) exited(e deploy.Exited) {
	l.stopWaitingFor(e.Executor)
	if l.fleet.former[e.Executor] {
		return
	}
	m := l.members[e.Executor]
	if m == nil {
		l.fleet.former[e.Executor] = true
		if !e.Innocent {
			hint := reachStart
			if e.Code >= signalled || e.Code < 0 || e.OutOfMemory {
				hint = "" // it was not the program that chose to end
			}
			l.failedToStart(obituary(e, "ended before it registered", hint))
		}
		return
	}
	hint := ""
	if e.OutOfMemory {
		hint = fmt.Sprintf("it may have run out of memory; raise executor.memory (now %s), use more partitions, or keep less in the task's own variables",
			conf.FormatSize(m.memory))
	}
	cause := obituary(e, "died", hint)
	l.lose(m, cause, e.Innocent || m.draining)
	if !e.Innocent && !m.used && l.now-m.joined < infancy {
		l.countStillbirth(cause)
	}
}

func obituary(e deploy.Exited, what, hint string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "executor %s %s (%s)", e.Executor, what, e.Status)
	if hint != "" {
		text.WriteString("; " + hint)
	}
	if e.Stderr != "" {
		text.WriteString("\nthe end of its stderr:\n\t" + strings.ReplaceAll(e.Stderr, "\n", "\n\t"))
	}
	return errors.New(text.String())
}

func (l *loop) failedToStart(cause error) {
	if l.fleet.staffed != nil && l.conf.Master.IsLocal() {
		l.giveUp(cause) // nothing is at stake yet, and the others run the same program
		return
	}
	if l.refusal == nil {
		l.log(slog.LevelWarn, "an executor failed to start", "cause", cause.Error())
		if l.conf.Master.IsLocal() { // a cluster manager counts these itself
			l.countStillbirth(cause)
		}
	}
}

// countStillbirth ends a crash loop.
func (l *loop) countStillbirth(cause error) {
	l.fleet.stillborn++
	if l.fleet.stillborn < l.conf.ExecutorMaxFailures {
		return
	}
	if len(l.members) > 0 {
		l.log(slog.LevelWarn, "executors keep crashing as they start, so no more are added", "running", len(l.members))
		l.fleet.outgoing = ""
		l.request(len(l.members))
		return
	}
	l.giveUp(fmt.Errorf("%w: %d in a row crashed as they started (executor.max-failures); the last: %w", sched.ErrNoExecutors, l.fleet.stillborn, cause))
}

func (l *loop) giveUp(cause error) {
	if l.refusal != nil {
		return
	}
	l.request(0)
	l.staff(cause)
	l.refuse(fatalError{cause})
}

func (l *loop) hostLost(e deploy.HostLost) {
	l.log(slog.LevelWarn, "host lost", "host", e.Host, "cause", e.Reason)
	for _, m := range l.members {
		if e.Service != "" && m.location.Service == e.Service || e.Service == "" && m.location.Host == e.Host {
			l.lose(m, fmt.Errorf("executor %s went with its host %s: %s", m.id, e.Host, e.Reason), true)
		}
	}
	l.tell(sched.HostLost{Host: e.Host, Service: e.Service})
	if e.Service != "" {
		l.store.AbandonService(e.Service)
	}
}

const farewell = "the application has ended"

// disband says goodbye to the members, which then exit by themselves, and kills the rest.
func (l *loop) disband() {
	l.provider.Request(0)
	for _, m := range l.members {
		l.part(m, farewell)
	}
	for id := range l.fleet.starting {
		l.stopWaitingFor(id)
		l.provider.Kill(id)
	}
}
