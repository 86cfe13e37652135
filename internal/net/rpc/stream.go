package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	grpcpeer "google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/iskra-go/iskra/internal/net/secure"
)

const (
	// protocol is the ALPN name. It never changes, so that any two versions get as far as a greeting.
	protocol = "iskra-rpc"
	service  = "iskra.rpc.Link"
	method   = "Exchange"
	// window is HTTP/2's flow-control window. Fixing it turns off gRPC's probing
	// for the best one, which doubles the system calls of a small exchange.
	window = 4 << 20
)

// A stream is either end of the gRPC call.
type stream interface {
	SendMsg(any) error
	RecvMsg(any) error
}

// A streamLink is a connection over the network.
type streamLink struct {
	stream stream
	out    *outbox
	limit  int
	hangUp func()
}

func (l *streamLink) post(pk packet) error {
	b, err := encode(pk, l.limit)
	if err != nil {
		return err
	}
	return l.out.add(b, min(batchBytes, l.limit))
}

func (l *streamLink) cut() { l.hangUp() }

// greet exchanges greetings on a new stream and starts the connection's two goroutines.
func (n *Node) greet(s stream, conn net.Conn, hangUp func(), dialled string) (*Peer, error) {
	greeting, err := encode(packet{kind: Envelope_HELLO, message: n.hello()}, n.opts.MaxMessage)
	if err != nil {
		return nil, err
	}
	_ = s.SendMsg(greeting) // if the stream is broken, receiving gives the better error
	first := new(Batch)
	if err := s.RecvMsg(first); err != nil {
		return nil, plain(err)
	}
	hello, err := helloIn(first)
	if err != nil {
		return nil, err
	}

	l := &streamLink{stream: s, out: newOutbox(n.opts.MaxQueue), limit: n.opts.MaxMessage, hangUp: hangUp}
	p := newPeer(n, hello)
	p.link = l
	p.local = conn.LocalAddr()
	// A failed write fails the read too, and the reader has the last messages to deliver first.
	write := func() { l.out.drain(p.done, func(b []byte) error { return s.SendMsg(b) }) }
	read := func() {
		defer n.forget(p)
		for {
			b := new(Batch)
			if err := s.RecvMsg(b); err != nil {
				p.end(plain(err))
				return
			}
			p.receiveBatch(b)
		}
	}
	return p, n.adopt(p, dialled, write, read)
}

// plain drops gRPC's wrapping from an error that people will read.
func plain(err error) error {
	if errors.Is(err, io.EOF) {
		return errHungUp
	}
	return errors.New(status.Convert(err).Message())
}

// dial does the TLS handshake itself and gives gRPC the secured connection, once:
// gRPC would otherwise reconnect behind our back and blur the cause of a failure.
func (n *Node) dial(addr string) (*Peer, error) {
	ctx, cancel := context.WithTimeout(n.ctx, n.opts.ConnectTimeout)
	defer cancel()
	conn, err := secure.Dial(ctx, addr, n.opts.Key, protocol)
	if err != nil {
		return nil, err
	}
	var used atomic.Bool
	client, err := grpc.NewClient("passthrough:///iskra",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errHungUp
			}
			return conn, nil
		}),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDisableRetry(), grpc.WithDisableServiceConfig(), grpc.WithIdleTimeout(0),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(batchCodec{}), grpc.MaxCallRecvMsgSize(n.opts.MaxMessage)))
	if err != nil {
		conn.Close()
		return nil, err
	}
	hangUp := func() {
		conn.Close()
		client.Close()
	}
	defer context.AfterFunc(ctx, hangUp)()

	var p *Peer
	s, err := client.NewStream(context.Background(), &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, "/"+service+"/"+method)
	if err == nil {
		p, err = n.greet(s, conn, hangUp, addr)
	}
	if err != nil {
		hangUp()
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return nil, fmt.Errorf("greeting %s: %w", addr, err)
	}
	return p, nil
}

func (n *Node) newServer() *grpc.Server {
	server := grpc.NewServer(
		grpc.Creds(secured{insecure.NewCredentials()}), grpc.ForceServerCodecV2(batchCodec{}),
		grpc.MaxRecvMsgSize(n.opts.MaxMessage), grpc.MaxConcurrentStreams(1), grpc.ConnectionTimeout(n.opts.ConnectTimeout),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window))
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: service,
		Streams:     []grpc.StreamDesc{{StreamName: method, Handler: n.exchange, ServerStreams: true, ClientStreams: true}},
	}, nil)
	return server
}

// exchange serves one connection for as long as it lasts.
func (n *Node) exchange(_ any, s grpc.ServerStream) error {
	from, _ := grpcpeer.FromContext(s.Context())
	conn := from.AuthInfo.(securedConn).conn
	hangUp := func() { conn.Close() }
	silent := time.AfterFunc(n.opts.ConnectTimeout, hangUp)
	p, err := n.greet(s, conn, hangUp, "")
	if err != nil {
		// The timer is left to hang up, since our own greeting may not have left yet.
		n.opts.Logger.Warn("a peer was refused", "from", conn.RemoteAddr().String(), "error", err)
		return err
	}
	silent.Stop()
	<-p.Done()
	return nil
}

// batchCodec lets gRPC send batches that are already encoded.
type batchCodec struct{}

func (batchCodec) Name() string { return "proto" }

func (batchCodec) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(v.([]byte))}, nil
}

func (batchCodec) Unmarshal(data mem.BufferSlice, v any) error {
	buf := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer buf.Free()
	return proto.Unmarshal(buf.ReadOnlyData(), v.(*Batch))
}
