package rpc

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/iskra-go/iskra/internal/net/secure"
)

func TestConnectionDropsWithAsksPending(t *testing.T) {
	onBothTransports(t, Options{}, func(t *testing.T, p pair) {
		const asks = 20
		held, ended, gone := make(chan *Call, asks), make(chan error, 2*asks), make(chan *Peer, 2)
		p.server.Register("hold", Endpoint{Receive: func(c *Call) { held <- c }})
		p.client.Register("watch", Endpoint{Disconnected: func(p *Peer) { gone <- p }})
		for range asks {
			go func() {
				_, err := p.peer.Ref("hold").Ask(context.Background(), number(0))
				ended <- err
			}()
		}
		var calls []*Call
		for range asks {
			calls = append(calls, <-held)
		}
		calls[0].From.end(errors.New("the cable was pulled"))
		for _, c := range calls {
			c.Reply(number(1))
			if err := <-ended; !errors.Is(err, ErrClosed) {
				t.Errorf("a pending ask ended with %v", err)
			}
		}
		if <-gone != p.peer {
			t.Error("the endpoint was told of another connection")
		}
		p.client.Close()
		if len(ended)+len(gone) > 0 {
			t.Error("an ask or a connection ended twice")
		}
	})
}

func TestReplyAfterTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := joined(t, Options{AskTimeout: time.Minute})
		p.server.Register("slow", Endpoint{Receive: func(c *Call) {
			seconds := c.Message.(*wrapperspb.Int64Value).Value
			time.Sleep(time.Duration(seconds) * time.Second)
			c.Reply(c.Message)
		}})
		if _, err := p.peer.Ref("slow").Ask(t.Context(), number(90)); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "the server") {
			t.Errorf("a late answer gives %v", err)
		}
		// The first reply arrives while this ask waits, and must not be taken for its answer.
		if got, err := p.peer.Ref("slow").Ask(t.Context(), number(1)); err != nil || !proto.Equal(got, number(1)) {
			t.Errorf("the next ask got %v, %v", got, err)
		}
		if len(p.peer.asks) != 0 {
			t.Errorf("%d asks are left behind", len(p.peer.asks))
		}
	})
}

func TestHandlerPanics(t *testing.T) {
	onBothTransports(t, Options{}, func(t *testing.T, p pair) {
		for _, inline := range []bool{false, true} {
			name := fmt.Sprint("fragile", inline)
			p.server.Register(name, Endpoint{Inline: inline, Receive: func(c *Call) {
				c.Reply(number(1 / int(c.Message.(*wrapperspb.Int64Value).Value)))
			}})
			if err := p.peer.Ref(name).Send(number(0)); err != nil {
				t.Fatal(err)
			}
			if _, err := p.peer.Ref(name).Ask(t.Context(), number(0)); err == nil || !strings.Contains(err.Error(), "divide by zero") {
				t.Errorf("the panic came back as %v", err)
			}
			if _, err := p.peer.Ref(name).Ask(t.Context(), number(1)); err != nil {
				t.Errorf("the endpoint did not survive: %v", err)
			}
		}
	})
}

func TestPeerStopsReading(t *testing.T) {
	const limit = 1 << 20
	p := dialled(t, Options{MaxMessage: limit, MaxQueue: limit})
	thaw := make(chan struct{})
	defer close(thaw)
	p.server.Register("freeze", Endpoint{Inline: true, Receive: func(*Call) { <-thaw }})
	healthy, err := p.client.Dial(t.Context(), newNode(t, Options{Listen: "127.0.0.1:0"}).Addr())
	if err != nil {
		t.Fatal(err)
	}
	payload, sent := wrapperspb.Bytes(make([]byte, 64<<10)), 0
	for ; err == nil; sent += len(payload.Value) {
		if sent > 4*window {
			t.Fatalf("%d bytes were accepted for a peer that reads nothing", sent)
		}
		mustEcho(t, healthy)
		err = p.peer.Ref("freeze").Send(payload)
	}
	if !errors.Is(err, ErrOverloaded) || !errors.Is(p.peer.Err(), ErrClosed) {
		t.Errorf("Send() = %v, want a connection closed for overload", err)
	}
	mustEcho(t, healthy)
}

