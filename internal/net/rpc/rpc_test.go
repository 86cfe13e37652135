package rpc

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/iskra-go/iskra/internal/net/secure"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var testKey = secure.NewKey()

func number(n int) *wrapperspb.Int64Value { return wrapperspb.Int64(int64(n)) }

var echo = Endpoint{Receive: func(c *Call) { c.Reply(c.Message) }}

func newNode(t testing.TB, o Options) *Node {
	t.Helper()
	o.Key = cmp.Or(o.Key, testKey)
	n, err := NewNode(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { n.Close() })
	n.Register("echo", echo)
	n.Serve()
	return n
}

// A pair is a server, a client with no port, and the client's connection.
type pair struct {
	server, client *Node
	peer           *Peer
}

func dialled(t testing.TB, o Options) pair {
	t.Helper()
	o.Name = "the client"
	p := pair{client: newNode(t, o)}
	o.Name, o.Listen = "the server", "127.0.0.1:0"
	p.server = newNode(t, o)
	var err error
	if p.peer, err = p.client.Dial(t.Context(), p.server.Addr()); err != nil {
		t.Fatal(err)
	}
	return p
}

func joined(t testing.TB, o Options) pair {
	o.Name = "the client"
	p := pair{client: newNode(t, o)}
	o.Name = "the server"
	p.server = newNode(t, o)
	p.peer = p.client.Join(p.server)
	return p
}

var transports = map[string]func(testing.TB, Options) pair{"network": dialled, "in-process": joined}

func onBothTransports(t *testing.T, o Options, test func(*testing.T, pair)) {
	for name, connect := range transports {
		t.Run(name, func(t *testing.T) { test(t, connect(t, o)) })
	}
}

func mustEcho(t testing.TB, p *Peer) {
	t.Helper()
	if got, err := Ask[*wrapperspb.Int64Value](context.Background(), p.Ref("echo"), number(7)); err != nil || got.GetValue() != 7 {
		t.Fatalf("echo = %v, %v", got, err)
	}
}

func TestAnswers(t *testing.T) {
	onBothTransports(t, Options{}, func(t *testing.T, p pair) {
		p.server.Register("nothing", Endpoint{Inline: true, Receive: func(c *Call) { c.Reply(nil) }})
		p.server.Register("refuse", Endpoint{Receive: func(c *Call) {
			c.Fail(errors.New("no \xff"))
			c.Reply(number(1))
		}})
		mustEcho(t, p.peer)
		if got, err := p.peer.Ref("nothing").Ask(t.Context(), number(0)); got != nil || err != nil {
			t.Errorf("an empty answer is %v, %v", got, err)
		}
		if _, err := Ask[*Hello](t.Context(), p.peer.Ref("echo"), number(0)); err == nil {
			t.Error("an answer of the wrong type was accepted")
		}
		for endpoint, want := range map[string]string{"refuse": "no \xff", "../absent": `the server has no endpoint "../absent"`} {
			_, err := p.peer.Ref(endpoint).Ask(t.Context(), number(0))
			if remote, ok := errors.AsType[*RemoteError](err); !ok || remote.Text != want {
				t.Errorf("asking %s: %v, want %q", endpoint, err, want)
			}
		}
	})
}

func TestAClientWithNoPortIsCalledBack(t *testing.T) {
	onBothTransports(t, Options{}, func(t *testing.T, p pair) {
		p.server.Register("relay", Endpoint{Receive: func(c *Call) {
			ref, err := p.server.Resolve(t.Context(), c.Message.(*Address))
			if err != nil || ref.Peer() != c.From {
				t.Errorf("Resolve() = %v, %v; want the caller's connection", ref, err)
			}
			reply, _ := c.From.Ref("echo").Ask(t.Context(), number(3))
			c.Reply(reply)
		}})
		if got, err := p.peer.Ref("relay").Ask(t.Context(), p.client.Ref("echo").Address()); err != nil || !proto.Equal(got, number(3)) {
			t.Errorf("the call back gave %v, %v", got, err)
		}
	})
}

func TestAReferenceTravelsToAThirdNodeAndDiesWithItsProcess(t *testing.T) {
	p, third := dialled(t, Options{}), newNode(t, Options{})
	address := p.peer.Ref("echo").Address()
	for _, n := range []*Node{third, p.server} {
		ref, err := n.Resolve(t.Context(), address)
		if err != nil {
			t.Fatal(err)
		}
		mustEcho(t, ref.Peer())
	}
	if _, err := third.Resolve(t.Context(), p.client.Ref("echo").Address()); err == nil {
		t.Error("a node with no port was reached by a stranger")
	}
	successor := proto.CloneOf(address)
	successor.Node = "an earlier process"
	if _, err := third.Resolve(t.Context(), successor); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("a reference to the port's earlier owner gives %v", err)
	}
}

