package broadcast_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/net/transfer/wire"
	"github.com/iskra-go/iskra/internal/store/broadcast"
	"github.com/iskra-go/iskra/internal/store/scratch/frames"
	. "github.com/iskra-go/iskra/internal/testing/storagetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func put(t *testing.T, c *Cluster, data []byte) broadcast.Ref {
	ref, err := c.Broadcasts.Put(data)
	Must(t, err)
	return ref
}

func expect(t *testing.T, m *broadcast.Manager, ref broadcast.Ref, want []byte) {
	t.Helper()
	same, err := m.Value(t.Context(), ref, func(l *broadcast.Loading) (any, error) { return bytes.Equal(l.Data, want), nil })
	if err != nil || same != true {
		t.Errorf("the value is right: %v, error: %v", same, err)
	}
}

func TestSizesAroundThePiece(t *testing.T) {
	c := New(t, "broadcast.piece-size=5000")
	a := c.Add("a")
	for _, size := range []int{0, 1, 4096, 4097, 5000, 5001, 15_000} {
		want := Noise(1, size)
		ref := put(t, c, want)
		for _, m := range []*broadcast.Manager{a.Broadcasts, c.Broadcasts} {
			if got, err := m.Bytes(t.Context(), ref); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%d bytes came as %d: %v", size, len(got), err)
			}
			expect(t, m, ref, want)
		}
		if size <= 4096 && a.Asks.Load() > 0 {
			t.Errorf("%d bytes did not travel in the reference", size)
		}
	}
}

func TestEightExecutorsAtOnce(t *testing.T) {
	size := 4_000_000
	settings := []string{"broadcast.piece-size=80KiB"}
	if HugeSize() > 1<<30 {
		size, settings = 200_000_000, nil
	}
	c := New(t, settings...)
	want := Noise(1, size)
	ref := put(t, c, want)
	var executors []*Executor
	for i := range 8 {
		executors = append(executors, c.Add(fmt.Sprint("e", i)))
	}
	var decodes atomic.Int32
	var running sync.WaitGroup
	for i := range 8 * 3 {
		running.Go(func() {
			same, err := executors[i%8].Broadcasts.Value(t.Context(), ref, func(l *broadcast.Loading) (any, error) {
				decodes.Add(1)
				return bytes.Equal(l.Data, want), nil
			})
			if err != nil || same != true {
				t.Errorf("the value is right: %v, error: %v", same, err)
			}
		})
	}
	running.Wait()
	times := float64(c.Broadcasts.BytesServed()) / float64(size)
	t.Logf("%d bytes left the driver %.2f times", size, times)
	if times >= 3 || decodes.Load() != 8 {
		t.Errorf("the value left the driver %.2f times, and was decoded %d times", times, decodes.Load())
	}
}

func TestLargeValueIsServedFromDisk(t *testing.T) {
	c := New(t, "executor.memory=16MiB", "broadcast.piece-size=1MiB")
	a, b := c.Add("a"), c.Add("b")
	want := Noise(1, 3<<20)
	ref := put(t, c, want)
	expect(t, a.Broadcasts, ref, want)
	if len(a.Files("*")) != 1 || a.Disk.Descriptors() > 0 {
		t.Errorf("the files are %v, with %d descriptors", a.Files("*"), a.Disk.Descriptors())
	}
	expect(t, b.Broadcasts, ref, want)
	if c.Broadcasts.BytesServed() != ref.Size {
		t.Errorf("the driver sent %d bytes of %d", c.Broadcasts.BytesServed(), ref.Size)
	}

	c.UnpersistBroadcast(ref.ID)
	Eventually(t, "a has let go", func() bool { _, held := a.Memory.Usage(); return held == 0 && len(a.Files("*")) == 0 })
	expect(t, b.Broadcasts, ref, want)

	c.RemoveBroadcast(ref.ID)
	if _, err := a.Broadcasts.Value(t.Context(), ref, nil); !errors.Is(err, broadcast.ErrRemoved) || a.Broadcasts.Held() > 0 {
		t.Errorf("after removal: %v, and %d values held", err, a.Broadcasts.Held())
	}
}

