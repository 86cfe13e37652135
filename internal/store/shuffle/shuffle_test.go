package shuffle_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/store/mapout"
	"github.com/iskra-go/iskra/internal/store/scratch/frames"
	"github.com/iskra-go/iskra/internal/store/shuffle"
	. "github.com/iskra-go/iskra/internal/testing/storagetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// job is shuffle 1 of a cluster, and what each reducer should get from it.
type job struct {
	*Cluster
	t        testing.TB
	reducers int
	want     [][][][]byte // by map and reducer
	attempts ident.Task
}

type piece struct {
	reduce int
	frame  []byte
}

func newJob(t testing.TB, c *Cluster, maps, reducers int) *job {
	c.Outputs.Register(1, maps, reducers)
	return &job{Cluster: c, t: t, reducers: reducers, want: make([][][][]byte, maps)}
}

func (j *job) write(e *Executor, m int, pieces ...piece) *mapout.Status {
	j.t.Helper()
	j.attempts++
	w, err := e.Shuffles.Create(1, m, j.attempts, j.reducers)
	Must(j.t, err)
	j.want[m] = make([][][]byte, j.reducers)
	for _, p := range pieces {
		Must(j.t, w.Append(p.reduce, p.frame))
		j.want[m][p.reduce] = append(j.want[m][p.reduce], p.frame)
	}
	status, err := w.Commit(0)
	Must(j.t, err)
	Must(j.t, j.Outputs.Add(status, e.Location))
	return status
}

// read fails the test if it is given a frame that is not the next one written, whatever comes after.
func (j *job) read(ctx context.Context, e *Executor, r shuffle.Request, each func()) error {
	j.t.Helper()
	var want, kept [][]byte
	for m, blocks := range j.want {
		if blocks != nil && (r.EndMap == 0 || m >= r.FirstMap && m < r.EndMap) {
			want = append(want, blocks[r.Reduce]...)
		}
	}
	r.Shuffle = 1
	err := e.Shuffles.Read(ctx, r, func(frame []byte) error {
		if len(kept) == len(want) || !bytes.Equal(frame, want[len(kept)]) {
			j.t.Fatalf("frame %d of partition %d is not what was written", len(kept), r.Reduce)
		}
		kept = append(kept, frame)
		if each != nil {
			each()
		}
		return nil
	})
	if err == nil && (len(kept) != len(want) || r.Keep && !slices.EqualFunc(kept, want, bytes.Equal)) {
		j.t.Fatalf("got %d of %d frames of partition %d, or kept ones changed", len(kept), len(want), r.Reduce)
	}
	return err
}

func (j *job) readAll(e *Executor) error {
	j.t.Helper()
	for r := range j.reducers {
		if err := j.read(j.t.Context(), e, shuffle.Request{Reduce: r}, nil); err != nil {
			return err
		}
	}
	return nil
}

func wantFailure(t *testing.T, err error, status *mapout.Status, unreachable bool) {
	t.Helper()
	f, ok := errors.AsType[*shuffle.FetchError](err)
	if !ok || f.Map != status.Map || f.Attempt != status.Attempt || f.Unreachable != unreachable {
		t.Fatalf("got %#v (%v), want a fetch failure of map %d, attempt %d, unreachable %v", err, err, status.Map, status.Attempt, unreachable)
	}
}

// text compresses well.
func text(seed uint64, n int) []byte { return bytes.Repeat(Noise(seed, 16), n/16+1)[:n] }

func TestAnyShapeComesBackInOrder(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rnd := rand.New(rand.NewPCG(seed, 0))
			pick := func(from ...int) int { return from[rnd.IntN(len(from))] }
			c := New(t, fmt.Sprint("shuffle.compress=", seed%2 == 0), fmt.Sprint("shuffle.max-bytes-in-flight=", pick(1, 3000, 200_000, 1<<25)),
				fmt.Sprint("shuffle.max-requests-in-flight=", pick(1, 2, 16)), fmt.Sprint("shuffle.max-blocks-per-host=", pick(1, 3, 4096)),
				fmt.Sprint("shuffle.status-broadcast-size=", pick(1, 1<<20)), fmt.Sprint("broadcast.piece-size=", pick(500, 1<<20)))
			executors := []*Executor{c.Add("a"), c.Add("b", OnHost("a")), c.Add("c"), c.Add("d")}
			maps := pick(0, 1, 7, 12)
			j := newJob(t, c, maps, pick(1, 3, 40, 2500))
			for m := range maps {
				count, largest := pick(0, 3, 30, 400), pick(20, 3000)
				if count < 10 {
					largest = 700_000
				}
				pieces := make([]piece, count)
				for i := range pieces {
					pieces[i] = piece{rnd.IntN(j.reducers), []func(uint64, int) []byte{Noise, text}[m%2](rnd.Uint64(), 1+rnd.IntN(largest))}
				}
				j.write(executors[rnd.IntN(4)], m, pieces...)
			}
			for _, r := range rnd.Perm(j.reducers)[:min(j.reducers, 100)] {
				req := shuffle.Request{Reduce: r, Keep: rnd.IntN(2) == 0}
				if maps > 0 && rnd.IntN(3) == 0 {
					req.FirstMap = rnd.IntN(maps)
					req.EndMap = req.FirstMap + 1 + rnd.IntN(maps-req.FirstMap)
				}
				Must(t, j.read(t.Context(), executors[rnd.IntN(4)], req, nil))
			}
		})
	}
}

