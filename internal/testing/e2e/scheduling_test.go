//go:build unix

package e2e

import (
	"errors"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/stage"
)

func (r *rig) collect(rdd iskra.RDD[int]) []int {
	r.Helper()
	got, err := rdd.Collect(r.ctx)
	if err != nil {
		r.Fatal(err)
	}
	return got
}

func processOf(int) int { return os.Getpid() }

func TestShuffleOfAnEarlierJobFollowsItsCachedBlock(t *testing.T) {
	r := start(t, cluster, "locality.wait", "0")
	b := r.board
	ids := iskra.Map(counted(b, "c", iskra.Range(r.app, 0, 100, 2)), func(int) int { return rand.Int() }).Cache()
	r.wantCount(ids, 100)

	// One task on one executor reads both blocks, so its output survives the other executor.
	shuffled := byKey(before(ids.Coalesce(1), func(*iskra.Task) { b.tick("map") }), itself)
	r.wantCount(shuffled, 100)
	victim := b.pid("c0", 1)
	if victim == b.pid("map", 1) {
		victim = b.pid("c1", 1)
	}
	r.kill(victim)

	got := r.collect(shuffled.Union(ids))
	old, recomputed := slices.Sorted(slices.Values(got[:100])), slices.Sorted(slices.Values(got[100:]))
	if !slices.Equal(old, recomputed) {
		t.Error("one job saw two versions of the cached RDD")
	}
	r.wantTicks(map[string]int{"map": 2})
}

func TestAllFailsIfItsShuffleChangesBetweenPartitions(t *testing.T) {
	r := start(t, local)
	keyed := iskra.KeyBy(iskra.Range(r.app, 0, records, 2), func(int) int { return rand.Int() })
	deleted := false
	for _, err := range iskra.PartitionBy(keyed, iskra.HashPartitioner[int](4)).All(r.ctx) {
		if errors.Is(err, stage.ErrRolledBack) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		if !deleted {
			deleted = true
			r.deleteOutput(0)
		}
	}
	t.Error("All went on with records of another run")
}

func TestBroadcastJoinFailsIfItsSmallSideChanges(t *testing.T) {
	r := start(t, local)
	keyed := iskra.KeyBy(iskra.Range(r.app, 0, records, 2), func(int) int { return rand.Int() })
	placed := iskra.PartitionBy(keyed, iskra.HashPartitioner[int](4))
	joined := iskra.Keys(iskra.BroadcastJoin(placed, placed))
	if n, err := joined.Count(r.ctx); n != records || err != nil {
		t.Fatalf("got %d records and %v", n, err)
	}
	r.deleteOutput(0)
	if n, err := joined.Count(r.ctx); !errors.Is(err, stage.ErrRolledBack) {
		t.Errorf("got %d records and %v, from new keys and the old broadcast", n, err)
	}
}

func TestCopyOvertakesAStraggler(t *testing.T) {
	r := start(t, cluster, "speculation", "true", "speculation.interval", "5ms", "speculation.min-runtime", "5ms", "speculation.quantile", "0.5")
	b := r.board
	rdd := byKey(before(iskra.Range(r.app, 0, records, 4), func(t *iskra.Task) {
		if t.Partition() == 0 && b.tick("m0") == 1 {
			<-t.Context().Done()
		}
	}), itself)
	r.wantEachOnce(records, func() ([]int, error) { return rdd.Collect(r.ctx) })
	if b.pid("m0", 1) == b.pid("m0", 2) {
		t.Error("the copy ran beside its original")
	}
}

func TestFailingExecutorIsAvoided(t *testing.T) {
	r := start(t, cluster, "exclusion", "true", "task.max-failures", "2")
	bad := r.usesEverySlot(2)[0]
	rdd := iskra.TryMap(iskra.Range(r.app, 0, 20, 20), func(n int) (int, error) {
		if os.Getpid() == bad {
			return 0, errors.New("bad disk")
		}
		return n, nil
	})
	r.wantEachOnce(20, func() ([]int, error) { return rdd.Collect(r.ctx) })
}

func TestTasksFollowTheCache(t *testing.T) {
	r := start(t, cluster, "locality.wait", "1h")
	cached := iskra.Map(counted(r.board, "c", iskra.Range(r.app, 0, 16, 16)), processOf).Cache()
	computedOn := r.collect(cached)
	if readOn := r.collect(iskra.Map(cached, processOf)); !slices.Equal(computedOn, readOn) {
		t.Errorf("cached on %v, but read on %v", computedOn, readOn)
	}
	// A small shuffle prefers nothing: these two can only finish together.
	r.wantCount(counted(r.board, "r", byKey(iskra.Range(r.app, 0, 10, 1), itself)), 10)
}

func TestLaterJobGetsItsPoolsShare(t *testing.T) {
	r := start(t, local)
	app, err := iskra.Start(r.ctx, append(options(t, local, t.TempDir()), iskra.WithPool("nightly", 1, 0), iskra.WithPool("quick", 1, 0))...)
	if err != nil {
		t.Fatal(err)
	}
	defer app.Close()

	// Only the first of the long job's tasks ends before the quick job has. Under FIFO its third would take that slot.
	b := r.board
	long := inBackground(iskra.InPool(r.ctx, "nightly"), before(iskra.Range(app, 0, 8, 8), func(t *iskra.Task) {
		if b.tick("long") == 1 {
			b.wait(t, "submitted", 1)
		} else {
			b.wait(t, "quick", 1)
		}
	}).Count)
	r.waitFor("long", 2)
	watch := func(iskra.Progress) { b.tick("submitted") }
	if _, err := iskra.Range(app, 0, 3, 3).Count(iskra.OnProgress(iskra.InPool(r.ctx, "quick"), watch)); err != nil {
		t.Fatal(err)
	}
	b.tick("quick")
	if n, err := long(); n != 8 || err != nil {
		t.Errorf("the long job gave %d, %v", n, err)
	}
}

func TestTasksQueuedBehindALongOneRunElsewhere(t *testing.T) {
	onBothMasters(t, func(t *testing.T, master string) {
		const n, blocker = 2000, 300
		r := start(t, master)
		b, done := r.board, 0
		// The blocker ends only after all the others, among them those that were sent ahead with it.
		err := iskra.RunJob(r.ctx, iskra.Range(r.app, 0, n, n), nil, func(t *iskra.Task, _ iter.Seq[int]) (int, error) {
			if t.Partition() == blocker {
				b.wait(t, "rest", 1)
			}
			return t.Attempt(), nil
		}, func(partition, attempt int) {
			done++
			if done == n-1 {
				b.tick("rest")
			}
			if attempt != 0 {
				t.Errorf("partition %d ran as attempt %d, though it never failed", partition, attempt)
			}
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