func TestHoldersGoneOrLying(t *testing.T) {
	c := New(t, "broadcast.piece-size=5000")
	want := Noise(1, 20_000)
	ref := put(t, c, want)
	list := func(name, addr string) {
		c.AddExecutor(ident.Location{Executor: ident.Executor(name), Host: name, Addr: addr}, func([]byte) {})
		for piece := range ref.Sums {
			_, err := c.Broadcasts.Claim(t.Context(), ident.Executor(name), ref.ID, piece, nil)
			Must(t, err)
		}
	}
	var lies atomic.Int32
	liar := c.Listen("127.0.0.1:0")
	defer transfer.Serve(liar, c.Conf.ExecutorTimeout, transfer.Handlers{
		transfer.OpBroadcastPiece: func(_ context.Context, call *transfer.Call) error {
			lies.Add(1)
			_, err := call.Write(Noise(2, 5000))
			return err
		},
	}).Close()
	list("liar", liar.Addr().String())

	// While a waits for the driver's piece, with the liar's bytes in its buffer, a peer asks it for that piece.
	a, client := c.Add("a"), c.Client()
	var asking sync.WaitGroup
	a.Tap.Inject(func(in *Traffic) error {
		request := in.Request[6:]
		if in.Offset == 0 && in.Addr != liar.Addr().String() {
			asking.Go(func() {
				r := wire.NewReader(request)
				_, piece := r.Int(), r.Int()
				err := client.Do(t.Context(), transfer.Executor(a.Location), transfer.OpBroadcastPiece, request, func(r io.Reader) error {
					got, err := io.ReadAll(r)
					if !bytes.Equal(got, want[piece*5000:][:5000]) {
						t.Errorf("a served on a bad piece %d", piece)
					}
					return err
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		return nil
	})
	expect(t, a.Broadcasts, ref, want)
	asking.Wait()
	if lies.Load() == 0 {
		t.Error("the liar was never asked")
	}

	gone := c.Listen("127.0.0.1:0")
	defer transfer.Serve(gone, c.Conf.ExecutorTimeout, nil).Close() // keeps the port from other tests, and has nothing
	for i := range 70 {
		list(fmt.Sprint("gone", i), gone.Addr().String())
	}
	b := c.Add("b")
	expect(t, b.Broadcasts, ref, want)
	if n := b.Tap.Requests.Load(); n > 4*4 {
		t.Errorf("four pieces took %d requests", n)
	}
}

func TestDamageFromTheDriverIsRetriedAndThenReported(t *testing.T) {
	c := New(t)
	a, want := c.Add("a"), Noise(1, 10_000)
	ref := put(t, c, want)
	a.Tap.Inject(func(in *Traffic) error {
		if a.Tap.Requests.Load() <= 5 {
			in.Flip(100)
		}
		return nil
	})
	if _, err := a.Broadcasts.Value(t.Context(), ref, nil); !errors.Is(err, frames.ErrDamaged) {
		t.Errorf("got %v", err)
	}
	expect(t, a.Broadcasts, ref, want)
}

func TestOneCallersEndIsNotAnothers(t *testing.T) {
	c := New(t)
	a, ref := c.Add("a"), put(t, c, Noise(1, 10_000))
	if _, err := a.Broadcasts.Value(t.Context(), ref, func(*broadcast.Loading) (any, error) { panic("boom") }); err == nil {
		t.Error("a panic in decoding was lost")
	}
	ctx, cancel := context.WithCancel(t.Context())
	resume := make(chan struct{})
	if _, err := a.Broadcasts.Value(ctx, ref, func(*broadcast.Loading) (any, error) { cancel(); <-resume; return true, nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	close(resume)
	expect(t, a.Broadcasts, ref, nil) // the first caller's decoding serves the second
}

// Each value takes 30% of the room, and twice that while it is decoded.
func TestValuesThatFitAreNotRefusedForLoadingTogether(t *testing.T) {
	c := New(t, "executor.memory=16MiB")
	a, size := c.Add("a"), 5<<19
	var running sync.WaitGroup
	for seed := range uint64(2) {
		ref := put(t, c, Noise(seed, size))
		ref.Decoded = int64(size)
		running.Go(func() { expect(t, a.Broadcasts, ref, Noise(seed, size)) })
	}
	running.Wait()

	third := put(t, c, Noise(3, size))
	third.Decoded = int64(size)
	if _, err := a.Broadcasts.Value(t.Context(), third, nil); !errors.Is(err, broadcast.ErrTooLarge) {
		t.Errorf("a third, while both are in use: %v", err)
	}
}

func TestAValueWithinAnotherDoesNotWaitForIt(t *testing.T) {
	c := New(t, "executor.memory=16MiB")
	a := c.Add("a")
	outer, inner := put(t, c, Noise(1, 5<<20)), put(t, c, Noise(2, 5<<20))
	_, err := a.Broadcasts.Value(t.Context(), outer, func(l *broadcast.Loading) (any, error) { return a.Broadcasts.Value(l.Ctx, inner, nil) })
	if !errors.Is(err, broadcast.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestHugeBroadcast(t *testing.T) {
	c := New(t, fmt.Sprintf("executor.memory=%dMiB", 4*HugeSize()>>20))
	a, b := c.Add("a"), c.Add("b")
	want := Noise(1, int(HugeSize()))
	ref, base := put(t, c, want), LiveHeap()
	for _, e := range []*Executor{a, b} {
		same, err := e.Broadcasts.Value(t.Context(), ref, func(l *broadcast.Loading) (any, error) {
			// Pieces land in the value itself, so there is no other buffer of it.
			if extra := LiveHeap() - base - ref.Size; extra > 8<<20 {
				return nil, fmt.Errorf("%d bytes are held besides the value", extra)
			}
			return bytes.Equal(l.Data, want), nil
		})
		if err != nil || same != true {
			t.Fatalf("the value is right: %v, error: %v", same, err)
		}
		Eventually(t, "the bytes have moved to disk", func() bool { return LiveHeap()-base < 8<<20 })
	}
	if c.Broadcasts.BytesServed() != ref.Size {
		t.Errorf("the driver sent %d bytes of %d", c.Broadcasts.BytesServed(), ref.Size)
	}
}