func TestLargeIndex(t *testing.T) {
	c := New(t)
	a, b := c.Add("a"), c.Add("b")
	j := newJob(t, c, 1, 300)
	var pieces []piece
	for i := range 6000 {
		pieces = append(pieces, piece{i * i % 601 % 300 * (i % 2), Noise(uint64(i), 9)})
	}
	j.write(a, 0, pieces...)
	Must(t, j.readAll(a))
	Must(t, j.readAll(b))
}

func TestSameHostReadsFromDisk(t *testing.T) {
	for _, hostLocal := range []bool{true, false} {
		c := New(t, fmt.Sprint("shuffle.host-local=", hostLocal))
		a, b, j := c.Add("a"), c.Add("b", OnHost("a")), newJob(t, c, 1, 1)
		if status := j.write(a, 0, piece{0, text(1, 5000)}); status.Bytes != 5000 {
			t.Errorf("on one host, 5000 bytes were stored as %d", status.Bytes)
		}
		var m metrics.Task
		Must(t, j.read(t.Context(), b, shuffle.Request{Metrics: &m}, nil))
		if m.ShuffleLocalBytes+m.ShuffleRemoteBytes != 5000 || (m.ShuffleLocalBytes > 0) != hostLocal || (b.Tap.Requests.Load() == 0) != hostLocal {
			t.Errorf("host-local %v: %+v, in %d requests", hostLocal, m, b.Tap.Requests.Load())
		}
	}
}

func TestSameHostButAnotherContainer(t *testing.T) {
	c := New(t)
	a, b, j := c.Add("a"), c.Add("b", OnHost("a")), newJob(t, c, 2, 1)
	j.write(b, 0, piece{0, Noise(0, 100)})
	j.write(a, 1, piece{0, Noise(1, 100)})
	b.Disk.Inject(func(_, path string) error {
		if strings.HasPrefix(path, a.Location.Dir) {
			return os.ErrPermission
		}
		return nil
	})
	Must(t, j.readAll(b))
}

func TestCompressesOnlyWhereItPays(t *testing.T) {
	c := New(t)
	a, _ := c.Add("a"), c.Add("b")
	j := newJob(t, c, 2, 1)
	if n := j.write(a, 0, piece{0, text(1, 50_000)}).Bytes; n > 5000 {
		t.Errorf("with two hosts, text was stored as %d bytes", n)
	}
	if n := j.write(a, 1, piece{0, Noise(1, 50_000)}).Bytes; n != 50_000 {
		t.Errorf("noise was stored as %d bytes", n)
	}
	Must(t, j.readAll(a))
}

func TestWideShuffleOpensEachFileOnce(t *testing.T) {
	c := New(t)
	a, b := c.Add("a"), c.Add("b")
	j := newJob(t, c, 50, 40)
	for m := range 50 {
		var pieces []piece
		for r := range 40 {
			pieces = append(pieces, piece{r, Noise(uint64(m*40+r), 16)})
		}
		j.write(a, m, pieces...)
	}
	if calls := a.Disk.Calls.Swap(0); calls != 50*6 {
		t.Errorf("writing made %d calls, want a create, a write and a close for each file", calls)
	}
	Must(t, j.readAll(b))
	if calls, requests, asks := a.Disk.Calls.Load(), b.Tap.Requests.Load(), b.Asks.Load(); calls != 50*4 || requests != 40 || asks != 1 {
		t.Errorf("reading 2000 blocks took %d disk calls, %d requests and %d asks, want 200, 40 and 1", calls, requests, asks)
	}
}

