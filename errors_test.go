package iskra_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/textio"
)

func TestMistakesStayOnTheRDD(t *testing.T) {
	app, other := start(t, local), start(t, local)
	r, kv, queue := iskra.Range(app, 0, 10, 2), pairs(app, 10, 2, 2), make(chan int)
	counter, foreign, unshippable := iskra.NewCounter(app, "n"), iskra.NewCounter(other, "n"), iskra.NewBroadcast(app, queue)
	for _, c := range []struct {
		rdd       iskra.RDD[int]
		at, cause string
	}{
		{iskra.Map(r, func(int) int { return <-queue }), here(), "chan"},
		{r.Filter(func(int) bool { return r.Err() == nil }), here(), "RDD"},
		{r.Filter(func(int) bool { return app.Parallelism() > 0 }), here(), "App"},
		{r.Filter(nil), here(), "nil"},
		{r.Filter(func(int) bool { return unshippable.Value() == nil }), "NewBroadcast", "chan"},
		{r.Filter(func(int) bool { foreign.Add(1); return true }), here(), "another App"},
		{r.SortFunc(func(a, b int) int { counter.Add(1); return a - b }), here(), "accumulator"},
		{iskra.Keys(iskra.ReduceByKey(kv, func(a, b int) int { counter.Add(1); return a })), here(), "accumulator"},
		{iskra.Range(app, 0, 1, -1), here(), "from 1 to"},
		{iskra.Range(nil, 0, 1, 1), here(), "no App"},
		{r.Repartition(0), here(), "from 1 to"},
		{r.Coalesce(1 << 40), here(), "from 1 to"},
		{iskra.Distinct(r, iskra.Partitions(0)), here(), "from 1 to"},
		{iskra.Keys(iskra.PartitionBy(kv, nil)), here(), "nil"},
		{iskra.Keys(iskra.PartitionBy(kv, byText[int]{0})), here(), "from 1 to"},
		{r.Sample(1.5, 0), here(), "from 0 to 1"},
		{r.RandomSplit([]float64{2, -1}, 0)[0], here(), "negative"},
		{r.Union(iskra.Range(other, 0, 1, 1)), here(), "different Apps"},
		{r.Union(iskra.RDD[int]{}), here(), "zero value"},
		{iskra.Range(app, 0, 1, 1).Persist(iskra.StorageLevel{}), here(), "Memory, Disk"},
		{iskra.SortBy(r, func(i int) *int { return &i }), here(), "*int"},
	} {
		descendant := c.rdd.Repartition(2).Filter(func(int) bool { return true })
		wantError(t, descendant.Err(), c.at, c.cause)
		of(descendant.Count(t.Context())).fails(t, c.at, c.cause)
		wantError(t, errors.New(descendant.Explain()), c.cause)
	}
}

func TestMistakesFoundByAnAction(t *testing.T) {
	ctx, app := t.Context(), start(t, local)
	r, missing := iskra.Range(app, 0, 10, 2), filepath.Join(t.TempDir(), "missing")
	noResult := func(*iskra.Task, iter.Seq[int]) (int, error) { return 0, nil }
	of(textio.Read(app, missing).Count(ctx)).fails(t, here(), missing)
	of(iskra.Zip(r, r.Coalesce(1)).Count(ctx)).fails(t, here(), "2 and 1 partitions")
	of(iskra.Zip(r, iskra.Range(app, 0, 11, 2)).Count(ctx)).fails(t, here(), "first RDD has fewer")
	of(iskra.Zip(r, iskra.Range(app, 0, 9, 2)).Count(ctx)).fails(t, here(), "second RDD has fewer")
	of(iskra.AssumePartitioned(pairs(app, 10, 10, 2), byText[int]{2}).Count(ctx)).fails(t, here(), "PartitionBy")
	counter := iskra.NewCounter(app, "n")
	of(iskra.Aggregate(ctx, r, 0, sum, func(a, _ int) int { counter.Add(1); return a })).fails(t, here(), "accumulator")
	of(r.Take(ctx, -1)).fails(t, here(), "negative")
	of(0, iskra.RunJob(ctx, r, []int{2}, noResult, nil)).fails(t, here(), "no partition 2")
	of(0, r.ForeachPartition(ctx, func(_ *iskra.Task, in iter.Seq[int]) error {
		in(func(int) bool { return true })
		in(func(int) bool { return true })
		return nil
	})).fails(t, "twice")
}

func TestBadSettingsAreNamed(t *testing.T) {
	of(iskra.Start(t.Context(), iskra.WithConf("executor.memry", "1g"))).fails(t, "executor.memry", "executor.memory")
	of(iskra.Start(t.Context(), iskra.WithMaster("local[0]"))).fails(t, "master", "local[0]")
	t.Setenv("ISKRA_EXECUTOR_MEMORY", "lots")
	of(iskra.Start(t.Context())).fails(t, "ISKRA_EXECUTOR_MEMORY", "lots")
}

