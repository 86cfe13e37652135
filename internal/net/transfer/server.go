package transfer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/iskra-go/iskra/internal/net/secure"
)

const (
	// idleFactor times the timeout is how long a server keeps a connection that brings no request.
	idleFactor = 6
	// maxKeepAlive is the longest time between keep-alives. A worker's shuffle service does not know
	// the timeouts of its clients, which may be far shorter than its own.
	maxKeepAlive = 250 * time.Millisecond
)

// Handler answers a request by writing to it. ctx ends when the server closes.
type Handler func(ctx context.Context, c *Call) error

// Handlers are a server's operations.
type Handlers map[Op]Handler

// Server answers requests.
type Server struct {
	handlers Handlers
	timeout  time.Duration
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	listener net.Listener
}

// Serve accepts connections on l in the background, until Close. l is a secure.Port's listener
// for Protocol; a connection that is not a *secure.Conn is refused.
func Serve(l net.Listener, timeout time.Duration, handlers Handlers) *Server {
	s := &Server{handlers: handlers, timeout: timeout, listener: l}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.running.Go(s.accept)
	return s
}

// Close closes the listener and every connection, and waits for the handlers.
func (s *Server) Close() {
	s.cancel()
	s.listener.Close()
	s.running.Wait()
}

func (s *Server) accept() {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return // a Port's listener fails only by being closed
		}
		s.running.Go(func() { s.serve(conn) })
	}
}

func (s *Server) serve(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(s.ctx, func() { conn.Close() })()
	secured, ok := conn.(*secure.Conn)
	if !ok {
		return
	}
	sock := &socket{conn, idleFactor * s.timeout, s.timeout}
	for {
		call := &Call{Key: secured.Key, conn: sock, keepAlive: min(s.timeout/4, maxKeepAlive)}
		op, err := call.read()
		if err != nil {
			_ = call.end(err) // the connection is of no further use either way
			return
		}
		call.lastSent = time.Now()
		if call.end(s.handle(op, call)) != nil {
			return
		}
	}
}

func (s *Server) handle(op Op, c *Call) (err error) {
	h := s.handlers[op]
	if h == nil {
		return fmt.Errorf("this server does not know operation %d; run the same version of iskra on workers and applications", op)
	}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("operation %d panicked: %v", op, p)
		}
	}()
	return h(s.ctx, c)
}

// Call is one request, and the writer of its response.
type Call struct {
	// Key is the key that the client proved it holds.
	Key  secure.KeyID
	Body []byte

	conn      io.ReadWriter
	pending   *[]byte // room for a chunk's header, then small writes
	lastSent  time.Time
	keepAlive time.Duration
	queue     *Queue // that admitted it, if any
	err       error
}

var pendings = sync.Pool{New: func() any { return new(make([]byte, 0, gatherSize)) }}

func (c *Call) read() (Op, error) {
	var h [requestHeader]byte
	if _, err := io.ReadFull(c.conn, h[:]); err != nil {
		c.err = err // an idle connection ends without a word, which the client takes for staleness
		return 0, err
	}
	n := binary.LittleEndian.Uint32(h[2:])
	if h[0] != version {
		return 0, fmt.Errorf("the server speaks version %d of the transfer protocol and the client %d; run the same version of iskra on workers and applications", version, h[0])
	}
	if n > MaxRequest {
		return 0, fmt.Errorf("a request of %d bytes exceeds the limit of %d", n, MaxRequest)
	}
	c.Body = make([]byte, n)
	_, c.err = io.ReadFull(c.conn, c.Body)
	return Op(h[1]), c.err
}

// Write adds to the response.
func (c *Call) Write(p []byte) (int, error) {
	c.gather()
	for rest := p; len(rest) > 0 && c.err == nil; {
		// Small writes share a TLS record. The bulk of a large one is not copied.
		n := min(len(rest), gatherSize-len(*c.pending))
		*c.pending = append(*c.pending, rest[:n]...)
		rest = rest[n:]
		if len(rest) > 0 {
			n = min(len(rest), maxChunk) / gatherSize * gatherSize
			c.send(c.seal(n))
			c.send(rest[:n])
			rest = rest[n:]
		}
	}
	return len(p), c.err
}

func (c *Call) gather() {
	if c.pending == nil {
		c.pending = pendings.Get().(*[]byte)
		*c.pending = (*c.pending)[:chunkHeader]
	}
}

// seal returns the start of a chunk that holds the pending bytes and then more of them.
func (c *Call) seal(more int) []byte {
	b := *c.pending
	b[0] = chunkData
	binary.LittleEndian.PutUint32(b[1:], uint32(len(b)-chunkHeader+more))
	*c.pending = b[:chunkHeader]
	return b
}

func (c *Call) send(b []byte) {
	if c.err != nil || len(b) == 0 {
		return
	}
	if q := c.queue; q != nil {
		q.begun.Add(1)
		defer q.ended.Add(1)
	}
	_, c.err = c.conn.Write(b)
}

// Alive tells the client, if it has not been told for a while, that the handler is making progress.
func (c *Call) Alive() error {
	if time.Since(c.lastSent) >= c.keepAlive {
		c.signal()
	}
	return c.err
}

// signal sends what is pending, which is an empty chunk if nothing is.
func (c *Call) signal() {
	c.lastSent = time.Now()
	c.gather()
	c.send(c.seal(0))
}

// end finishes the response with the handler's result.
func (c *Call) end(result error) error {
	kind, text := byte(chunkEnd), ""
	if result != nil {
		kind, text = chunkFailed, result.Error()
		text = text[:min(len(text), maxMessage)]
	}
	if errors.Is(result, ErrNotFound) {
		kind = chunkNotFound
	}
	c.gather()
	c.send(append(binary.LittleEndian.AppendUint32(append(c.seal(0), kind), uint32(len(text))), text...))
	pendings.Put(c.pending)
	return c.err
}
