package mapout

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/store/broadcast"
)

func at(e ident.Executor) ident.Location {
	return ident.Location{Executor: e, Host: "host-" + string(e)}
}

func status(m int, attempt ident.Task, reducers int, blocks ...Block) *Status {
	s := &Status{Shuffle: 1, Map: m, Attempt: attempt, Tag: Tag(attempt) << 40, Reducers: reducers}
	s.SetBlocks(blocks)
	return s
}

// rig is a Master with shuffle 1, whose only map is on A, and a Tracker that hooks can delay.
type rig struct {
	*Master
	tracker    *Tracker
	broadcasts *broadcast.Manager
	requests   atomic.Int32
	onReply    func()
	onRead     func()
	onRemove   func()
}

func newRig(t *testing.T, minBroadcast int) *rig {
	r := &rig{broadcasts: broadcast.NewOrigin("", 4), onReply: func() {}, onRead: func() {}, onRemove: func() {}}
	t.Cleanup(r.broadcasts.Close)
	r.Master = NewMaster(hooked{r}, 2, minBroadcast)
	r.tracker = NewTracker(hooked{r}, hooked{r})
	r.Register(1, 1, 1)
	r.place(t, 1, "A")
	return r
}

func (r *rig) place(t *testing.T, attempt ident.Task, e ident.Executor) {
	if err := r.Add(status(0, attempt, 1, Block{0, 10}), at(e)); err != nil {
		t.Error(err)
	}
}

func (r *rig) expect(t *testing.T, epoch ident.Epoch, want ident.Executor) {
	t.Helper()
	table, err := r.tracker.Table(t.Context(), 1, epoch)
	if err != nil {
		t.Error(err)
	} else if _, got := table.Output(0); got.Executor != want {
		t.Errorf("in epoch %d the output is on %s, want %s", epoch, got.Executor, want)
	}
}

type hooked struct{ r *rig }

func (h hooked) Put(b []byte) (broadcast.Ref, error) { return h.r.broadcasts.Put(b) }
func (h hooked) Remove(id ident.Broadcast)           { h.r.onRemove(); h.r.broadcasts.Remove(id) }

func (h hooked) Fetch(ctx context.Context, id ident.Shuffle, have int64) (Reply, error) {
	h.r.requests.Add(1)
	reply, err := h.r.Fetch(ctx, id, have)
	h.r.onReply()
	return reply, errors.Join(err, ctx.Err())
}

func (h hooked) Value(ctx context.Context, ref broadcast.Ref, decode func(*broadcast.Loading) (any, error)) (any, error) {
	h.r.onRead()
	return h.r.broadcasts.Value(ctx, ref, decode)
}

func TestRemovingTheOldBroadcastHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, hung := newRig(t, 1), make(chan struct{})
		r.onRemove = func() { <-hung }
		for attempt := ident.Task(1); attempt < 10; attempt++ { // more than the pool has workers
			r.expect(t, ident.Epoch(attempt), "A")
			r.Forget(1, []int{0})
			r.place(t, attempt+1, "A")
		}
		close(hung)
		synctest.Wait()
		if n := r.broadcasts.Held(); n != 0 {
			t.Errorf("%d old tables are still broadcast", n)
		}
	})
}

func TestBroadcastIsWithdrawnBeforeItIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1)
		r.onRead = sync.OnceFunc(func() {
			r.Forget(1, []int{0})
			r.place(t, 2, "C")
			synctest.Wait()
		})
		r.expect(t, 0, "C")
		if r.requests.Load() != 2 || r.broadcasts.Held() != 1 {
			t.Errorf("%d requests, %d broadcasts held", r.requests.Load(), r.broadcasts.Held())
		}
	})
}

func TestOneRequestAndNoStaleReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, delayed := newRig(t, 1<<20), make(chan struct{})
		r.onReply = func() {
			if r.requests.Load() == 1 {
				<-delayed
			}
		}
		var tasks sync.WaitGroup
		for range 100 {
			tasks.Go(func() { r.expect(t, 0, "A") })
		}
		synctest.Wait()
		if _, err := NewTracker(r.Master, nil).Table(t.Context(), 1, 0); err != nil || r.requests.Load() != 1 || r.Encodings() != 1 {
			t.Errorf("%d requests, %d encodings, and for a second executor: %v", r.requests.Load(), r.Encodings(), err)
		}
		r.Forget(1, []int{0})
		r.place(t, 2, "C")
		r.expect(t, 1, "C")
		close(delayed)
		tasks.Wait()
		r.expect(t, 1, "C")
		if r.requests.Load() != 2 {
			t.Errorf("%d requests, want one for each epoch", r.requests.Load())
		}
	})
}

func TestLateReportOfAForgottenOutput(t *testing.T) {
	r := newRig(t, 1<<20)
	r.Forget(1, []int{0})
	r.Forget(1, []int{0})
	if r.Move(Output{1, 0, 1, at("B")}) {
		t.Error("a move brought a forgotten output back")
	}
	if _, err := r.tracker.Table(t.Context(), 1, 1); !errors.As(err, new(*MissingError)) {
		t.Errorf("an incomplete shuffle gave %v", err)
	}
	r.place(t, 2, "A")
	if r.Move(Output{1, 0, 1, at("B")}) {
		t.Error("a report of the old attempt changed the new one")
	}
	r.expect(t, 1, "A")
}

func TestCancelledAskerDoesNotFailTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1<<20)
		ctx, cancel := context.WithCancel(t.Context())
		r.onReply = func() { <-ctx.Done() }
		var tasks sync.WaitGroup
		tasks.Go(func() { _, _ = r.tracker.Table(ctx, 1, 0) })
		synctest.Wait()
		tasks.Go(func() { r.expect(t, 0, "A") })
		synctest.Wait()
		cancel()
		tasks.Wait()
	})
}

func TestUnchangedTableIsNotSentAgain(t *testing.T) {
	r := newRig(t, 1<<20)
	before, _ := r.tracker.Table(t.Context(), 1, 0)
	if after, err := r.tracker.Table(t.Context(), 1, 5); err != nil || after != before {
		t.Errorf("a new epoch brought a new copy of the same table: %v", err)
	}
}

func TestSmallTableRidesOnALaunch(t *testing.T) {
	r := newRig(t, 1<<20)
	if _, ok := r.Small(1, 10); ok {
		t.Error("the limit was ignored")
	}
	table, ok := r.Small(1, 1000)
	if !ok || r.tracker.Prime(1, 3, table) != nil {
		t.Fatal("no table")
	}
	r.place(t, 2, "C")
	r.expect(t, 3, "A")
	if r.requests.Load() != 0 {
		t.Error("the driver was asked all the same")
	}
	r.expect(t, 4, "C")
	if r.tracker.Prime(1, 3, table) != nil {
		t.Fatal("no table")
	}
	r.expect(t, 4, "C")
}

