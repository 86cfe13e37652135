package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/iskra-go/iskra/internal/net/secure"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const op = OpBlockRead

type rig struct {
	*Client
	peer  Peer
	key   secure.Key
	dials atomic.Int32
	last  net.Conn
}

func newRig(t *testing.T, serverTimeout, clientTimeout time.Duration, h Handler) *rig {
	r := &rig{key: secure.NewKey()}
	port, err := secure.Listen("127.0.0.1:0", r.key)
	if err != nil {
		t.Fatal(err)
	}
	server := Serve(port.Listener(Protocol), serverTimeout, Handlers{op: h})
	r.peer = Peer{"a", port.Addr().String()}
	r.Client = NewClient(ClientOptions{Timeout: clientTimeout, ConnectTimeout: time.Minute, Dial: func(ctx context.Context, addr string) (conn net.Conn, err error) {
		r.dials.Add(1)
		r.last, err = DialWith(r.key)(ctx, addr)
		return r.last, err
	}})
	t.Cleanup(func() { r.Close(); server.Close(); port.Close() })
	return r
}

func (r *rig) get(ctx context.Context, op Op, body string) (got []byte, err error) {
	err = r.Do(ctx, r.peer, op, []byte(body), func(in io.Reader) error { got, err = io.ReadAll(in); return err })
	return got, err
}

func TestResponsesAndErrorsShareAConnection(t *testing.T) {
	var parts [][]byte
	for i, n := range []int{0, 1, gatherSize - chunkHeader - 1, 1, gatherSize, 3*maxChunk + 5, 7} {
		parts = append(parts, bytes.Repeat([]byte{byte(i)}, n))
	}
	r := newRig(t, time.Minute, time.Minute, func(_ context.Context, c *Call) error {
		for _, p := range parts {
			if _, err := c.Write(p); err != nil {
				return err
			}
		}
		switch string(c.Body) {
		case "missing":
			return fmt.Errorf("it was %w", ErrNotFound)
		case "long":
			return errors.New(strings.Repeat("long", maxMessage))
		case "panic":
			panic("panic")
		}
		return nil
	})
	for _, body := range []string{"", "missing", "long", "panic", ""} {
		got, err := r.get(t.Context(), op, body)
		if !bytes.Equal(got, bytes.Join(parts, nil)) || errors.As(err, new(*RemoteError)) != (body != "") || errors.Is(err, ErrNotFound) != (body == "missing") {
			t.Errorf("%q: %d bytes, error %.80v", body, len(got), err)
		}
	}
	if _, err := r.get(t.Context(), 99, ""); err == nil || !strings.Contains(err.Error(), "same version") {
		t.Errorf("an unknown operation gave %v", err)
	}
	if r.dials.Load() != 1 {
		t.Errorf("%d connections were made", r.dials.Load())
	}
	r.last.Close()
	if _, err := r.get(t.Context(), op, ""); err != nil {
		t.Errorf("a connection that closed while idle failed the next request: %v", err)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	r := newRig(t, time.Minute, time.Minute, func(context.Context, *Call) error { t.Error("the handler ran"); return nil })
	for request, want := range map[string]string{"\x02\x05\x00\x00\x00\x00": "version 1", "\x01\x05\xff\xff\xff\x7f": "exceeds the limit"} {
		conn, err := DialWith(r.key)(t.Context(), r.peer.Addr)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = conn.Write([]byte(request))
		if answer, _ := io.ReadAll(conn); !bytes.Contains(answer, []byte(want)) {
			t.Errorf("got %q, want %q", answer, want)
		}
		conn.Close()
	}
	r.key = secure.NewKey()
	if _, err := r.get(t.Context(), op, ""); !errors.Is(err, secure.ErrWrongKey) {
		t.Errorf("another key gave %v", err)
	}
}

func TestSilentServerTimesOut(t *testing.T) {
	r := newRig(t, time.Minute, 20*time.Millisecond, func(ctx context.Context, _ *Call) error { <-ctx.Done(); return nil })
	if _, err := r.get(t.Context(), op, ""); !errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestWritingToAClientThatHasStoppedTimesOut(t *testing.T) {
	near, far := net.Pipe()
	defer near.Close()
	defer far.Close()
	c := &Call{conn: &socket{near, time.Minute, time.Millisecond}}
	if _, err := c.Write(make([]byte, maxChunk)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestAbandonment(t *testing.T) {
	var r *rig
	r = newRig(t, time.Hour, time.Hour, func(ctx context.Context, c *Call) error {
		switch string(c.Body) {
		case "executor":
			r.AbandonExecutor("a")
		case "service":
			r.AbandonService(r.peer.Addr)
		default:
			return nil
		}
		<-ctx.Done()
		return nil
	})
	for _, step := range []struct {
		peer, body string
		want       error
	}{{"a", "executor", ErrAbandoned}, {"a", "", ErrAbandoned}, {"", "service", ErrAbandoned}, {"", "", nil}} {
		peer := Peer{Addr: r.peer.Addr}
		if step.peer != "" {
			peer = r.peer
		}
		if err := r.Do(t.Context(), peer, op, []byte(step.body), nil); !errors.Is(err, step.want) {
			t.Errorf("%+v: got %v", step, err)
		}
	}
}

func FuzzResponse(f *testing.F) {
	f.Add([]byte("\x00\x02\x00\x00\x00hi\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00"))
	f.Add([]byte("\x03\x02\x00\x00\x00no"))
	f.Fuzz(func(t *testing.T, b []byte) {
		r := &Response{in: bytes.NewReader(b), explain: func(err error) error { return new(Client).explain(t.Context(), err) }}
		if got, err := io.ReadAll(r); len(got) > len(b) || err == nil && !r.ended {
			t.Fatalf("%d bytes gave %d, and an end that was never sent: %v", len(b), len(got), err)
		}
	})
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte("\x01\x05\x02\x00\x00\x00hi"))
	f.Fuzz(func(t *testing.T, b []byte) {
		c := &Call{conn: bytes.NewBuffer(b)}
		if _, err := c.read(); len(c.Body) > MaxRequest || err == nil && !bytes.HasPrefix(b[requestHeader:], c.Body) {
			t.Fatalf("the body is %q: %v", c.Body, err)
		}
	})
}
