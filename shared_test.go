package iskra_test

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/iskratest"
)

// counted counts its records as they are computed.
func counted(r iskra.RDD[int], n *iskra.Accumulator[int64]) iskra.RDD[int] {
	return iskra.Map(r, func(i int) int { n.Add(1); return i })
}

func TestAccumulatorsAreExact(t *testing.T) {
	onBoth(t, func(t *testing.T, ctx context.Context, app *iskra.App) {
		n := iskra.NewCounter(app, "records")
		r := counted(iskra.Range(app, 0, 4000, 2), n)
		of(r.First(ctx)).is(t, 0)
		of(n.Value(), nil).is(t, 0) // no partition was computed in full
		of(r.Count(ctx)).is(t, 4000)
		of(iskra.Zip(r, r).Count(ctx)).is(t, 4000)
		of(iskra.SortBy(r, func(i int) int { return -i }).Count(ctx)).is(t, 4000)
		of(n.Value(), nil).is(t, 4000)

		seen := iskra.NewAccumulator(app, "seen", map[int]int{-1: 1}, func(a, b map[int]int) map[int]int {
			for k, v := range b {
				a[k] += v
			}
			return a
		})
		seen.Add(map[int]int{-1: 1})
		for range 2 {
			of(0, r.ForeachPartition(ctx, func(t *iskra.Task, _ iter.Seq[int]) error {
				seen.Add(map[int]int{t.Partition(): 1})
				if t.Attempt() == 0 {
					return errors.New("the first attempt fails")
				}
				return nil
			})).ok(t)
		}
		clear(seen.Value())
		of(seen.Value(), nil).is(t, map[int]int{-1: 2, 0: 2, 1: 2})
		of(0, r.Foreach(ctx, func(int) error { n.Value(); return nil })).fails(t, "in the driver")
	})
}

// newMotto makes an accumulator whose zero is short enough for the compiler to build on the stack,
// if it believes that nothing keeps it.
//
//go:noinline
func newMotto(app *iskra.App, n int) *iskra.Accumulator[string] {
	return iskra.NewAccumulator(app, "motto", "none of "+strconv.Itoa(n), func(a, b string) string { return max(a, b) })
}

func TestAnAccumulatorsZeroOutlivesItsMaker(t *testing.T) {
	onBoth(t, func(t *testing.T, _ context.Context, app *iskra.App) {
		first := newMotto(app, 12345)
		second := newMotto(app, 67890)
		of(first.Value(), nil).is(t, "none of 12345")
		of(second.Value(), nil).is(t, "none of 67890")
	})
}

func TestCachedBlockOfAFailedTaskCountsOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, ctx context.Context, app *iskra.App) {
		n := iskra.NewCounter(app, "records")
		attempts := iskra.MapPartitions(counted(iskra.Range(app, 0, 10, 2), n), func(t *iskra.Task, in iter.Seq[int], yield func(int) bool) error {
			in(func(int) bool { return true })
			yield(t.Attempt())
			return nil
		}).Cache()
		of(0, attempts.ForeachPartition(ctx, func(t *iskra.Task, in iter.Seq[int]) error {
			in(func(int) bool { return true })
			if t.Attempt() == 0 {
				return errors.New("failing after the block is cached")
			}
			return nil
		})).ok(t)
		of(n.Value(), nil).is(t, 10)
		of(attempts.Collect(ctx)).is(t, []int{0, 0}) // the retries did find the first attempts' blocks
	})
}

func TestBroadcasts(t *testing.T) {
	onBoth(t, func(t *testing.T, ctx context.Context, app *iskra.App) {
		table := map[int][]int{1: upTo(1 << 18)}
		inner := iskra.NewBroadcast(app, table)
		outer := iskra.NewBroadcast(app, func(i int) int { return len(inner.Value()[i]) })
		clear(table)
		r := iskra.Map(iskra.Range(app, 0, 2, 2), func(i int) int { return outer.Value()(i) })
		for range 2 {
			of(r.Collect(ctx)).is(t, []int{0, 1 << 18})
			inner.Unpersist()
			outer.Unpersist()
		}
		of(outer.Value()(1), nil).is(t, 1<<18)
	})
}

// taskIDs has a record for each partition that differs whenever the partition is computed.
func taskIDs(app *iskra.App, partitions int) iskra.RDD[int] {
	return iskra.MapPartitions(iskra.Range(app, 0, 0, partitions), func(t *iskra.Task, _ iter.Seq[int], yield func(int) bool) error {
		yield(int(t.ID()))
		return nil
	})
}

func TestEveryStorageLevelKeepsPartitions(t *testing.T) {
	onBoth(t, func(t *testing.T, ctx context.Context, app *iskra.App) {
		for bits := range 16 {
			level := iskra.StorageLevel{Memory: bits&1 != 0, Disk: bits&2 != 0, Encoded: bits&4 != 0, Replicas: bits & 8 / 4}
			if !level.Memory && !level.Disk {
				continue
			}
			r := taskIDs(app, 3).Persist(level)
			first := of(r.Collect(ctx)).ok(t)
			of(r.Coalesce(1).Collect(ctx)).is(t, first)
			r.Unpersist()
			if slices.Equal(of(r.Collect(ctx)).ok(t), first) {
				t.Errorf("%+v: the partitions outlived Unpersist", level)
			}
		}
	})
}