// Emptiness is exact in every form, and a size is never far off unless it has been averaged.
func TestSizesInEveryForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rnd := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		reducers := rapid.SampledFrom([]int{1, 8, 100, 2000, 2001, 4096}).Draw(t, "reducers")
		maps := rapid.IntRange(0, 4).Draw(t, "maps")
		master := NewMaster(nil, 1, 1<<30)
		master.Register(1, maps, reducers)
		sizes, averaged := make([][]int64, maps), make([]bool, maps)
		for m := range maps {
			density := rapid.SampledFrom([]float64{0, 0.005, 0.05, 0.5, 1}).Draw(t, "density")
			sizes[m] = make([]int64, reducers)
			var blocks []Block
			for r := range reducers {
				if rnd.Float64() < density {
					sizes[m][r] = 1 + rnd.Int64N(100)
					if r%1000 == 7 {
						sizes[m][r] = 1 << 33
					}
					blocks = append(blocks, Block{r, sizes[m][r]})
				}
			}
			s, err := ParseStatus(status(m, 1, reducers, blocks...).Append(nil))
			if err != nil || master.Add(s, at("A")) != nil {
				t.Fatal(err)
			}
			averaged[m] = s.sizes[0] == formUniform
		}
		table, err := NewTracker(master, nil).Table(context.Background(), 1, 0)
		if err != nil {
			t.Fatal(err)
		}
		for r, total := range master.Snapshot(1).ReduceSizes() {
			sources := table.Sources(r, 0, maps)
			for m := range maps {
				want := sizes[m][r]
				if want == 0 {
					continue
				}
				if len(sources) == 0 || sources[0].Map != m {
					t.Fatalf("partition %d: got %v, want map %d next", r, sources, m)
				}
				if got := sources[0].Size; got < 1 || (!averaged[m] || want > 100) && (got < want || got > want+want/8+1) {
					t.Fatalf("partition %d of map %d has %d bytes, given as %d", r, m, want, got)
				}
				total, sources = total-sources[0].Size, sources[1:]
			}
			if len(sources) > 0 || total != 0 {
				t.Fatalf("partition %d: %v are empty, and its total is off by %d", r, sources, total)
			}
		}
	})
}

// The worst case is that half the blocks are empty, at random. The driver then holds a bitmap for
// each map, in its status and in the encoded table.
func TestWideShuffleFitsInTheDriver(t *testing.T) {
	const reducers = 50_000
	maps := 500
	if os.Getenv("ISKRA_TEST_HUGE") == "1" {
		maps = 50_000
	}
	var blocks []Block
	for r, rnd := 0, rand.New(rand.NewPCG(1, 0)); r < reducers; r++ {
		if rnd.IntN(2) == 0 {
			blocks = append(blocks, Block{r, 1 << (rnd.IntN(40) / 39 * 20)})
		}
	}
	heap := func() int64 {
		runtime.GC()
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	origin := broadcast.NewOrigin("", 4<<20)
	model := status(0, 1, reducers, blocks...)
	base := heap()
	defer origin.Close()
	master := NewMaster(origin, 1, 512<<10)
	master.Register(1, maps, reducers)
	for m := range maps {
		s := *model
		s.Map, s.sizes = m, slices.Clone(s.sizes)
		if err := master.Add(&s, at(ident.Executor(fmt.Sprint(m%2000)))); err != nil {
			t.Fatal(err)
		}
	}
	if reply, err := master.Fetch(t.Context(), 1, 0); err != nil || reply.Broadcast == nil {
		t.Fatalf("the table was not broadcast: %v", err)
	}
	whole := (heap() - base) * int64(50_000/maps)
	t.Logf("measured on %d maps, 50,000 take %d MiB", maps, whole>>20)
	if whole > 1<<30 {
		t.Error("that is above 1 GiB")
	}
	runtime.KeepAlive(master)
}

func FuzzTable(f *testing.F) {
	dense := make([]Block, 2500)
	for i := range dense {
		dense[i] = Block{i, int64(1 + i/2499<<30)}
	}
	for _, s := range []*Status{status(0, 1, 3, Block{1, 5}), status(0, 1, 100, Block{7, 5}), status(0, 1, 2500, dense...), status(0, 1, 2501, dense...)} {
		f.Add(s.Append(nil))
		f.Add(encodeTable(s.Reducers, []output{{s, new(at("A"))}}))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if s, err := ParseStatus(b); err == nil && s.Reducers > 0 {
			s.Size(s.Reducers - 1)
		}
		table, err := parseTable(b)
		if err != nil {
			return
		}
		for r := max(table.Reducers()-200, 0); r < table.Reducers(); r++ {
			for _, s := range table.Sources(r, 0, table.Maps()) {
				if _, l := table.Output(s.Map); s.Size <= 0 || l != table.Locations[s.Location] {
					t.Fatalf("partition %d has %+v", r, s)
				}
			}
		}
	})
}
