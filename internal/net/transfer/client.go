package transfer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/secure"
)

// maxIdle bounds the connections that a client keeps for later, to all peers together.
const maxIdle = 128

// Peer is a server. Executor is empty for the driver and for a shuffle service.
type Peer struct {
	Executor ident.Executor
	Addr     string
}

// Executor is the peer that is the executor at l.
func Executor(l ident.Location) Peer { return Peer{l.Executor, l.Addr} }

// ClientOptions configure a Client.
type ClientOptions struct {
	// Dial makes a secured connection. A process with no network has none.
	Dial Dialer
	// Timeout is the silence that fails an exchange, and ConnectTimeout bounds making a connection.
	Timeout, ConnectTimeout time.Duration
}

// Dialer connects to a server.
type Dialer func(ctx context.Context, addr string) (net.Conn, error)

// DialWith connects with an application's key.
func DialWith(key secure.Key) Dialer {
	return func(ctx context.Context, addr string) (net.Conn, error) {
		conn, err := secure.Dial(ctx, addr, key, Protocol)
		if err != nil {
			return nil, err
		}
		return conn, nil
	}
}

// Client makes requests, and reuses its connections.
type Client struct {
	opts ClientOptions
	ctx  context.Context
	stop context.CancelCauseFunc

	mu    sync.Mutex
	idle  []*conn // oldest first
	peers map[Peer]peerState
	lost  map[ident.Executor]bool
}

// A peerState holds the context that ends when a peer is abandoned.
type peerState struct {
	ctx context.Context
	end context.CancelCauseFunc
}

type conn struct {
	socket
	peer Peer
}

var abandoned = func() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	cancel(ErrAbandoned)
	return ctx
}()

// NewClient returns a Client with no connections.
func NewClient(o ClientOptions) *Client {
	c := &Client{opts: o, peers: make(map[Peer]peerState), lost: make(map[ident.Executor]bool)}
	c.ctx, c.stop = context.WithCancelCause(context.Background())
	return c
}

// Timeout is the silence that fails an exchange.
func (c *Client) Timeout() time.Duration { return c.opts.Timeout }

// Close ends every exchange and connection.
func (c *Client) Close() {
	c.stop(errClosed)
	c.abandon(func(Peer) bool { return true })
}

// AbandonExecutor fails every exchange with an executor, now and later.
func (c *Client) AbandonExecutor(id ident.Executor) {
	c.mu.Lock()
	c.lost[id] = true
	c.mu.Unlock()
	c.abandon(func(p Peer) bool { return p.Executor == id })
}

// AbandonService fails the exchanges under way with a shuffle service. Later ones are tried,
// since a worker may come back on its old address.
func (c *Client) AbandonService(addr string) {
	c.abandon(func(p Peer) bool { return p == Peer{Addr: addr} })
}

func (c *Client) abandon(match func(Peer) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for p, l := range c.peers {
		if match(p) {
			l.end(ErrAbandoned)
			delete(c.peers, p)
		}
	}
	c.idle = slices.DeleteFunc(c.idle, func(conn *conn) bool {
		if !match(conn.peer) {
			return false
		}
		conn.Close()
		return true
	})
}

// PeerContext returns a context that ends when the peer is abandoned.
func (c *Client) PeerContext(p Peer) context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lost[p.Executor] {
		return abandoned
	}
	l, ok := c.peers[p]
	if !ok {
		l.ctx, l.end = context.WithCancelCause(c.ctx)
		c.peers[p] = l
	}
	return l.ctx
}

// Do makes a request and has read consume the response. read may be nil if there is none.
func (c *Client) Do(ctx context.Context, p Peer, op Op, body []byte, read func(io.Reader) error) error {
	r, err := c.Open(ctx, p, op, body)
	if err != nil {
		return err
	}
	defer r.Close()
	if read != nil {
		if err := read(r); err != nil {
			return err
		}
	}
	return r.Finish()
}

// Open makes a request, and waits for the response to begin. ctx bounds the whole exchange.
func (c *Client) Open(ctx context.Context, p Peer, op Op, body []byte) (*Response, error) {
	request := append(make([]byte, 0, requestHeader+len(body)), version, byte(op))
	request = append(binary.LittleEndian.AppendUint32(request, uint32(len(body))), body...)

	peerCtx := c.PeerContext(p)
	if peerCtx.Err() != nil {
		return nil, context.Cause(peerCtx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	unwatch := context.AfterFunc(peerCtx, func() { cancel(context.Cause(peerCtx)) })
	release := func() { unwatch(); cancel(nil) }

	for conn := c.takeIdle(p); ; conn = nil {
		reused := conn != nil
		if !reused {
			var err error
			if conn, err = c.dial(ctx, p); err != nil {
				err = c.explain(ctx, err)
				release()
				return nil, err
			}
		}
		keep := context.AfterFunc(ctx, func() { conn.Close() })
		r := &Response{in: conn, explain: func(err error) error { return c.explain(ctx, err) }}
		_, err := conn.Write(request)
		if err == nil {
			err = r.nextChunk()
		}
		if err == nil {
			r.close = func(clean bool) {
				if keep() && clean {
					c.putIdle(conn)
				} else {
					conn.Close()
				}
				release()
			}
			return r, nil
		}
		keep()
		conn.Close()
		// The server may have closed a connection while it lay idle. That is no failure.
		if !reused || ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded) {
			err = c.explain(ctx, err)
			release()
			return nil, err
		}
	}
}

func (c *Client) explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errHungUp
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no answer for %v: %w", c.opts.Timeout, err)
	}
	return err
}

func (c *Client) dial(ctx context.Context, p Peer) (*conn, error) {
	if p.Addr == "" || c.opts.Dial == nil {
		return nil, &RemoteError{Message: "it cannot be reached over the network", NotFound: true}
	}
	ctx, cancel := context.WithTimeout(ctx, c.opts.ConnectTimeout)
	defer cancel()
	secured, err := c.opts.Dial(ctx, p.Addr)
	if err == nil {
		return &conn{socket{secured, c.opts.Timeout, c.opts.Timeout}, p}, nil
	}
	if ctx.Err() != nil {
		// Not wrapped: this is the peer's failure, and must not pass for the end of the caller's context.
		return nil, fmt.Errorf("no connection to %s within %v", p.Addr, c.opts.ConnectTimeout)
	}
	return nil, err
}

func (c *Client) takeIdle(p Peer) *conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, conn := range slices.Backward(c.idle) {
		if conn.peer == p {
			c.idle = slices.Delete(c.idle, i, i+1)
			return conn
		}
	}
	return nil
}

func (c *Client) putIdle(conn *conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		conn.Close()
		return
	}
	if c.idle = append(c.idle, conn); len(c.idle) > maxIdle {
		c.idle[0].Close()
		c.idle = slices.Delete(c.idle, 0, 1)
	}
}