func TestStuckEndpointHoldsUpNoOther(t *testing.T) {
	onBothTransports(t, Options{MaxQueue: 1 << 20}, func(t *testing.T, p pair) {
		thaw := make(chan struct{})
		defer close(thaw)
		p.server.Register("stuck", Endpoint{Receive: func(*Call) { <-thaw }})
		for i := range 1000 {
			if err := p.peer.Ref("stuck").Send(number(i)); err != nil {
				t.Fatal(err)
			}
		}
		mustEcho(t, p.peer)

		// A full inbox may not drop a message and take the next, so it ends the connection.
		for i := 0; p.peer.Ref("stuck").Send(number(i)) == nil; i++ {
			if i%100 == 0 {
				_, _ = p.peer.Ref("echo").Ask(t.Context(), number(0)) // keeps the outbox from filling first
			}
		}
		in := (*p.server.inboxes.Load())["stuck"]
		in.mu.Lock()
		defer in.mu.Unlock()
		if in.bytes > 1<<20 || !strings.Contains(p.peer.Err().Error(), `endpoint "stuck"`) {
			t.Errorf("%d bytes wait, and the connection ended with %v", in.bytes, p.peer.Err())
		}
	})
}

func TestOrderForEachSenderHolds(t *testing.T) {
	onBothTransports(t, Options{}, func(t *testing.T, p pair) {
		const senders, each = 4, 2000
		var next [senders]int
		p.server.Register("order", Endpoint{Receive: func(c *Call) {
			n := int(binary.LittleEndian.Uint32(c.Message.(*wrapperspb.BytesValue).Value))
			if next[n%senders] != n/senders {
				t.Errorf("sender %d's message %d came in place %d", n%senders, n/senders, next[n%senders])
			}
			next[n%senders]++
			c.Reply(nil)
		}})
		var sending sync.WaitGroup
		for s := range senders {
			sending.Go(func() {
				for i := range each {
					m := wrapperspb.Bytes(binary.LittleEndian.AppendUint32(nil, uint32(i*senders+s)))
					var err error
					if i%500 == 499 {
						m.Value = append(m.Value, make([]byte, 2*batchBytes)...)
						_, err = p.peer.Ref("order").Ask(t.Context(), m)
					} else {
						err = p.peer.Ref("order").Send(m)
					}
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		sending.Wait()
		if next != [senders]int{each, each, each, each} {
			t.Errorf("received %v", next)
		}
	})
}

// rawStream opens the gRPC stream on conn, as a client that keeps none of our rules could.
func rawStream(t *testing.T, conn net.Conn) (grpc.ClientStream, error) {
	client, err := grpc.NewClient("passthrough:///test", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return conn, nil }))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, "/"+service+"/"+method)
}

func greetingOf(v uint32) *Batch {
	body, _ := proto.Marshal(&Hello{Version: v, Name: "a test"})
	return &Batch{Envelopes: []*Envelope{{Kind: Envelope_HELLO, Body: body}}}
}

func TestNothingIsHeardWithoutTheKey(t *testing.T) {
	server := newNode(t, Options{Listen: "127.0.0.1:0"})
	var heard atomic.Int32
	server.Register("guarded", Endpoint{Receive: func(*Call) { heard.Add(1) }, Disconnected: func(*Peer) { heard.Add(1) }})

	if _, err := newNode(t, Options{Key: secure.NewKey()}).Dial(t.Context(), server.Addr()); !errors.Is(err, secure.ErrWrongKey) {
		t.Errorf("a dial with another key gives %v", err)
	}
	for kind := range Envelope_Kind_name {
		conn, err := net.Dial("tcp", server.Addr())
		if err != nil {
			t.Fatal(err)
		}
		s, err := rawStream(t, conn)
		if err == nil {
			_ = s.SendMsg(greetingOf(version))
			_ = s.SendMsg(&Batch{Envelopes: []*Envelope{{Kind: Envelope_Kind(kind), Endpoint: "guarded", Type: "iskra.rpc.Hello"}}})
			err = s.RecvMsg(new(Batch))
		}
		if err == nil {
			t.Errorf("a stream in the clear with a %v was answered", Envelope_Kind(kind))
		}
	}
	web := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	if response, err := web.Get("http://" + server.Addr() + "/"); err == nil {
		response.Body.Close()
		t.Errorf("HTTP was answered with %s", response.Status)
	}
	if heard.Load() != 0 {
		t.Error("an endpoint heard from a stranger")
	}
}

func TestOversizedFramesAreRefusedUnread(t *testing.T) {
	p := dialled(t, Options{MaxMessage: 64 << 10})
	big := wrapperspb.Bytes(make([]byte, 64<<10))
	p.server.Register("big", Endpoint{Receive: func(c *Call) { c.Reply(big) }})
	if err := p.peer.Ref("echo").Send(big); !errors.Is(err, ErrTooLarge) {
		t.Errorf("sending too much gives %v", err)
	}
	if _, err := p.peer.Ref("big").Ask(t.Context(), number(0)); err == nil || !strings.Contains(err.Error(), "network.max-message-size") {
		t.Errorf("an answer that is too large gives %v", err)
	}
	mustEcho(t, p.peer)

	// A frame that announces a gigabyte is refused on its header: no body is ever sent.
	body, send := io.Pipe()
	defer send.Close()
	go send.Write(binary.BigEndian.AppendUint32([]byte{0}, 1<<30)) //nolint:errcheck // the response shows whether it arrived
	transport := &http.Transport{Protocols: new(http.Protocols), DialContext: func(ctx context.Context, _, addr string) (net.Conn, error) {
		conn, err := secure.Dial(ctx, addr, testKey, protocol)
		return struct{ net.Conn }{conn}, err
	}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Post("http://"+p.server.Addr()+"/"+service+"/"+method, "application/grpc", body)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // the trailer follows
	if got := response.Trailer.Get("Grpc-Message"); !strings.Contains(got, "larger than max") {
		t.Errorf("the stream ended with %q", got)
	}
}

func TestAnotherVersionIsRefusedAndANewMessageIsNot(t *testing.T) {
	if _, err := helloIn(greetingOf(version + 1)); !errors.Is(err, ErrVersion) {
		t.Errorf("a newer greeting gives %v", err)
	}
	conn, err := secure.Dial(t.Context(), newNode(t, Options{Listen: "127.0.0.1:0"}).Addr(), testKey, protocol)
	if err != nil {
		t.Fatal(err)
	}
	s, err := rawStream(t, conn)
	if err != nil {
		t.Fatal(err)
	}
	exchange := func(b *Batch) *Envelope {
		answer := new(Batch)
		if err := errors.Join(s.SendMsg(b), s.RecvMsg(answer)); err != nil {
			t.Fatal(err)
		}
		return answer.Envelopes[0]
	}
	exchange(greetingOf(version))
	for typ, want := range map[string]Envelope_Kind{"iskra.FromTheFuture": Envelope_FAILURE, "iskra.rpc.Hello": Envelope_REPLY} {
		if got := exchange(&Batch{Envelopes: []*Envelope{{Kind: Envelope_ASK, Id: 1, Endpoint: "echo", Type: typ}}}); got.Kind != want {
			t.Errorf("an ask of type %s got %v", typ, got)
		}
	}
}

// FuzzBatch feeds a peer whatever a holder of the key might send. All that it answers must decode.
func FuzzBatch(f *testing.F) {
	for kind := range Envelope_Kind_name {
		b, _ := encode(packet{kind: Envelope_Kind(kind), id: 1, endpoint: "inline", message: &Hello{Version: version}}, 1<<20)
		f.Add(b)
	}
	n := newNode(f, Options{})
	n.Register("inline", Endpoint{Inline: true, Receive: echo.Receive})
	f.Fuzz(func(t *testing.T, data []byte) {
		batch := new(Batch)
		if proto.Unmarshal(data, batch) != nil {
			return
		}
		if hello, err := helloIn(batch); err == nil && hello.Version != version {
			t.Errorf("accepted %v", hello)
		}
		link := &streamLink{out: newOutbox(1 << 20), limit: 1 << 20, hangUp: func() {}}
		p := newPeer(n, n.hello())
		p.link = link
		p.receiveBatch(batch)
		for b := link.out.take(); b != nil; b = link.out.take() {
			if err := proto.Unmarshal(b, batch); err != nil {
				t.Errorf("answered with %x: %v", b, err)
			}
		}
	})
}
