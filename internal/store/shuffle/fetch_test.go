package shuffle_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/net/secure"
	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/store"
	"github.com/iskra-go/iskra/internal/store/shuffle"
	. "github.com/iskra-go/iskra/internal/testing/storagetest"
)

func TestBitFlipsInTransit(t *testing.T) {
	for _, compress := range []bool{false, true} {
		c := New(t, fmt.Sprint("shuffle.compress=", compress))
		a, b := c.Add("a"), c.Add("b")
		j := newJob(t, c, 2, 1)
		stored := j.write(a, 0, piece{0, text(1, 300)}, piece{0, Noise(2, 10)}).Bytes + j.write(a, 1, piece{0, Noise(3, 10)}).Bytes
		// The reply's chunk header is under TLS alone; the rest is three entries and their frames.
		for offset := int64(5); offset < 5+3*28+stored; offset += 1 + offset/64*4 {
			var flipped atomic.Bool
			b.Tap.Inject(func(in *Traffic) error {
				flipped.Store(flipped.Load() || in.Flip(offset))
				return nil
			})
			if err := j.readAll(b); err != nil || !flipped.Load() {
				t.Fatalf("byte %d, flipped %v: %v", offset, flipped.Load(), err)
			}
		}
	}
}

func TestReplyEndsEarly(t *testing.T) {
	for _, framesSent := range []int{0, 1} {
		c := New(t, "shuffle.compress=false")
		a, b := c.Add("a"), c.Add("b")
		j := newJob(t, c, 1, 1)
		status := j.write(a, 0, piece{0, Noise(1, 50)}, piece{0, Noise(2, 50)})
		index, err := os.ReadFile(a.Files("*.index")[0])
		Must(t, err)
		// Whatever it is asked, this server sends the start of the block, and says that all went well.
		l := c.Listen("127.0.0.1:0")
		defer transfer.Serve(l, c.Conf.ExecutorTimeout, transfer.Handlers{
			transfer.OpShuffleBlocks: func(_ context.Context, call *transfer.Call) error {
				_, err := call.Write(append(index[12:40:40], Noise(1, 50)...)[:framesSent*78])
				return err
			},
		}).Close()
		Must(t, c.Outputs.Add(status, ident.Location{Executor: "x", Host: "x", Addr: l.Addr().String()}))
		wantFailure(t, j.readAll(b), status, false)
	}
}

func TestRetriesDeliverEachFrameOnce(t *testing.T) {
	c := New(t, "shuffle.retries=1", "shuffle.retry-wait=1ms")
	a, b := c.Add("a"), c.Add("b")
	j := newJob(t, c, 10, 1)
	for m := range uint64(10) {
		j.write(a, int(m), piece{0, Noise(m, 1000)}, piece{0, Noise(m+100, 1000)}, piece{0, Noise(m+200, 1000)})
	}
	b.Tap.Inject(func(in *Traffic) error {
		if in.Offset > 2000 {
			return syscall.ECONNRESET
		}
		return nil
	})
	Must(t, j.readAll(b))
	if n := b.Tap.Requests.Load(); n < 10 {
		t.Errorf("only %d requests were made, so few were reset", n)
	}
}

