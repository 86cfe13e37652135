package rpc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/net/secure"
)

// Options configures a Node. The zero value makes one that can only [Node.Join].
type Options struct {
	// Name says who this is in the errors and logs of its peers.
	Name string
	// Key is what peers must hold.
	Key secure.Key
	// Listen is the host:port to bind, or empty for no port.
	Listen string
	// Advertise is the host at which peers reach the port. The default is the bound one.
	Advertise string
	Logger    *slog.Logger
	// MaxMessage is the size of the largest message. Zero means the default of network.max-message-size.
	MaxMessage int
	// MaxQueue bounds the bytes waiting in each outbox and at each endpoint, at twice MaxMessage by default.
	MaxQueue int
	// ConnectTimeout bounds Dial. Zero means the default of network.connect-timeout.
	ConnectTimeout time.Duration
	// AskTimeout bounds an ask whose context has no deadline, at two minutes by default.
	AskTimeout time.Duration
}

// Node is one process's endpoints and connections.
type Node struct {
	opts    Options
	id      string
	addr    string
	port    *secure.Port // nil if it does not listen
	server  *grpc.Server
	dials   singleflight.Group
	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	running sync.WaitGroup // the goroutines of connections

	// inboxes is replaced, never changed, so that dispatch takes no lock.
	inboxes atomic.Pointer[map[string]*inbox]

	mu      sync.Mutex
	peers   map[*Peer]struct{}
	dialled map[string]*Peer
	self    *Peer
	closed  bool
}

// NewNode returns a node with no endpoints. If it has a port, callers wait there until [Node.Serve].
func NewNode(opts Options) (*Node, error) {
	opts.Name = cmp.Or(opts.Name, "a peer")
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.MaxMessage == 0 || opts.ConnectTimeout == 0 {
		defaults := conf.Default()
		opts.MaxMessage = cmp.Or(opts.MaxMessage, int(defaults.MaxMessageSize))
		opts.ConnectTimeout = cmp.Or(opts.ConnectTimeout, defaults.ConnectTimeout)
	}
	opts.MaxQueue = cmp.Or(opts.MaxQueue, 2*opts.MaxMessage)
	opts.AskTimeout = cmp.Or(opts.AskTimeout, 2*time.Minute)
	n := &Node{opts: opts, id: rand.Text(), peers: map[*Peer]struct{}{}, dialled: map[string]*Peer{}}
	n.inboxes.Store(&map[string]*inbox{})
	if opts.Listen != "" {
		if opts.Key.IsZero() {
			return nil, errors.New("a node that listens needs a key")
		}
		port, err := secure.Listen(opts.Listen, opts.Key)
		if err != nil {
			return nil, err
		}
		n.port, n.server = port, n.newServer()
		n.addr = net.JoinHostPort(cmp.Or(opts.Advertise, port.Addr().IP.String()), strconv.Itoa(port.Addr().Port))
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	return n, nil
}

// Serve starts accepting peers and returns. Call it once the endpoints that they
// expect are registered. It does nothing on a node with no port.
func (n *Node) Serve() {
	if n.port != nil {
		l := n.port.Listener(protocol)
		n.running.Go(func() { _ = n.server.Serve(l) }) // fails only because Close was called
	}
}

// Addr returns the advertised host:port, or "" if the node has no port.
func (n *Node) Addr() string { return n.addr }

// Listener shares the node's port with another protocol, which clients reach
// with [secure.Dial]. It returns nil if the node has no port.
func (n *Node) Listener(protocol string) net.Listener {
	if n.port == nil {
		return nil
	}
	return n.port.Listener(protocol)
}

// Register adds an endpoint for the life of the node. The name must be new.
func (n *Node) Register(name string, e Endpoint) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return
	}
	inboxes := maps.Clone(*n.inboxes.Load())
	if inboxes[name] != nil {
		panic("rpc: endpoint " + name + " is registered twice")
	}
	inboxes[name] = newInbox(n, name, e)
	n.inboxes.Store(&inboxes)
}

