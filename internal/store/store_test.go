package store_test

import (
	"bytes"
	"errors"
	"os"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/store"
	"github.com/iskra-go/iskra/internal/store/broadcast"
	"github.com/iskra-go/iskra/internal/store/cache"
	"github.com/iskra-go/iskra/internal/store/scratch/disk"
	"github.com/iskra-go/iskra/internal/store/shuffle"
	. "github.com/iskra-go/iskra/internal/testing/storagetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var payload = Noise(1, 5000)

func writeOutput(t *testing.T, c *Cluster, e *store.Executor, id ident.Shuffle, m int) {
	w, err := e.Shuffles.Create(id, m, ident.Task(id)*10+ident.Task(m), 16)
	Must(t, err)
	Must(t, w.Append(0, payload))
	status, err := w.Commit(0)
	Must(t, err)
	Must(t, c.Outputs.Add(status, e.Location))
}

func writeBlock(t *testing.T, e *store.Executor, id ident.Block, l cache.Level) {
	w := e.Blocks.Create(id, l)
	Must(t, w.AppendFrame(payload))
	Must(t, w.Commit(t.Context(), 1, nil))
}

func readShuffle(t *testing.T, e *store.Executor, id ident.Shuffle) error {
	return e.Shuffles.Read(t.Context(), shuffle.Request{Shuffle: id}, func(frame []byte) error {
		if !bytes.Equal(frame, payload) {
			t.Error("a frame is not what was written")
		}
		return nil
	})
}

func readBroadcast(t *testing.T, e *store.Executor, ref broadcast.Ref) error {
	_, err := e.Broadcasts.Value(t.Context(), ref, func(l *broadcast.Loading) (any, error) { return l.Data, nil })
	return err
}

func hasBlock(t *testing.T, e *store.Executor, id ident.Block) bool {
	r, err := e.Blocks.Open(t.Context(), id)
	Must(t, err)
	if r != nil {
		r.Close()
	}
	return r != nil
}

func TestAllReturnsToBaseline(t *testing.T) {
	c := New(t, "shuffle.status-broadcast-size=1", "broadcast.piece-size=3000")
	a, b, delayed := c.Add("a"), c.Add("b"), c.Add("delayed")
	c.HoldNotices(delayed)
	use := func(job int, executors ...*Executor) broadcast.Ref {
		ref, err := c.Broadcasts.Put(payload)
		Must(t, err)
		c.Outputs.Register(ident.Shuffle(job), len(executors), 16)
		for i, e := range executors {
			writeOutput(t, c, e.Executor, ident.Shuffle(job), i)
			writeBlock(t, e.Executor, ident.Block{RDD: ident.RDD(job), Partition: i}, cache.Level{Memory: job%8 > 0, Disk: true})
		}
		Must(t, errors.Join(readBroadcast(t, executors[0].Executor, ref), readShuffle(t, b.Executor, ident.Shuffle(job))))
		return ref
	}
	kept := use(1, a)
	files := len(a.Files("*"))
	var halfWay int64
	for job := 2; job <= 1001; job++ {
		executors := []*Executor{a}
		if job%100 == 0 {
			executors = append(executors, delayed)
		}
		ref := use(job, executors...)
		c.RemoveShuffle(ident.Shuffle(job))
		c.RemoveRDD(ident.RDD(job))
		c.RemoveBroadcast(ref.ID)
		if job == 500 {
			halfWay = LiveHeap()
		}
	}
	Eventually(t, "only the first job's data is left", func() bool {
		return len(a.Files("*")) == files && c.Broadcasts.Held() == 1 && a.Broadcasts.Held() == 1 && b.Broadcasts.Held() == 1
	})
	if c.Outputs.Shuffles() != 1 || c.Blocks.Blocks() != 1 {
		t.Errorf("the driver has %d shuffles and %d blocks", c.Outputs.Shuffles(), c.Blocks.Blocks())
	}
	Eventually(t, "the heap is as it was after 500 jobs", func() bool { return LiveHeap()-halfWay < 512<<10 })

	Must(t, errors.Join(readBroadcast(t, b.Executor, kept), readShuffle(t, a.Executor, 1)))
	if !hasBlock(t, b.Executor, ident.Block{RDD: 1}) || hasBlock(t, b.Executor, ident.Block{RDD: 100, Partition: 1}) {
		t.Error("the block in use is gone, or a removed one is offered")
	}
	if !errors.As(readShuffle(t, b.Executor, 2), new(*shuffle.FetchError)) {
		t.Error("a removed shuffle was read")
	}
	use(2, a)
}

func TestDriversOwnTasksReadButDoNotCache(t *testing.T) {
	c := New(t)
	a := c.Add("a")
	own, err := store.NewExecutor(store.ExecutorOptions{Conf: c.Conf, ID: "driver", Dir: t.TempDir(), Memory: 64 << 20, Driver: c.Driver})
	Must(t, err)
	defer own.Close()
	writeBlock(t, a.Executor, ident.Block{RDD: 1}, cache.Level{Memory: true})
	writeBlock(t, own, ident.Block{RDD: 2}, cache.Level{Memory: true})
	if !hasBlock(t, own, ident.Block{RDD: 1}) || hasBlock(t, own, ident.Block{RDD: 2}) {
		t.Error("it misses an executor's block, or keeps one that no removal would reach")
	}
}

func TestRemovedExecutorIsRefused(t *testing.T) {
	c := New(t)
	a, b := c.Add("a"), c.Add("b")
	c.RemoveExecutor("a")
	writeBlock(t, a.Executor, ident.Block{RDD: 1}, cache.Level{Memory: true})
	if hasBlock(t, b.Executor, ident.Block{RDD: 1}) {
		t.Error("its block report was accepted")
	}
	if _, err := a.Blocks.Open(t.Context(), ident.Block{RDD: 2}); err == nil {
		t.Error("its request was answered")
	}
}

func TestLostDirectoryLosesEveryOutput(t *testing.T) {
	c := New(t)
	a, near, far := c.Add("a"), c.Add("near", OnHost("a")), c.Add("far")
	c.Outputs.Register(1, 1, 16)
	writeOutput(t, c, a.Executor, 1, 0)
	Must(t, os.RemoveAll(a.Location.Dir))
	for _, e := range []*Executor{a, near, far} {
		if f, ok := errors.AsType[*shuffle.FetchError](readShuffle(t, e.Executor, 1)); !ok || !f.Unreachable {
			t.Errorf("%s: got %v, want an unreachable source", e.Location.Executor, f)
		}
	}
}

func TestOnlyAWantOfRoomIsAFullDisk(t *testing.T) {
	a := New(t).Add("a")
	writes := map[string]func() error{
		"a map output": func() error {
			w, err := a.Shuffles.Create(1, 0, 1, 1)
			Must(t, err)
			Must(t, w.Append(0, Noise(1, 10)))
			_, err = w.Commit(0)
			return err
		},
		"a spill": func() error {
			s, err := a.Shuffles.NewSpill()
			if err != nil {
				return err
			}
			defer s.Close()
			return errors.Join(s.Append(Noise(1, 10)), s.Finish())
		},
		"a result": func() error {
			task := a.Memory.Task()
			defer task.Close()
			task.Force(a.Memory.Budget()) // so that it goes to disk
			return a.Blocks.CreateResult(1).Commit(Noise(1, 10))
		},
	}
	for _, errno := range []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EIO} {
		for _, failing := range []string{"create", "write", "close"} {
			a.Disk.Inject(func(op, _ string) error {
				if op == failing {
					return errno
				}
				return nil
			})
			for what, write := range writes {
				err := write()
				_, full := errors.AsType[*disk.FullError](err)
				if !errors.Is(err, errno) || full == errors.Is(errno, syscall.EIO) {
					t.Errorf("%v at the %s of %s gave %#v", errno, failing, what, err)
				}
			}
		}
	}
}
