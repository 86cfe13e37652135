package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
)

// goodbyeTimeout is how long a closing connection may take to empty its outbox.
const goodbyeTimeout = time.Second

// A packet is an envelope whose message is not encoded.
type packet struct {
	kind     Envelope_Kind
	id       uint64
	endpoint string
	message  proto.Message // of a SEND, ASK or REPLY
	text     string        // of a FAILURE or GOODBYE
	size     int           // as received
}

// A link moves packets to the far side's [Peer.receive].
type link interface {
	// post queues a packet and never blocks.
	post(packet) error
	// cut ends the link at once. It is called once.
	cut()
}

// Peer is one connection to another node. Peers can be compared and used as map
// keys; a node that connects again is a new Peer.
type Peer struct {
	node  *Node
	hello *Hello
	link  link
	local net.Addr
	done  chan struct{}

	mu      sync.Mutex
	err     error // why nothing more can be sent
	ended   bool
	linger  *time.Timer
	lastAsk uint64
	asks    map[uint64]chan answer
}

type answer struct {
	message proto.Message
	err     error
}

func newPeer(n *Node, hello *Hello) *Peer {
	return &Peer{node: n, hello: hello, done: make(chan struct{}), asks: map[uint64]chan answer{}}
}

// String returns the name that the peer gave itself.
func (p *Peer) String() string { return p.hello.GetName() }

// Ref returns a reference to one of the peer's endpoints, on this connection.
func (p *Peer) Ref(endpoint string) Ref { return Ref{p, endpoint} }

// LocalHost returns this side's IP address on the connection, which is one that
// the peer's network can reach. It is empty within one process.
func (p *Peer) LocalHost() string {
	if p.local == nil {
		return ""
	}
	host, _, _ := net.SplitHostPort(p.local.String())
	return host
}

// Done is closed when the connection has ended.
func (p *Peer) Done() <-chan struct{} { return p.done }

// Err is nil while the connection is open. Then it is [ErrClosed] and the cause,
// which is a [*GoodbyeError] if the peer hung up on purpose.
func (p *Peer) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// Close ends the connection after what has been sent, and tells the peer why.
// It does not block; a peer that is not reading is cut off after a second.
func (p *Peer) Close(reason string) {
	p.mu.Lock()
	if p.err != nil {
		p.mu.Unlock()
		return
	}
	p.err = p.closedBy(errors.New(reason))
	p.linger = time.AfterFunc(goodbyeTimeout, func() { p.end(nil) })
	p.mu.Unlock()
	// The peer hangs up when it reads this, which proves that it has read the rest.
	if err := p.link.post(packet{kind: Envelope_GOODBYE, text: reason}); err != nil {
		p.end(err)
	}
}

func (p *Peer) closedBy(cause error) error {
	return fmt.Errorf("%v: %w: %w", p, ErrClosed, cause)
}

// end cuts the link and fails every ask. The first cause stands.
func (p *Peer) end(cause error) {
	p.mu.Lock()
	if p.ended {
		p.mu.Unlock()
		return
	}
	if p.err == nil {
		p.err = p.closedBy(cause)
	}
	if p.linger != nil {
		p.linger.Stop()
	}
	asks, err := p.asks, p.err
	p.ended = true
	p.asks = nil
	p.mu.Unlock()

	close(p.done)
	p.link.cut()
	for _, ask := range asks {
		ask <- answer{err: err}
	}
}

func (p *Peer) post(pk packet) error {
	if err := p.Err(); err != nil {
		return err
	}
	err := p.link.post(pk)
	if errors.Is(err, ErrOverloaded) {
		// Dropping one message and sending the next would leave a gap.
		p.end(err)
		return p.Err()
	}
	return err
}

func (p *Peer) ask(ctx context.Context, endpoint string, m proto.Message) (proto.Message, error) {
	if ctx.Err() != nil {
		return nil, p.unanswered(m, context.Cause(ctx))
	}
	result := make(chan answer, 1)
	p.mu.Lock()
	if p.err != nil {
		defer p.mu.Unlock()
		return nil, p.err
	}
	p.lastAsk++
	id := p.lastAsk
	p.asks[id] = result
	p.mu.Unlock()

	if err := p.post(packet{kind: Envelope_ASK, id: id, endpoint: endpoint, message: m}); err != nil {
		p.takeAsk(id)
		return nil, err
	}
	var expired <-chan time.Time
	if _, ok := ctx.Deadline(); !ok {
		timer := time.NewTimer(p.node.opts.AskTimeout)
		defer timer.Stop()
		expired = timer.C
	}
	cause := context.DeadlineExceeded
	select {
	case a := <-result:
		return a.message, a.err
	case <-ctx.Done():
		cause = context.Cause(ctx)
	case <-expired:
	}
	p.takeAsk(id)
	return nil, p.unanswered(m, cause)
}

func (p *Peer) unanswered(m proto.Message, cause error) error {
	return fmt.Errorf("%v did not answer %s: %w", p, proto.MessageName(m).Name(), cause)
}

// takeAsk returns where to send an ask's answer, or nil if the ask has ended.
func (p *Peer) takeAsk(id uint64) chan<- answer {
	p.mu.Lock()
	defer p.mu.Unlock()
	ask := p.asks[id]
	delete(p.asks, id)
	return ask
}

func (p *Peer) answer(id uint64, a answer) {
	if ask := p.takeAsk(id); ask != nil {
		ask <- a
	}
}

// receive dispatches one packet from the far side. It never blocks.
func (p *Peer) receive(pk packet) {
	switch pk.kind {
	case Envelope_REPLY:
		p.answer(pk.id, answer{message: pk.message})
	case Envelope_FAILURE:
		p.answer(pk.id, answer{err: &RemoteError{pk.text}})
	case Envelope_GOODBYE:
		p.end(&GoodbyeError{pk.text})
	case Envelope_SEND, Envelope_ASK:
		if p.Err() != nil {
			return // whoever closed a connection wants to hear no more from it
		}
		call := p.newCall(pk)
		if in := (*p.node.inboxes.Load())[pk.endpoint]; in != nil {
			in.deliver(call)
		} else {
			call.Fail(fmt.Errorf("%s has no endpoint %q", p.node.opts.Name, pk.endpoint))
		}
	}
}

func (p *Peer) newCall(pk packet) *Call {
	return &Call{From: p, Message: pk.message, asked: pk.kind == Envelope_ASK, id: pk.id, size: pk.size}
}