func TestConcurrentDialsShareOneConnection(t *testing.T) {
	server, client := newNode(t, Options{Listen: "127.0.0.1:0"}), newNode(t, Options{})
	peers := make([]*Peer, 8)
	var dials sync.WaitGroup
	for i := range peers {
		dials.Go(func() { peers[i], _ = client.Dial(t.Context(), server.Addr()) })
	}
	dials.Wait()
	for _, p := range peers {
		if p == nil || p != peers[0] {
			t.Fatalf("the dials gave %v", peers)
		}
	}
	peers[0].Close("done")
	again, err := client.Dial(t.Context(), server.Addr())
	if err != nil || again == peers[0] {
		t.Fatalf("a dial after Close gave %p, %v", again, err)
	}
	mustEcho(t, again)
}

func TestCloseDeliversWhatWasSentAndThenTheReason(t *testing.T) {
	onBothTransports(t, Options{}, func(t *testing.T, p pair) {
		received, gone := 0, make(chan error, 1)
		p.server.Register("count", Endpoint{
			Receive: func(*Call) { received++ },
			Disconnected: func(from *Peer) {
				if received != 100 {
					t.Errorf("told of the end after %d of 100 messages", received)
				}
				gone <- from.Err()
			},
		})
		for i := range 100 {
			if err := p.peer.Ref("count").Send(number(i)); err != nil {
				t.Fatal(err)
			}
		}
		p.peer.Close("all done")
		err := <-gone
		if goodbye, ok := errors.AsType[*GoodbyeError](err); !ok || goodbye.Reason != "all done" || !errors.Is(err, ErrClosed) {
			t.Errorf("the server saw %v", err)
		}
		if err := p.peer.Ref("count").Send(number(0)); !errors.Is(err, ErrClosed) {
			t.Errorf("Send after Close = %v", err)
		}
	})
}

func TestWorkersRunAtOnce(t *testing.T) {
	p := joined(t, Options{})
	var arrived, asks sync.WaitGroup
	arrived.Add(3)
	p.server.Register("pool", Endpoint{Workers: 3, Receive: func(c *Call) {
		arrived.Done()
		arrived.Wait()
		c.Reply(nil)
	}})
	for range 3 {
		asks.Go(func() {
			if _, err := p.peer.Ref("pool").Ask(t.Context(), number(0)); err != nil {
				t.Error(err)
			}
		})
	}
	asks.Wait()
}

func TestTheOutboxBatchesWhatWaits(t *testing.T) {
	o := newOutbox(1 << 20)
	for i := range 100 {
		b, err := encode(packet{kind: Envelope_SEND, endpoint: "e", message: number(i)}, 1<<20)
		if err = cmp.Or(err, o.add(b, batchBytes)); err != nil {
			t.Fatal(err)
		}
	}
	batch := new(Batch)
	if err := proto.Unmarshal(o.take(), batch); err != nil || len(batch.Envelopes) != 100 || o.take() != nil || o.bytes != 0 {
		t.Fatalf("the first batch has %d of 100 messages: %v", len(batch.Envelopes), err)
	}
	for i, e := range batch.Envelopes {
		if pk, err := decode(e); err != nil || pk.endpoint != "e" || !proto.Equal(pk.message, number(i)) {
			t.Fatalf("message %d is %v, %v", i, pk, err)
		}
	}
}

func BenchmarkAsk(b *testing.B) {
	for name, connect := range transports {
		b.Run(name, func(b *testing.B) {
			p := connect(b, Options{})
			p.server.Register("inline", Endpoint{Inline: true, Receive: echo.Receive})
			b.ReportAllocs()
			for b.Loop() {
				if _, err := p.peer.Ref("inline").Ask(b.Context(), number(1)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkSend(b *testing.B) {
	p := dialled(b, Options{})
	p.server.Register("sink", Endpoint{Inline: true, Receive: func(*Call) {}})
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if err := p.peer.Ref("sink").Send(number(i)); err != nil {
			b.Fatal(err)
		}
		if i%1000 == 0 {
			mustEcho(b, p.peer)
		}
	}
}

func BenchmarkDial(b *testing.B) {
	server, client := newNode(b, Options{Listen: "127.0.0.1:0"}), newNode(b, Options{})
	for b.Loop() {
		p, err := client.Dial(b.Context(), server.Addr())
		if err != nil {
			b.Fatal(err)
		}
		p.Close("done")
	}
}