// Dial returns the connection to the node at addr, and makes it if there is none.
func (n *Node) Dial(ctx context.Context, addr string) (*Peer, error) {
	// The dial is shared, so it runs under the node's context and not under one caller's.
	result := n.dials.DoChan(addr, func() (any, error) {
		n.mu.Lock()
		p := n.dialled[addr]
		n.mu.Unlock()
		if p != nil && p.Err() == nil {
			return p, nil
		}
		return n.dial(addr)
	})
	select {
	case r := <-result:
		if r.Err != nil {
			return nil, r.Err
		}
		return r.Val.(*Peer), nil
	case <-ctx.Done():
		return nil, fmt.Errorf("connecting to %s: %w", addr, context.Cause(ctx))
	}
}

// Resolve turns an address that was sent into a reference. It uses the
// connection that exists to the endpoint's node, whoever made it, or else dials.
// A new process on the old one's port is not mistaken for it.
func (n *Node) Resolve(ctx context.Context, a *Address) (Ref, error) {
	if a.GetNode() == n.id {
		return n.Ref(a.GetEndpoint()), nil
	}
	for _, p := range n.allPeers() {
		if p.hello.GetNode() == a.GetNode() && p.Err() == nil {
			return p.Ref(a.GetEndpoint()), nil
		}
	}
	if a.GetAddr() == "" {
		return Ref{}, fmt.Errorf("endpoint %q is in a process that has no port and no connection to this one", a.GetEndpoint())
	}
	p, err := n.Dial(ctx, a.GetAddr())
	if err != nil {
		return Ref{}, err
	}
	if p.hello.GetNode() != a.GetNode() {
		return Ref{}, fmt.Errorf("endpoint %q is gone: another process now listens at %s", a.GetEndpoint(), a.GetAddr())
	}
	return p.Ref(a.GetEndpoint()), nil
}

// Ref returns a reference to one of this node's own endpoints.
func (n *Node) Ref(endpoint string) Ref {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.self == nil {
		n.self = newPeer(n, n.hello())
		n.self.link = &localLink{far: n.self}
	}
	return n.self.Ref(endpoint)
}

// Close says goodbye to every peer, waits briefly for what is queued to leave,
// and frees the port. Messages not yet handled are dropped. It does not wait for
// a handler that is running, so a handler on its own goroutine may call it.
func (n *Node) Close() error {
	n.mu.Lock()
	closed, self := n.closed, n.self
	n.closed = true
	n.mu.Unlock()
	if closed {
		return nil
	}
	n.cancel()
	for _, in := range *n.inboxes.Load() {
		in.stop()
	}
	peers := n.allPeers()
	if self != nil {
		peers = append(peers, self)
	}
	for _, p := range peers {
		p.Close(n.opts.Name + " is stopping")
	}
	for _, p := range peers {
		<-p.Done()
	}
	var err error
	if n.port != nil {
		err = n.port.Close()
		n.server.Stop()
	}
	n.running.Wait()
	return err
}

func (n *Node) hello() *Hello {
	return &Hello{Version: version, Node: n.id, Name: n.opts.Name, Addr: n.addr}
}

func (n *Node) allPeers() []*Peer {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Keys(n.peers))
}

// adopt records a new peer, unless the node is closed. Its goroutines are
// counted under the lock, so that Close cannot miss them.
func (n *Node) adopt(p *Peer, dialled string, goroutines ...func()) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return fmt.Errorf("%w: %s is stopping", ErrClosed, n.opts.Name)
	}
	n.peers[p] = struct{}{}
	if dialled != "" {
		n.dialled[dialled] = p
	}
	for _, f := range goroutines {
		n.running.Go(f)
	}
	return nil
}

// forget tells the endpoints that p is gone. Nothing of p's is dispatched afterwards.
func (n *Node) forget(p *Peer) {
	n.mu.Lock()
	delete(n.peers, p)
	maps.DeleteFunc(n.dialled, func(_ string, q *Peer) bool { return q == p })
	n.mu.Unlock()
	for _, in := range *n.inboxes.Load() {
		in.disconnected(p)
	}
}