func TestUnencodableRecords(t *testing.T) {
	type visit struct {
		Page string
		done chan bool
	}
	onBoth(t, func(t *testing.T, ctx context.Context, app *iskra.App) {
		visits := iskra.Map(iskra.Range(app, 0, 4, 2), func(int) visit { return visit{done: make(chan bool)} })
		of(visits.Count(ctx)).is(t, 4) // they need no codec while they stay in their task
		wantError(t, visits.Repartition(2).Err(), here(), "visit", "done", "channel")
		of(visits.Collect(ctx)).fails(t, here(), "visit", "done", "channel")

		_, err := iskra.Map(iskra.Range(app, 0, 1, 1), func(int) any { return visit{} }).Repartition(2).Count(ctx)
		if e, ok := errors.AsType[*iskra.TaskError](err); !ok || e.Attempts != 1 || !strings.Contains(e.Error(), "done") {
			t.Errorf("got %v, want the field's name after one attempt", err)
		}
	})
}

func TestTaskErrorBlamesTheRightOperation(t *testing.T) {
	onBoth(t, func(t *testing.T, ctx context.Context, app *iskra.App) {
		pass := func(r iskra.RDD[int]) iskra.RDD[int] {
			return iskra.MapPartitions(r, func(_ *iskra.Task, in iter.Seq[int], yield func(int) bool) error {
				defer func() { _ = recover() }() // which must not hide a failure on either side
				in(yield)
				return nil
			})
		}
		r := pass(iskra.Range(app, 0, 1000, 1))
		panics, at := iskra.Map(r, func(i int) int { return 1 / (i - 700) }), here()
		_, err := pass(panics).Count(ctx)
		e, ok := errors.AsType[*iskra.TaskError](err)
		if !ok || e.Op != "Map at "+at || e.Attempts != 4 || !strings.Contains(e.Stack, at) || !strings.Contains(e.Error(), "divide by zero") {
			t.Errorf("got %+v, want a panic at %s", err, at)
		}

		fails, at := iskra.TryMap(r, func(int) (int, error) { _, err := os.Open("/no/such/file"); return 0, fmt.Errorf("opening: %w", err) }), here()
		_, err = pass(fails).SortFunc(sum).Count(ctx)
		path, ok := errors.AsType[*fs.PathError](err)
		wantError(t, err, "TryMap at "+at)
		if !ok || path.Path != "/no/such/file" || !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v does not unwrap to the function's error", err)
		}
		of(r.Count(ctx)).is(t, 1000)
	})
}

func TestPanicsInTheDriverFailOneJob(t *testing.T) {
	ctx, app := t.Context(), start(t, cluster)
	r := iskra.Range(app, 0, 2, 2)
	of(r.Reduce(ctx, func(int, int) int { panic("in the reduction") })).fails(t, here(), "in the reduction")
	of(r.Top(ctx, 2, func(int, int) int { panic("in the comparator") })).fails(t, here(), "in the comparator")
	unlisted, at := iskra.FromSplits(app, func(context.Context) ([]iskra.Split[int], error) { panic("in the listing") }, func(*iskra.Task, int, func(int) bool) error { return nil }), here()
	of(unlisted.Count(ctx)).fails(t, at, "in the listing")
	bad, at := iskra.NewAccumulator(app, "bad", 0, func(int, int) int { panic("in the merge") }), here()
	wantError(t, r.Foreach(ctx, func(i int) error { bad.Add(i); return nil }), at, "in the merge")
	of(r.Count(ctx)).is(t, 2)
}

func TestCancellingStopsTheTasksAndCloseLeavesNothing(t *testing.T) {
	for _, master := range []string{local, cluster} {
		scratch, started := t.TempDir(), filepath.Join(t.TempDir(), "started")
		app := start(t, master, iskra.WithConf("local.dir", scratch))
		of(iskra.Distinct(iskra.Range(app, 0, 100, 2)).Persist(iskra.StorageLevel{Disk: true}).Checkpoint().Count(t.Context())).is(t, 100)

		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			for _, err := os.Stat(started); err != nil && ctx.Err() == nil; _, err = os.Stat(started) {
				runtime.Gosched()
			}
		}()
		endless := iskra.TryMap(iskra.Range(app, 0, 1<<60, 2), func(i int) (int, error) {
			if i == 0 {
				return 0, os.WriteFile(started, nil, 0o600)
			}
			return i, nil
		})
		of(endless.Count(ctx)).failsWith(t, context.Canceled)
		of(iskra.Range(app, 0, 10, 4).Count(t.Context())).is(t, 10)

		of(0, app.Close()).ok(t)
		of(os.ReadDir(scratch)).is(t, nil)
		of(endless.Count(t.Context())).fails(t, here(), "closed")
	}
}

func TestALoopDoesNotEndNormallyAfterACancellation(t *testing.T) {
	app, dir := start(t, "local[1]"), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	cancelJob = cancel
	quits := iskra.MapPartitions(iskra.Range(app, 0, 1, 1), func(t *iskra.Task, _ iter.Seq[int], _ func(int) bool) error {
		cancelJob()
		<-t.Context().Done()
		return nil
	})
	of(0, quits.ForeachPartition(ctx, func(_ *iskra.Task, in iter.Seq[int]) error {
		in(func(int) bool { return true })
		return os.WriteFile(filepath.Join(dir, "committed"), nil, 0o600)
	})).failsWith(t, context.Canceled)
	of(iskra.Range(app, 0, 1, 1).Count(t.Context())).is(t, 1) // which waits for the only slot
	of(os.ReadDir(dir)).is(t, nil)
}

// cancelJob lets a task under a local master cancel its own job.
var cancelJob func()
