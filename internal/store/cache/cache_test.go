package cache_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/store"
	"github.com/iskra-go/iskra/internal/store/cache"
	. "github.com/iskra-go/iskra/internal/testing/storagetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const chunkSize = 100_000

var (
	inMemory = cache.Level{Memory: true}
	onDisk   = cache.Level{Disk: true}
	either   = cache.Level{Memory: true, Disk: true}
	first    = ident.Block{RDD: 1}
	// small leaves a budget of 7 MiB: three blocks of 20 chunks.
	small = "executor.memory=16MiB"
)

// chunk stands for Go values that take chunkSize bytes, and encode as fewer.
type chunk uint64

func (c chunk) Size() int64 { return chunkSize }
func (c chunk) Encode(dst []byte) ([]byte, error) {
	return append(dst, Noise(uint64(c), 20_000)...), nil
}

// A block's digest seeds its chunks, and its meta is how many there are.
func fill(t testing.TB, w *cache.Writer, d ident.Digest, chunks int) {
	for i := range chunks {
		c := chunk(uint64(d)*1000 + uint64(i))
		var err error
		if w.WantsValues() {
			err = w.AppendChunk(c)
		} else {
			frame, _ := c.Encode(nil)
			err = w.AppendFrame(frame)
			clear(frame)
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func put(t testing.TB, e *Executor, id ident.Block, l cache.Level, d ident.Digest, chunks int) {
	w := e.Blocks.Create(id, l)
	fill(t, w, d, chunks)
	if err := w.Commit(t.Context(), d, []byte{byte(chunks)}); err != nil {
		t.Error(err)
	}
}

// drain reads a block to its end and checks it. It says how it came: as values, frames or, if empty, nothing.
func drain(t testing.TB, r *cache.Reader) (form string, err error) {
	defer r.Close()
	for i := 0; ; i++ {
		c, frame, err := r.Next()
		if errors.Is(err, io.EOF) && i == int(r.Meta()[0]) {
			return form, nil
		}
		if err != nil {
			return form, err
		}
		form = "frames"
		if c != nil {
			form = "values"
			frame, _ = c.Encode(nil)
		}
		if want, _ := chunk(uint64(r.Digest())*1000 + uint64(i)).Encode(nil); !bytes.Equal(frame, want) {
			t.Errorf("part %d is not what was written", i)
		}
	}
}

func open(t *testing.T, e *Executor, id ident.Block) *cache.Reader {
	t.Helper()
	r, err := e.Blocks.Open(t.Context(), id)
	Must(t, err)
	return r
}

// expect checks that a block reads as "values" or "frames", or is "absent".
func expect(t *testing.T, e *Executor, id ident.Block, want string) {
	t.Helper()
	got := "absent"
	if r := open(t, e, id); r != nil {
		var err error
		got, err = drain(t, r)
		Must(t, err)
	}
	if got != want {
		t.Errorf("%s reads %v as %q, want %q", e.Location.Executor, id, got, want)
	}
}

func holders(t *testing.T, c *Cluster, id ident.Block) (names []ident.Executor) {
	found, _, err := c.Blocks.Locate(t.Context(), id, 0)
	Must(t, err)
	for _, p := range found {
		names = append(names, p.Executor)
	}
	slices.Sort(names)
	return names
}

func expectHolders(t *testing.T, c *Cluster, id ident.Block, want ...ident.Executor) {
	t.Helper()
	if got := holders(t, c, id); !slices.Equal(got, want) {
		t.Errorf("the driver lists %v on %v, want %v", id, got, want)
	}
}

func expectEmpty(t *testing.T, e *Executor) {
	t.Helper()
	Eventually(t, "memory and disk are free", func() bool { _, cache := e.Memory.Usage(); return cache == 0 && len(e.Files("*")) == 0 })
}

func TestLevels(t *testing.T) {
	c := New(t, small)
	a, b := c.Add("a"), c.Add("b")
	for _, tc := range []struct {
		level        cache.Level
		chunks       int
		here, remote string
		files        int
	}{
		{inMemory, 3, "values", "frames", 0},
		{cache.Level{Memory: true, Encoded: true}, 3, "frames", "frames", 0},
		{onDisk, 3, "frames", "frames", 1},
		{either, 3, "values", "frames", 0},
		{either, 100, "frames", "frames", 1},
		{inMemory, 100, "absent", "absent", 0},
		{cache.Level{}, 3, "absent", "absent", 0},
		{inMemory, 0, "", "", 0},
		{onDisk, 0, "", "", 1},
	} {
		put(t, a, first, tc.level, 7, tc.chunks)
		expect(t, a, first, tc.here)
		expect(t, b, first, tc.remote)
		if got := c.Announced(first, a); len(a.Files("*")) != tc.files || tc.here != "absent" && (got.Gone() || (got.Disk > 0) != (tc.files > 0)) {
			t.Errorf("%+v: files %v, announced %+v", tc, a.Files("*"), got)
		}
		c.RemoveRDD(1)
		expectEmpty(t, a)
		expect(t, b, first, "absent")
	}
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	c := New(t, small)
	a := c.Add("a")
	id := func(rdd ident.RDD) ident.Block { return ident.Block{RDD: rdd} }
	put(t, a, id(1), either, 1, 20)
	put(t, a, id(2), either, 2, 20)
	put(t, a, id(3), inMemory, 3, 20)
	expect(t, a, id(1), "values")
	put(t, a, id(4), either, 4, 20)
	put(t, a, id(5), either, 5, 20)
	for rdd, want := range []string{"values", "frames", "absent", "values", "values"} {
		expect(t, a, id(ident.RDD(rdd+1)), want)
	}
	if moved := c.Announced(id(2), a); moved.Memory != 0 || moved.Disk == 0 {
		t.Errorf("the driver believes %+v", moved)
	}
	expectHolders(t, c, id(3))
}

func TestAnRDDDoesNotEvictItself(t *testing.T) {
	a := New(t, small).Add("a")
	for p := range 5 {
		put(t, a, ident.Block{RDD: 1, Partition: p}, inMemory, 1, 20)
	}
	for p, want := range []string{"values", "values", "values", "absent", "absent"} {
		expect(t, a, ident.Block{RDD: 1, Partition: p}, want)
	}
}

func TestWorkEvictsAllButWhatIsBeingRead(t *testing.T) {
	a, other := New(t, small).Add("a"), ident.Block{RDD: 2}
	put(t, a, first, either, 1, 20)
	put(t, a, other, either, 2, 20)
	r, task := open(t, a, first), a.Memory.Task()
	defer task.Close()
	task.Force(a.Memory.Budget())
	r.Close()
	expect(t, a, first, "values")
	expect(t, a, other, "frames")
}

func TestDamagedOrDeletedOnDisk(t *testing.T) {
	for name, damage := range map[string]func(path string){
		"deleted":      func(path string) { Must(t, os.Remove(path)) },
		"zeros":        func(path string) { Rewrite(t, path, func(b []byte) []byte { clear(b); return b }) },
		"flipped late": func(path string) { Rewrite(t, path, func(b []byte) []byte { b[len(b)-99] ^= 1; return b }) },
		"cut at frame": func(path string) { Rewrite(t, path, func(b []byte) []byte { return b[:2*20_016] }) },
	} {
		for _, reader := range []int{0, 1} {
			c := New(t)
			e := []*Executor{c.Add("a"), c.Add("b")}
			put(t, e[0], first, onDisk, 1, 5)
			damage(e[0].Files("*")[0])
			if r := open(t, e[reader], first); r != nil {
				if _, err := drain(t, r); !errors.As(err, new(*cache.LostError)) {
					t.Fatalf("%s: got %v, want a LostError", name, err)
				}
				expectHolders(t, c, first)
			}
			expect(t, e[0], first, "absent")
			expect(t, e[1], first, "absent")
			Eventually(t, "the driver has forgotten it", func() bool { return holders(t, c, first) == nil })
			expectEmpty(t, e[0])
		}
	}
}

func TestAnotherApplicationsFileIsRejected(t *testing.T) {
	other := New(t).Add("a")
	put(t, other, first, onDisk, 2, 3)
	foreign, err := os.ReadFile(other.Files("*")[0])
	Must(t, err)
	for _, remotely := range []bool{false, true} {
		c := New(t)
		holder := c.Add("a")
		reader := holder
		if remotely {
			reader = c.Add("b")
		}
		put(t, holder, first, onDisk, 1, 3)
		Rewrite(t, holder.Files("*")[0], func([]byte) []byte { return foreign })
		if r := open(t, reader, first); r != nil {
			if _, err := drain(t, r); !errors.As(err, new(*cache.LostError)) {
				t.Errorf("got %v", err)
			}
		}
		expectEmpty(t, holder)
	}
}

func TestRetryTakesTheOtherCopy(t *testing.T) {
	c := New(t)
	a, _ := c.Add("a"), c.Add("b")
	put(t, a, first, cache.Level{Disk: true, Replicas: 2}, 1, 5)
	Rewrite(t, a.Files("*")[0], func(b []byte) []byte { clear(b); return b })
	if _, err := drain(t, open(t, a, first)); err == nil {
		t.Fatal("zeros were read as a block")
	}
	expectHolders(t, c, first, "b")
	expect(t, a, first, "frames")
}

func TestEvictionFailsHalfWay(t *testing.T) {
	c := New(t, small)
	a := c.Add("a")
	put(t, a, first, either, 1, 20)
	var writes atomic.Int32
	a.Disk.Inject(func(op, _ string) error {
		if op == "write" && writes.Add(1) > 10 {
			return syscall.ENOSPC
		}
		return nil
	})
	task := a.Memory.Task()
	task.Force(a.Memory.Budget())
	put(t, a, ident.Block{RDD: 2}, either, 2, 5) // neither memory nor disk, which is no failure of the task
	task.Close()
	expect(t, a, first, "absent")
	expectEmpty(t, a)

	put(t, a, first, either, 1, 20)
	expect(t, a, first, "values")
	c.RemoveRDD(1)
	expectEmpty(t, a)
}

func TestAbandonedReadersAndWriters(t *testing.T) {
	for _, level := range []cache.Level{inMemory, onDisk} {
		c := New(t)
		a, b := c.Add("a"), c.Add("b")
		put(t, a, first, level, 1, 250)
		for _, e := range []*Executor{a, b} {
			r := open(t, e, first)
			_, _, err := r.Next()
			Must(t, err)
			r.Close()
			r.Close()
		}
		w := a.Blocks.Create(ident.Block{RDD: 2}, level)
		fill(t, w, 2, 3)
		w.Abort()

		r := open(t, a, first)
		c.RemoveRDD(1)
		_, err := drain(t, r) // a removal does not disturb a reader
		Must(t, err)
		expectEmpty(t, a)
	}
}

func TestTwoExecutorsReplicateToEachOther(t *testing.T) {
	c := New(t)
	executors := []*Executor{c.Add("a"), c.Add("b")}
	for p := range 20 {
		id := ident.Block{RDD: 1, Partition: p}
		var filled, done sync.WaitGroup
		filled.Add(2)
		for _, e := range executors {
			done.Go(func() {
				w := e.Blocks.Create(id, cache.Level{Memory: true, Replicas: 2})
				fill(t, w, 1, 4)
				filled.Done()
				filled.Wait()
				if err := w.Commit(t.Context(), 1, []byte{4}); err != nil {
					t.Error(err)
				}
			})
		}
		done.Wait()
		expectHolders(t, c, id, "a", "b")
	}
}

func TestReplicasPreferOtherHostsAndOutliveTheWriter(t *testing.T) {
	c := New(t)
	a, b, dead := c.Add("a"), c.Add("b", OnHost("a")), c.Add("dead")
	c.Add("far")
	dead.Stop()
	put(t, a, first, cache.Level{Memory: true, Replicas: 2}, 1, 5)
	expectHolders(t, c, first, "a", "far")
	a.Stop()
	expect(t, b, first, "frames")
}

func TestRemoteReadResumes(t *testing.T) {
	c := New(t)
	a, b := c.Add("a"), c.Add("b")
	put(t, a, first, onDisk, 1, 20)
	b.Tap.Inject(func(in *Traffic) error {
		if in.Offset > 90_000 {
			return syscall.ECONNRESET
		}
		if b.Tap.Requests.Load() == 2 {
			in.Flip(30_000)
		}
		return nil
	})
	expect(t, b, first, "frames")
	if n := b.Tap.Requests.Load(); n < 4 {
		t.Errorf("only %d requests were made", n)
	}
}

func TestNothingCrossesARemoval(t *testing.T) {
	c := New(t)
	a, b := c.Add("a"), c.Add("b")

	w := a.Blocks.Create(first, inMemory)
	c.RemoveRDD(1)
	Must(t, w.Commit(t.Context(), 1, []byte{0}))
	expect(t, a, first, "absent")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if a.Blocks.Create(first, inMemory).Commit(ctx, 1, []byte{0}) == nil {
		t.Error("a cancelled task committed a block")
	}
	expect(t, a, first, "absent")

	// The removal is still on its way to a, which reports a copy, and offers it to an old and a new peer.
	deliver := c.HoldNotices(a)
	c.RemoveRDD(1)
	late := c.Add("late")
	put(t, a, first, inMemory, 1, 2)
	for _, target := range []*Executor{b, late} {
		if c.Adopt(target, first, a) == nil {
			t.Errorf("%s adopted a removed block", target.Location.Executor)
		}
		expect(t, target, first, "absent")
	}
	deliver()
	expect(t, a, first, "absent")

	put(t, late, first, inMemory, 2, 2)
	expect(t, a, first, "frames")
}

func TestNewestDigestWins(t *testing.T) {
	c := New(t)
	a, b, third := c.Add("a"), c.Add("b"), c.Add("c")
	put(t, a, first, inMemory, 1, 2)
	put(t, b, first, inMemory, 2, 2)
	expectHolders(t, c, first, "b")
	expect(t, a, first, "frames")

	put(t, third, first, inMemory, 2, 2)
	expectHolders(t, c, first, "b", "c")
	c.RemoveBlock(first, "c")
	expectHolders(t, c, first, "c")
	expect(t, b, first, "frames")
	expect(t, third, first, "values")
}

func TestDrainKeepsTheCache(t *testing.T) {
	c := New(t)
	a := c.Add("a")
	put(t, a, first, either, 1, 5)
	if _, err := c.Drain(t.Context(), "a"); err == nil {
		t.Error("a drain with nowhere to go succeeded")
	}
	b := c.Add("b")
	_, err := c.Drain(t.Context(), "a")
	Must(t, err)
	put(t, b, ident.Block{RDD: 2}, cache.Level{Memory: true, Replicas: 2}, 1, 1)
	expectHolders(t, c, ident.Block{RDD: 2}, "b")
	a.Stop()
	c.RemoveExecutor("a")
	expect(t, b, first, "frames")
}

func TestResults(t *testing.T) {
	c := New(t, small)
	remote := c.Add("remote")
	local := c.Add("local", func(o *store.ExecutorOptions) { o.Network.Listener.Close(); o.Driver, o.Network = c.Driver, nil })
	for _, e := range []*Executor{remote, local} {
		for _, size := range []int{0, 1 << 20, 8 << 20} {
			want := Noise(1, size)
			Must(t, e.Blocks.CreateResult(9).Commit(want))
			got, err := c.FetchResult(t.Context(), e.Location.Executor, 9, int64(size))
			if err != nil || !bytes.Equal(got, want) {
				t.Errorf("a result of %d bytes came back as %d: %v", size, len(got), err)
			}
			if _, err := c.FetchResult(t.Context(), e.Location.Executor, 9, int64(size+1)); err == nil {
				t.Error("a short result was accepted")
			}
			c.DropResult(e.Location.Executor, 9)
			expectEmpty(t, e)
		}
	}
}

func TestHugeCachedBlock(t *testing.T) {
	c := New(t, small)
	a, b := c.Add("a"), c.Add("b")
	base, frame := LiveHeap(), Noise(1, 256<<10)
	count := uint64(HugeSize()) / uint64(len(frame))
	w := a.Blocks.Create(first, either)
	for i := range count {
		binary.LittleEndian.PutUint64(frame, i)
		Must(t, w.AppendFrame(frame))
	}
	Must(t, w.Commit(t.Context(), 1, nil))
	if size := c.Announced(first, a).Disk; size < HugeSize() {
		t.Errorf("the driver was told of %d bytes", size)
	}
	for _, e := range []*Executor{a, b} {
		r := open(t, e, first)
		for i := range count {
			if _, got, err := r.Next(); err != nil || len(got) != len(frame) || binary.LittleEndian.Uint64(got) != i {
				t.Fatalf("frame %d: %v", i, err)
			}
			if i%(count/4) == 1 && LiveHeap()-base > 8<<20 {
				t.Fatalf("the heap grew by %d bytes", LiveHeap()-base)
			}
		}
		if _, _, err := r.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("the block ended with %v", err)
		}
	}
}

// Whatever happens at once, a reader gets a sound block or none, and nothing leaks.
func TestConcurrentUse(t *testing.T) {
	c := New(t, small)
	executors := []*Executor{c.Add("a"), c.Add("b")}
	var running sync.WaitGroup
	for seed := range uint64(4) {
		running.Go(func() {
			rnd := rand.New(rand.NewPCG(seed, 0))
			for range 150 {
				e := executors[rnd.IntN(2)]
				id := ident.Block{RDD: ident.RDD(1 + rnd.IntN(4)), Partition: rnd.IntN(2)}
				switch n := rnd.IntN(12); {
				case n < 4:
					put(t, e, id, cache.Level{Memory: n > 0, Disk: n < 3, Replicas: n}, ident.Digest(rnd.IntN(2)), rnd.IntN(25))
				case n == 4:
					c.RemoveRDD(id.RDD)
				case n == 5:
					task := e.Memory.Task()
					task.Force(task.Share())
					task.Close()
				default:
					if r, err := e.Blocks.Open(t.Context(), id); err != nil {
						t.Error(err)
					} else if r != nil {
						if _, err := drain(t, r); err != nil {
							t.Error(fmt.Errorf("seed %d: %w", seed, err))
						}
					}
				}
			}
		})
	}
	running.Wait()
	for rdd := range ident.RDD(4) {
		c.RemoveRDD(rdd + 1)
	}
	expectEmpty(t, executors[0])
	expectEmpty(t, executors[1])
	if n := c.Blocks.Blocks(); n != 0 {
		t.Errorf("the driver still lists %d blocks", n)
	}
}