func TestCombinersLeaveTheCacheIntact(t *testing.T) {
	ctx, app := t.Context(), start(t, local)
	sets := iskra.MapValues(pairs(app, 6, 1, 1), func(i int) map[int]bool { return map[int]bool{i: true} }).Cache()
	union := func(a, b map[int]bool) map[int]bool { maps.Copy(a, b); return a }
	size := func(m map[int]bool) int { return len(m) }
	for range 2 {
		iskratest.Equal(t, iskra.Values(iskra.MapValues(iskra.ReduceByKey(sets, union), size)), 6)
		of(size(of(iskra.Values(sets).Reduce(ctx, union)).ok(t)), nil).is(t, 6)
		iskratest.Equal(t, iskra.Values(iskra.MapValues(sets, size)), 1, 1, 1, 1, 1, 1)
	}
}

func filesIn(t *testing.T, dir string) (paths []string) {
	t.Helper()
	of(0, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			paths = append(paths, path)
		}
		if errors.Is(err, fs.ErrNotExist) { // the cleaner got there first
			return nil
		}
		return err
	})).ok(t)
	return paths
}

func TestCheckpoints(t *testing.T) {
	ctx, dir, broken := t.Context(), t.TempDir(), filepath.Join(t.TempDir(), "broken")
	app := start(t, cluster, iskra.WithConf("checkpoint.dir", dir))
	of(0, os.WriteFile(broken, nil, 0o600)).ok(t)
	r := iskra.MapPartitions(taskIDs(app, 3), func(t *iskra.Task, in iter.Seq[int], yield func(int) bool) error {
		if _, err := os.Stat(broken); err == nil && t.Partition() == 2 {
			return errors.New("the last partition fails")
		}
		in(yield)
		return nil
	}).Checkpoint()
	of(r.Count(ctx)).fails(t, "the last partition fails")
	wantError(t, errors.New(r.Explain()), "Range")

	of(0, os.Remove(broken)).ok(t)
	before := filesIn(t, dir)
	first := of(r.Collect(ctx)).ok(t)
	of(r.Collect(ctx)).is(t, first)
	if text := r.Explain(); len(first) != 3 || strings.Contains(text, "Range") {
		t.Errorf("got %v, from this lineage:\n%s", first, text)
	}

	last := slices.DeleteFunc(filesIn(t, dir), func(path string) bool { return slices.Contains(before, path) || !strings.Contains(path, "part-00002") })[0]
	whole := of(os.ReadFile(last)).ok(t)
	flipped := slices.Clone(whole)
	flipped[len(flipped)-1] ^= 1
	for _, damaged := range [][]byte{flipped, whole[:len(whole)-8], whole[:len(whole)-24], nil} {
		of(0, os.WriteFile(last, damaged, 0o600)).ok(t)
		of(r.Collect(ctx)).fails(t, "checkpoint", last)
	}
	of(0, os.Remove(last)).ok(t)
	of(r.Collect(ctx)).fails(t, "checkpoint", last)
	of(0, app.Close()).ok(t)
	of(os.ReadDir(dir)).is(t, nil)
}

func liveHeap() uint64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return m.HeapAlloc
}

func TestUnreachableDataIsCleaned(t *testing.T) {
	ctx, scratch := t.Context(), t.TempDir()
	app := start(t, cluster, iskra.WithConf("local.dir", scratch))
	kept := iskra.Distinct(taskIDs(app, 2))
	keptRecords := of(kept.Collect(ctx)).ok(t)
	baseline := len(filesIn(t, scratch))
	total, payload := iskra.NewCounter(app, "records"), upTo(10_000)
	iterate := func(n int) (mostFiles int) {
		for i := range n {
			shared := iskra.NewBroadcast(app, payload)
			r := iskra.Map(iskra.Range(app, 0, 4, 2), func(i int) int { total.Add(1); return shared.Value()[i] })
			r = iskra.Distinct(r).Persist(iskra.StorageLevel{Disk: true})
			if i%100 == 0 {
				r.Checkpoint()
			}
			of(r.Count(ctx)).is(t, 4)
			if i%50 == 0 {
				mostFiles = max(mostFiles, len(filesIn(t, scratch)))
			}
		}
		return mostFiles
	}
	// Nothing announces a removal, so the files are watched.
	settle := func() uint64 {
		for deadline := time.Now().Add(time.Minute); len(filesIn(t, scratch)) > baseline; runtime.GC() {
			if time.Now().After(deadline) {
				t.Fatalf("files are left: %v", filesIn(t, scratch))
			}
		}
		return liveHeap()
	}
	iterate(100)
	early := settle()
	if most := iterate(1000); most > 6*1000/2 {
		t.Errorf("%d files at once, of the 6000 that were made", most)
	}
	if late := settle(); late > early+2<<20 {
		t.Errorf("the driver's heap grew from %d to %d bytes", early, late)
	}
	of(total.Value(), nil).is(t, 4*1100)
	of(kept.Collect(ctx)).is(t, keptRecords)
}