func TestCacheOfDescriptorsIsBounded(t *testing.T) {
	c := New(t)
	a, j := c.Add("a"), newJob(t, c, 300, 16)
	for m := range 300 {
		j.write(a, m, piece{0, Noise(uint64(m), 33<<10)})
	}
	Must(t, j.readAll(a))
	if n := a.Disk.Descriptors(); n == 0 || n > 256 {
		t.Errorf("%d descriptors are open", n)
	}
	c.RemoveShuffle(1)
	Eventually(t, "the shuffle is gone", func() bool { return a.Disk.Descriptors() == 0 && len(a.Files("*")) == 0 })
}

func TestTenRecordsIn2001Partitions(t *testing.T) {
	c := New(t)
	a, b := c.Add("a"), c.Add("b")
	j := newJob(t, c, 2, 2001)
	var pieces []piece
	for i := range 10 {
		pieces = append(pieces, piece{i * 222, []byte{byte(i)}})
	}
	j.write(a, 0, pieces...)
	if f, ok := errors.AsType[*shuffle.FetchError](j.readAll(b)); !ok || f.Map != 1 || f.Attempt != 0 {
		t.Fatalf("a missing status gave %v, want a fetch failure of map 1", f)
	}
	j.write(a, 1)
	Must(t, j.readAll(b))
}

func TestTwoAttemptsOnOneExecutor(t *testing.T) {
	c := New(t)
	a, j := c.Add("a"), newJob(t, c, 1, 1)
	loser, err := a.Shuffles.Create(1, 0, 99, 1)
	Must(t, err)
	Must(t, loser.Append(0, Noise(1, 1<<20)))
	a.Disk.Inject(func(op, path string) error {
		if op != "create" || !strings.HasSuffix(path, "-99.index") {
			return nil
		}
		j.write(a, 0, piece{0, Noise(2, 1<<20)})
		Must(t, j.readAll(a))
		return context.Canceled
	})
	if _, err := loser.Commit(0); err == nil {
		t.Fatal("the loser committed")
	}
	loser.Abort()
	Must(t, j.readAll(a))
	if files := a.Files("*"); len(files) != 2 {
		t.Errorf("files %v, want the winner's two", files)
	}
}

func TestBitFlipsOnDisk(t *testing.T) {
	for _, compress := range []bool{false, true} {
		c := New(t, fmt.Sprint("shuffle.compress=", compress))
		a, b := c.Add("a"), c.Add("b")
		j := newJob(t, c, 1, 2)
		status := j.write(a, 0, piece{1, text(1, 260)}, piece{0, text(2, 260)}, piece{1, Noise(3, 9)})
		for _, path := range a.Files("*") {
			sound, err := os.ReadFile(path)
			Must(t, err)
			for i := range sound {
				if strings.HasSuffix(path, ".index") && i >= 8 && i < 12 || i > 100 && i%7 != 0 {
					continue // the number of reducers only guides caching
				}
				Rewrite(t, path, func(b []byte) []byte { b[i] ^= 1 << (i % 8); return b })
				wantFailure(t, j.readAll(a), status, false)
				wantFailure(t, j.readAll(b), status, false)
				Rewrite(t, path, func([]byte) []byte { return sound })
			}
		}
		Must(t, j.readAll(b))
	}
}

func TestCutOrMisplacedOnDisk(t *testing.T) {
	cutTo := func(n int) func([]byte) []byte { return func(b []byte) []byte { return b[:n] } }
	for name, damage := range map[string]func(t *testing.T, data, index, other []string){
		"empty data":         func(t *testing.T, data, _, _ []string) { Rewrite(t, data[0], cutTo(0)) },
		"data cut at frame":  func(t *testing.T, data, _, _ []string) { Rewrite(t, data[0], cutTo(100)) },
		"empty index":        func(t *testing.T, _, index, _ []string) { Rewrite(t, index[0], cutTo(0)) },
		"index of no frame":  func(t *testing.T, _, index, _ []string) { Rewrite(t, index[0], cutTo(12)) },
		"index cut at frame": func(t *testing.T, _, index, _ []string) { Rewrite(t, index[0], cutTo(12+28)) },
		"data deleted":       func(t *testing.T, data, _, _ []string) { Must(t, os.Remove(data[0])) },
		"index deleted":      func(t *testing.T, _, index, _ []string) { Must(t, os.Remove(index[0])) },
		"frames swapped": func(t *testing.T, _, index, _ []string) {
			Rewrite(t, index[0], func(b []byte) []byte { return slices.Concat(b[:20], b[48:68], b[40:48], b[20:40]) })
		},
		"another attempt's files": func(t *testing.T, data, index, other []string) {
			Must(t, errors.Join(os.Rename(other[0], data[0]), os.Rename(other[1], index[0])))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t)
			a, b := c.Add("a"), c.Add("b")
			j := newJob(t, c, 1, 1)
			j.write(a, 0, piece{0, Noise(8, 100)}, piece{0, Noise(9, 100)})
			status := j.write(a, 0, piece{0, Noise(1, 100)}, piece{0, Noise(2, 100)})
			damage(t, a.Files("*-2.data"), a.Files("*-2.index"), a.Files("*-1.*"))
			wantFailure(t, j.readAll(a), status, false)
			wantFailure(t, j.readAll(b), status, false)
		})
	}
}

