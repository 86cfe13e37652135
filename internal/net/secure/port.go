package secure

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

// maxHandshakes bounds what unauthenticated clients can make a Port hold. Beyond it the oldest
// handshake is dropped, so idle sockets cannot keep the holders of a key out.
const maxHandshakes = 1024

// Port is one listening socket. It hands each connection to the listener of the
// protocol that the client asked for, and only after the client has proved that
// it holds one of the Port's keys.
type Port struct {
	socket      net.Listener
	fallbackKey Key // shown for an unknown key, so that the client can name the cause
	ctx         context.Context
	cancel      context.CancelFunc
	running     sync.WaitGroup

	mu          sync.Mutex
	keys        map[KeyID]Key
	listeners   map[string]*listener
	handshaking []net.Conn // oldest first
}

// Listen binds addr and admits the holders of any of keys. Connections wait
// until the first call of [Port.Listener].
func Listen(addr string, keys ...Key) (*Port, error) {
	socket, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	p := &Port{socket: socket, fallbackKey: NewKey(), keys: map[KeyID]Key{}, listeners: map[string]*listener{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	for _, k := range keys {
		p.Admit(k)
	}
	return p, nil
}

// Addr returns the bound address.
func (p *Port) Addr() *net.TCPAddr { return p.socket.Addr().(*net.TCPAddr) }

// Admit lets the holders of key connect.
func (p *Port) Admit(key Key) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keys[key.ID()] = key
}

// Revoke refuses new connections with the key; open ones are left alone.
func (p *Port) Revoke(id KeyID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.keys, id)
}

// Listener returns the connections that ask for protocol. Each is a [*Conn].
// Closing the listener withdraws the protocol and leaves the Port open.
func (p *Port) Listener(protocol string) net.Listener {
	l := &listener{port: p, conns: make(chan *Conn)}
	l.ctx, l.cancel = context.WithCancel(p.ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.listeners) == 0 && p.ctx.Err() == nil {
		p.running.Go(p.accept)
	}
	p.listeners[protocol] = l
	return l
}

// Close closes the socket and every listener. Accepted connections are their owners' to close.
func (p *Port) Close() error {
	p.cancel()
	err := p.socket.Close()
	p.running.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

func (p *Port) accept() {
	for {
		raw, err := p.socket.Accept()
		if err != nil {
			// Out of descriptors, most likely, which passes.
			select {
			case <-p.ctx.Done():
				return
			case <-time.After(50 * time.Millisecond):
				continue
			}
		}
		p.mu.Lock()
		if len(p.handshaking) == maxHandshakes {
			p.handshaking[0].Close()
			p.handshaking = p.handshaking[1:]
		}
		p.handshaking = append(p.handshaking, raw)
		p.mu.Unlock()
		p.running.Go(func() {
			if !p.admit(raw) {
				raw.Close()
			}
		})
	}
}

// admit reports whether a listener took the connection.
func (p *Port) admit(raw net.Conn) bool {
	ctx, cancel := context.WithTimeout(p.ctx, HandshakeTimeout)
	defer cancel()
	conn := tls.Server(raw, &tls.Config{GetConfigForClient: p.configFor})
	err := conn.HandshakeContext(ctx)
	state := conn.ConnectionState()

	p.mu.Lock()
	p.handshaking = slices.DeleteFunc(p.handshaking, func(c net.Conn) bool { return c == raw })
	l := p.listeners[state.NegotiatedProtocol]
	p.mu.Unlock()
	if err != nil || l == nil {
		return false
	}
	select {
	case l.conns <- &Conn{conn, KeyID(state.ServerName)}:
		return true
	case <-l.ctx.Done():
	case <-ctx.Done():
	}
	return false
}

// configFor picks the key by the server name, in which Dial sends the key's ID.
func (p *Port) configFor(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	p.mu.Lock()
	key, ok := p.keys[KeyID(hello.ServerName)]
	protocols := slices.Collect(maps.Keys(p.listeners))
	p.mu.Unlock()
	if !ok {
		key = p.fallbackKey
	}
	id, err := key.identity()
	if err != nil {
		return nil, err
	}
	return id.config(protocols...), nil
}

type listener struct {
	port   *Port
	conns  chan *Conn
	ctx    context.Context
	cancel context.CancelFunc
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.cancel()
	return nil
}

func (l *listener) Addr() net.Addr { return l.port.Addr() }
