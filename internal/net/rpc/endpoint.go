package rpc

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"
)

// Endpoint handles the messages sent to one name. By default its functions are
// called one at a time, in order of arrival, on a goroutine of its own.
type Endpoint struct {
	// Receive handles one message. If it panics, the ask fails and the endpoint lives on.
	Receive func(*Call)
	// Disconnected, if set, is told of each connection that ends; [Peer.Err] says why.
	Disconnected func(*Peer)
	// Workers, if above 1, is how many calls may run at once. They start in order.
	Workers int
	// Inline saves a goroutine switch by calling the functions on the connection's
	// reader or, within one process, on the sender's goroutine. They must then be
	// safe to call concurrently and must never block, nor ask.
	Inline bool
}

// Call is one received message.
type Call struct {
	// From is the connection that it came by, on which the sender can be called back.
	From    *Peer
	Message proto.Message

	asked    bool
	id       uint64
	size     int
	answered atomic.Bool
}

// Reply answers an ask, with nil if there is nothing to say. It may be called
// later and from any goroutine, and never blocks. Only the first answer counts,
// and an answer to a one-way message is dropped.
func (c *Call) Reply(m proto.Message) {
	if c.answered.Swap(true) || !c.asked {
		return
	}
	if err := c.From.post(packet{kind: Envelope_REPLY, id: c.id, message: m}); err != nil {
		c.refuse(err)
	}
}

// Fail answers an ask with err's text, under the rules of Reply. For a one-way message it is logged.
func (c *Call) Fail(err error) {
	if c.answered.Swap(true) {
		return
	}
	if c.asked {
		c.refuse(err)
	} else {
		c.From.node.opts.Logger.Warn("a message was refused", "from", c.From.String(), "error", err)
	}
}

func (c *Call) refuse(err error) {
	// If this cannot be sent the connection has ended, which ends the ask too.
	_ = c.From.post(packet{kind: Envelope_FAILURE, id: c.id, text: err.Error()})
}

// callOverhead is charged for each waiting call, so that empty ones are bounded too.
const callOverhead = 128

// An inbox queues one endpoint's calls. Its workers exist only while there is work.
type inbox struct {
	Endpoint
	node    *Node
	name    string
	stopped atomic.Bool

	mu      sync.Mutex
	queue   []*Call // one with no Message stands for a disconnection
	bytes   int
	working int
}

func newInbox(n *Node, name string, e Endpoint) *inbox {
	e.Workers = max(e.Workers, 1)
	return &inbox{Endpoint: e, node: n, name: name}
}

func (in *inbox) stop() { in.stopped.Store(true) }

func (in *inbox) disconnected(p *Peer) {
	if in.Disconnected != nil {
		in.deliver(&Call{From: p})
	}
}

func (in *inbox) deliver(c *Call) {
	if in.Inline {
		in.handle(c)
		return
	}
	if in.enqueue(c) {
		return
	}
	// Waiting for room would hold up the connection's other endpoints.
	err := fmt.Errorf("%w at endpoint %q of %s", ErrOverloaded, in.name, in.node.opts.Name)
	if c.asked {
		c.Fail(err)
	} else {
		c.From.Close(err.Error())
	}
}

func (in *inbox) enqueue(c *Call) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if c.Message != nil && len(in.queue) > 0 && in.bytes+c.size+callOverhead > in.node.opts.MaxQueue {
		return false
	}
	in.queue = append(in.queue, c)
	in.bytes += c.size + callOverhead
	if in.working < in.Workers {
		in.working++
		go in.work()
	}
	return true
}

func (in *inbox) work() {
	for c := in.next(); c != nil; c = in.next() {
		in.handle(c)
	}
}

// next returns nil, and retires the worker, when the queue is empty.
func (in *inbox) next() *Call {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.queue) == 0 {
		in.working--
		return nil
	}
	c := in.queue[0]
	in.queue[0] = nil
	in.queue = in.queue[1:]
	in.bytes -= c.size + callOverhead
	return c
}

func (in *inbox) handle(c *Call) {
	if in.stopped.Load() {
		return
	}
	defer func() {
		if r := recover(); r != nil {
			in.node.opts.Logger.Error("an endpoint panicked", "endpoint", in.name, "panic", r, "stack", string(debug.Stack()))
			c.Fail(fmt.Errorf("endpoint %q of %s panicked: %v", in.name, in.node.opts.Name, r))
		}
	}()
	if c.Message == nil {
		in.Disconnected(c.From)
	} else {
		in.Receive(c)
	}
}