func TestLimitsHoldForASlowReducer(t *testing.T) {
	const maxBytes, maxRequests, maxBlocks, frameSize = 200_000, 3, 8, 4000
	c := New(t, fmt.Sprint("shuffle.max-bytes-in-flight=", maxBytes), fmt.Sprint("shuffle.max-requests-in-flight=", maxRequests),
		fmt.Sprint("shuffle.max-blocks-per-host=", maxBlocks))
	var hosts []*Executor
	for i := range 10 {
		hosts = append(hosts, c.Add(fmt.Sprint("host", i)))
	}
	reducer, j := c.Add("reducer"), newJob(t, c, 1000, 1)
	var mapOf []int // of each frame
	for m := range 1000 {
		pieces := []piece{{0, Noise(uint64(m), 1+m*m%frameSize)}}
		for m == 500 && len(pieces)*frameSize < 3*maxBytes {
			pieces = append(pieces, piece{0, Noise(uint64(len(pieces)), frameSize)})
		}
		j.write(hosts[m%10], m, pieces...)
		for range pieces {
			mapOf = append(mapOf, m)
		}
	}

	// The limits are checked from outside, on the bytes that arrive. The reducer is always one frame
	// further on than the test knows, and replies hold a little more than frames.
	var mu sync.Mutex
	var read, open, mostOpen, mostBlocks int
	var received, mostAhead int64
	var m metrics.Task
	var consumed int64
	reducer.Tap.Inject(func(in *Traffic) error {
		mu.Lock()
		defer mu.Unlock()
		if in.Offset == 0 {
			open++
			maps := shuffle.RequestedMaps(in.Request[6:])
			mostBlocks = max(mostBlocks, (maps[len(maps)-1]-mapOf[read]-1)/10+1)
		}
		if len(in.Bytes) == 5 && in.Bytes[0] == 1 && binary.LittleEndian.Uint32(in.Bytes[1:]) == 0 && in.Offset > 0 {
			open--
		}
		if len(in.Bytes) != 5 && len(in.Bytes) != 28 {
			received += int64(len(in.Bytes))
		}
		mostOpen, mostAhead = max(mostOpen, open), max(mostAhead, received-consumed)
		return nil
	})
	Must(t, j.read(t.Context(), reducer, shuffle.Request{Metrics: &m}, func() {
		if read%100 == 0 {
			LiveHeap() // dawdle
		}
		mu.Lock()
		defer mu.Unlock()
		read = min(read+1, len(mapOf)-1)
		consumed = m.ShuffleRemoteBytes
	}))
	if mostOpen > maxRequests || mostBlocks > maxBlocks || mostAhead > maxBytes+frameSize {
		t.Errorf("in flight: %d requests, %d blocks of one host, %d bytes", mostOpen, mostBlocks, mostAhead)
	}
	if mostBlocks < 2 || mostAhead < maxBytes/10 {
		t.Errorf("hardly anything was fetched ahead: %d blocks, %d bytes", mostBlocks, mostAhead)
	}
}

func TestFrameAboveTheLimitGoesAlone(t *testing.T) {
	c := New(t, "shuffle.max-bytes-in-flight=10000")
	a, b := c.Add("a"), c.Add("b")
	j := newJob(t, c, 3, 1)
	for m := range 3 {
		j.write(a, m, piece{0, Noise(uint64(m), 100_000)})
	}
	var received, consumed atomic.Int64
	b.Tap.Inject(func(in *Traffic) error {
		// The reader may ask for the next while it works on this one, but for no more.
		if ahead := received.Add(int64(len(in.Bytes))) - consumed.Load(); ahead > 101_000 {
			t.Errorf("%d bytes are in flight", ahead)
		}
		return nil
	})
	Must(t, j.read(t.Context(), b, shuffle.Request{}, func() { consumed.Add(100_000) }))
}

func TestEarlyEndReleasesLateReplies(t *testing.T) {
	c := New(t)
	a, b := c.Add("a"), c.Add("b")
	j := newJob(t, c, 2, 1)
	j.write(b, 0, piece{0, Noise(0, 10)})
	j.write(a, 1, piece{0, Noise(1, 10)})
	stalled, released := make(chan struct{}), make(chan struct{})
	b.Tap.Inject(func(in *Traffic) error {
		close(stalled)
		<-in.Closed
		close(released)
		return syscall.ECONNRESET
	})
	enough := errors.New("enough")
	err := b.Shuffles.Read(t.Context(), shuffle.Request{Shuffle: 1}, func([]byte) error { <-stalled; return enough })
	select {
	case <-released:
	default:
		t.Error("Read returned with a reply still on its way")
	}
	if !errors.Is(err, enough) {
		t.Errorf("got %v", err)
	}
}

func TestHugeShuffleBlock(t *testing.T) {
	c := New(t)
	a, b := c.Add("a"), c.Add("b")
	c.Outputs.Register(1, 1, 2)
	base, frame := LiveHeap(), Noise(1, 256<<10)
	count := uint64(HugeSize()) / uint64(len(frame))
	w, err := a.Shuffles.Create(1, 0, 1, 2)
	Must(t, err)
	for i := range count {
		binary.LittleEndian.PutUint64(frame, i)
		Must(t, w.Append(0, frame))
	}
	Must(t, w.Append(1, frame)) // this block starts beyond the other
	status, err := w.Commit(0)
	Must(t, err)
	Must(t, c.Outputs.Add(status, a.Location))
	for _, e := range []*Executor{a, b} {
		for reduce, next := range []uint64{0, count - 1} {
			Must(t, e.Shuffles.Read(t.Context(), shuffle.Request{Shuffle: 1, Reduce: reduce, Keep: true}, func(got []byte) error {
				if len(got) != len(frame) || binary.LittleEndian.Uint64(got) != next {
					return fmt.Errorf("frame %d is wrong", next)
				}
				next++
				if next%(count/4) == 0 && LiveHeap()-base > 24<<20 {
					return fmt.Errorf("the heap grew by %d bytes", LiveHeap()-base)
				}
				return nil
			}))
			if next != count {
				t.Errorf("partition %d ended at frame %d of %d", reduce, next, count)
			}
		}
	}
}

