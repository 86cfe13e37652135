package driver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/protocol"
	"github.com/iskra-go/iskra/internal/net/rpc"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/sched"
)

// obituaryWait is how long the loss of an executor whose connection has closed waits for its
// provider to say how it died. That takes a process about a millisecond, and a pod seconds.
func obituaryWait(m conf.Master) time.Duration {
	if m.Kind == conf.Kubernetes {
		return 6 * time.Second
	}
	return 2 * time.Second
}

// A member is an executor that has said hello.
type member struct {
	id      ident.Executor
	ref     rpc.Ref
	pending pending

	// The rest belongs to the loop.
	location ident.Location
	slots    int
	memory   int64
	joined   sched.Time
	used     bool // it has been given a task
	draining bool
	hurried  bool  // its drain has a deadline
	silenced error // why its connection closed
	timers   []*time.Timer
	// endHandOver is set once its data is being copied to its peers.
	endHandOver context.CancelFunc
}

// receive runs on a connection's reader.
func (d *Driver) receive(c *rpc.Call) {
	if hello, ok := c.Message.(*protocol.Hello); ok {
		d.greet(c, hello)
		return
	}
	known, ok := d.peers.Load(c.From)
	if !ok {
		c.Fail(errors.New("the executor has not registered"))
		return
	}
	m := known.(*member)
	switch msg := c.Message.(type) {
	case *protocol.Report:
		endings := decodeReport(m, msg)
		d.inbox.post(func(l *loop) { l.reported(m, endings) })
	case *protocol.Heartbeat:
		c.Reply(nil)
		d.inbox.post(func(l *loop) { l.heartbeat(m, msg) })
	case *protocol.Ready:
		d.inbox.post(func(l *loop) { l.admit(m, msg) })
	case *protocol.Leaving:
		d.inbox.post(func(l *loop) { l.drain(m.id) })
	case *protocol.Opaque:
		d.background.Go(func() {
			if answer, err := d.store.Answer(d.ctx, m.id, msg.Body); err != nil {
				c.Fail(err)
			} else {
				c.Reply(&protocol.Opaque{Body: answer})
			}
		})
	default:
		c.Fail(fmt.Errorf("a driver does not take %T", msg))
	}
}

func (d *Driver) greet(c *rpc.Call, hello *protocol.Hello) {
	if hello.Binary != d.binary {
		err := fmt.Errorf("executor %s is refused: it runs another binary (%.12s) than the driver (%.12s); both must run one build of the program",
			hello.Executor, hello.Binary, d.binary)
		d.log(slog.LevelWarn, err.Error())
		c.Fail(err)
		return
	}
	m := &member{id: ident.Executor(hello.Executor), ref: c.From.Ref(protocol.ExecutorEndpoint)}
	if _, again := d.peers.LoadOrStore(c.From, m); again {
		c.Fail(errors.New("the executor has registered already"))
		return
	}
	if d.ctx.Err() != nil {
		c.From.Close(farewell)
		return
	}
	c.Reply(d.welcome)
}

func (d *Driver) disconnected(p *rpc.Peer) {
	if m, ok := d.peers.LoadAndDelete(p); ok {
		d.inbox.post(func(l *loop) { l.undeliverable(m.(*member), p.Err()) })
	}
}

func (l *loop) admit(m *member, ready *protocol.Ready) {
	if l.members[m.id] != nil || l.fleet.former[m.id] || ready.Cores < 1 {
		m.ref.Peer().Close(fmt.Sprintf("executor %s is not wanted", m.id))
		return
	}
	m.location = ready.Location.Decode()
	m.slots = int(ready.Cores)
	m.memory = ready.Memory
	m.joined = l.now
	m.location.Executor = m.id
	l.members[m.id] = m
	d := l.Driver
	d.store.AddExecutor(m.location, func(notice []byte) {
		d.orders.notice(m, notice)
		d.inbox.wake()
	})
	l.tell(sched.ExecutorAdded{Location: m.location, Rack: ready.Rack, Slots: m.slots})
	l.bus.Post(event.ExecutorAdded{Executor: m.id, Host: m.location.Host, Cores: m.slots, Memory: m.memory})
	l.log(slog.LevelInfo, "executor registered", "executor", m.id, "host", m.location.Host, "cores", m.slots)
	l.joined(m)
}

func (l *loop) heartbeat(m *member, beat *protocol.Heartbeat) {
	if l.members[m.id] == m {
		l.tell(sched.Heartbeat{Executor: m.id})
		l.orders.hurry(m)
		l.bus.Post(event.ExecutorMetrics{Executor: m.id, Heap: beat.Heap, Working: beat.Working, Cached: beat.Cached})
	}
}

// undeliverable deals with a connection that has failed. The executor gets no more tasks from now
// on, but those that it had are judged when it is known whether they killed it, and how.
func (l *loop) undeliverable(m *member, cause error) {
	if l.members[m.id] != m || m.silenced != nil {
		return
	}
	m.silenced = cause
	m.ref.Peer().Close(cause.Error())
	l.tell(sched.ExecutorDraining{Executor: m.id})
	m.timers = append(m.timers, l.after(obituaryWait(l.conf.Master), func(l *loop) { l.lose(m, cause, false) }))
}

// lose tells the scheduler that an executor is gone. Its tasks are cleared of blame if it is innocent.
func (l *loop) lose(m *member, cause error, innocent bool) {
	if l.members[m.id] != m {
		return
	}
	level := slog.LevelWarn
	if innocent {
		level = slog.LevelInfo
	}
	l.log(level, "executor lost", "executor", m.id, "cause", cause.Error())
	l.tell(sched.ExecutorLost{Executor: m.id, Planned: innocent, Err: cause})
	l.dismiss(m, cause.Error())
}

// removed follows the scheduler in giving an executor up.
func (l *loop) removed(a sched.RemoveExecutor) {
	m := l.members[a.Executor]
	if m == nil {
		return
	}
	if a.Idle {
		l.log(slog.LevelInfo, "executor released", "executor", m.id, "cause", a.Reason)
	} else {
		l.log(slog.LevelWarn, "executor lost", "executor", m.id, "cause", a.Reason)
	}
	l.dismiss(m, a.Reason)
}

// dismiss cuts an executor off for good, so that nothing more that it says is heard.
func (l *loop) dismiss(m *member, reason string) {
	l.part(m, reason)
	l.fleet.former[m.id] = true
	l.fleet.dismissed = append(l.fleet.dismissed, m.id)
	if l.fleet.outgoing == m.id {
		l.fleet.outgoing = ""
		l.request(l.fleet.wanted)
	}
	l.store.RemoveExecutor(m.id)
	l.bus.Post(event.ExecutorRemoved{Executor: m.id, Reason: reason})
	for _, s := range l.stages {
		delete(s.on, m)
	}
	for id, e := range l.stored {
		if e.from == m && e.abandon != nil {
			e.abandon()
			delete(l.stored, id)
		}
	}
}

func (l *loop) part(m *member, reason string) {
	delete(l.members, m.id)
	l.fleet.slots -= m.slots
	for _, t := range m.timers {
		t.Stop()
	}
	if m.endHandOver != nil {
		m.endHandOver()
	}
	m.ref.Peer().Close(reason)
}