// failNth makes the nth of a disk's next operations fail, and reports whether it came to that.
func failNth(d *Disk, n int) (failed *bool) {
	failed = new(bool)
	d.Inject(func(string, string) error {
		n--
		if n == -1 {
			*failed = true
			return syscall.ENOSPC
		}
		return nil
	})
	return failed
}

func TestWriteErrorInAMapOutput(t *testing.T) {
	a := New(t).Add("a")
	for n := 0; ; n++ {
		failed := failNth(&a.Disk, n)
		w, err := a.Shuffles.Create(1, 0, 1, 3)
		Must(t, err)
		for i := range 5 {
			_ = w.Append(i%3, Noise(1, 150_000)) // even a caller that drops errors cannot commit
		}
		status, err := w.Commit(0)
		if !*failed {
			Must(t, err)
			return
		}
		if status != nil || !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "local.dir") || len(a.Files("*")) > 0 {
			t.Fatalf("operation %d failed: status %v, error %v, files %v", n, status, err, a.Files("*"))
		}
	}
}

func TestErrorInASpill(t *testing.T) {
	a := New(t).Add("a")
	want := [][]byte{Noise(1, 10), Noise(2, 70_000), {}, Noise(3, 5)}
	roundTrip := func() error {
		s, err := a.Shuffles.NewSpill()
		if err != nil {
			return err
		}
		defer s.Close()
		for _, frame := range want {
			_ = s.Append(frame)
		}
		r, err := s.Open()
		if err != nil {
			return err
		}
		defer r.Close()
		for i := 0; ; i++ {
			frame, err := r.Next(false)
			if errors.Is(err, io.EOF) && i == len(want) {
				return nil
			}
			if err != nil || !bytes.Equal(frame, want[i]) {
				return fmt.Errorf("frame %d: %w", i, err)
			}
		}
	}
	for n := 0; ; n++ {
		failed := failNth(&a.Disk, n)
		err := roundTrip()
		if *failed != errors.Is(err, syscall.ENOSPC) || len(a.Files("*")) > 0 {
			t.Fatalf("operation %d: error %v, files %v", n, err, a.Files("*"))
		}
		if !*failed {
			Must(t, err)
			break
		}
	}
	a.Disk.Inject(func(op, path string) error {
		if op == "open" {
			return os.Truncate(path, 16+10)
		}
		return nil
	})
	if err := roundTrip(); !errors.Is(err, frames.ErrDamaged) {
		t.Errorf("a spill cut between frames gave %v", err)
	}
}

func TestRemovalStopsAnOpenWriter(t *testing.T) {
	c := New(t)
	a := c.Add("a")
	w, err := a.Shuffles.Create(1, 0, 1, 1)
	Must(t, err)
	Must(t, w.Append(0, Noise(1, 1<<20)))
	c.RemoveShuffle(1)
	if _, err := w.Commit(0); err == nil || len(a.Files("*")) > 0 {
		t.Errorf("error %v, files %v", err, a.Files("*"))
	}
}

func TestBadRequestsAreErrors(t *testing.T) {
	c := New(t)
	a, j := c.Add("a"), newJob(t, c, 1, 2)
	j.write(a, 0, piece{0, Noise(1, 5)})
	for _, r := range []shuffle.Request{{Shuffle: 1, Reduce: 2}, {Shuffle: 1, Reduce: -1}, {Shuffle: 1, EndMap: 2}, {Shuffle: 7}} {
		if _, err := a.Shuffles.Size(t.Context(), r); err == nil {
			t.Errorf("%+v was accepted", r)
		}
	}
	w, err := a.Shuffles.Create(1, 0, 9, 2)
	Must(t, err)
	defer w.Abort()
	if w.Append(2, []byte{1}) == nil {
		t.Error("a frame was accepted for a partition that does not exist")
	}
	own := &shuffle.FetchError{Unreachable: true, Err: io.EOF}
	if err := a.Shuffles.Read(t.Context(), shuffle.Request{Shuffle: 1}, func([]byte) error { return own }); err != error(own) { //nolint:errorlint // it must not even be wrapped
		t.Errorf("the callback's error came back as %v", err)
	}
}