func TestFetchFromAFrozenExecutorIsAbandoned(t *testing.T) {
	c := New(t, "network.transfer-timeout=1h", "shuffle.retry-wait=1h")
	a, b := c.Add("a"), c.Add("b")
	j := newJob(t, c, 1, 1)
	status := j.write(a, 0, piece{0, Noise(1, 100)})
	thaw := make(chan struct{})
	defer close(thaw)
	a.Disk.Inject(func(string, string) error {
		c.RemoveExecutor("a")
		<-thaw
		return syscall.EIO
	})
	for range 2 {
		err := j.readAll(b)
		wantFailure(t, err, status, true)
		if !errors.Is(err, transfer.ErrAbandoned) {
			t.Errorf("got %v", err)
		}
	}
}

func TestDeadSourceIsUnreachable(t *testing.T) {
	c := New(t, "shuffle.retry-wait=1ms")
	a, b := c.Add("a"), c.Add("b")
	j := newJob(t, c, 1, 1)
	status := j.write(a, 0, piece{0, Noise(1, 100)})
	Must(t, j.readAll(b))
	a.Stop()
	wantFailure(t, j.readAll(b), status, true)
}

func TestCancellationIsNoFetchFailure(t *testing.T) {
	c := New(t)
	a, b := c.Add("a"), c.Add("b")
	j := newJob(t, c, 1, 1)
	j.write(a, 0, piece{0, Noise(1, 100)})
	ctx, cancel := context.WithCancel(t.Context())
	b.Tap.Inject(func(in *Traffic) error { cancel(); <-in.Closed; return syscall.ECONNRESET })
	err := j.read(ctx, b, shuffle.Request{}, nil)
	if _, failed := errors.AsType[*shuffle.FetchError](err); failed || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestServiceOutlivesItsExecutor(t *testing.T) {
	c := New(t, "shuffle.retry-wait=1m")
	l := c.Listen("127.0.0.1:0")
	addr := l.Addr().String()
	a := c.Add("a", func(o *store.ExecutorOptions) { o.Service = addr })
	service := shuffle.Serve(l, func(key secure.KeyID, e ident.Executor) (string, bool) {
		return a.Location.Dir, key == c.Key.ID() && e == "a"
	})
	defer service.Close()
	b, j := c.Add("b"), newJob(t, c, 1, 1)
	status := j.write(a, 0, piece{0, Noise(1, 100)})
	a.Stop()
	c.RemoveExecutor("a")
	Must(t, j.readAll(b))

	stranger := a.Location
	stranger.Executor = "../a"
	Must(t, c.Outputs.Add(status, stranger))
	wantFailure(t, j.read(t.Context(), b, shuffle.Request{Epoch: 1}, nil), status, true)

	c.RemoveShuffle(1)
	Eventually(t, "the service has deleted the files", func() bool { return len(a.Files("*")) == 0 })
}

func TestReaderFollowsADrainedOutput(t *testing.T) {
	c := New(t, "shuffle.max-bytes-in-flight=10000")
	a, b := c.Add("a"), c.Add("b")
	j := newJob(t, c, 3, 1)
	c.Add("c")
	for m := range 3 {
		var pieces []piece
		for i := range 40 {
			pieces = append(pieces, piece{0, Noise(uint64(100*m+i), 1500)})
		}
		j.write(a, m, pieces...)
	}
	read := 0
	Must(t, j.read(t.Context(), b, shuffle.Request{}, func() {
		read++
		if read != 5 {
			return
		}
		moved, err := c.Drain(t.Context(), "a")
		if err != nil || len(moved) != 3 {
			t.Fatalf("moved %v: %v", moved, err)
		}
		for _, o := range moved {
			c.Outputs.Move(o)
		}
		a.Stop()
		c.RemoveExecutor("a")
	}))
	c.RemoveShuffle(1)
	Eventually(t, "the target has deleted its copies", func() bool { return len(b.Files("*")) == 0 })
}
