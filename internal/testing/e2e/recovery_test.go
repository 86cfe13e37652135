//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/stage"
)

const records = 10_000

// counted ticks name0, name1 and so on as its partitions are computed. The first two are
// computed at the same time, so on a cluster they are on different executors.
func counted(b board, name string, r iskra.RDD[int]) iskra.RDD[int] {
	return before(r, func(t *iskra.Task) {
		b.tick(fmt.Sprint(name, t.Partition()))
		b.meet(t, name, 2)
	})
}

// holdSecond keeps partition 1 from reading its input until the board says "go".
func holdSecond(b board, r iskra.RDD[int]) iskra.RDD[int] {
	return before(r, func(t *iskra.Task) {
		b.tick(fmt.Sprint("r", t.Partition()))
		if t.Partition() == 1 {
			b.wait(t, "go", 1)
		}
	})
}

func (r *rig) waitForSuccesses(n int) {
	r.Helper()
	r.until(fmt.Sprint(n, " tasks have succeeded"), func() bool { return r.ended(stage.Succeeded) >= n })
}

// output finds the data file of a map, which only one shuffle may have written.
func (r *rig) output(mapIndex int) string {
	r.Helper()
	paths := r.files(fmt.Sprintf("shuffle-*-%d-*.data", mapIndex))
	if len(paths) != 1 {
		r.Fatalf("map %d has the files %v", mapIndex, paths)
	}
	return paths[0]
}

func (r *rig) deleteOutput(mapIndex int) {
	r.Helper()
	if err := os.Remove(r.output(mapIndex)); err != nil {
		r.Fatal(err)
	}
}

// handOver is Collect by way of RunJob, whose results cannot be taken back.
func handOver(r iskra.RDD[int], delivered func()) func(context.Context) ([]int, error) {
	return func(ctx context.Context) (all []int, err error) {
		err = iskra.RunJob(ctx, r, nil,
			func(_ *iskra.Task, in iter.Seq[int]) ([]int, error) { return slices.Collect(in), nil },
			func(_ int, part []int) {
				all = append(all, part...)
				delivered()
			})
		return all, err
	}
}

func TestFetchFailureRerunsOnlyWhatIsMissing(t *testing.T) {
	onBothMasters(t, func(t *testing.T, master string) {
		r := start(t, master, "task.max-failures", "1")
		b := r.board
		rdd := holdSecond(b, byKey(counted(b, "m", iskra.Range(r.app, 0, records, 2)), itself))
		job := inBackground(r.ctx, handOver(rdd, func() { b.tick("delivered") }))

		r.waitFor("delivered", 1)
		r.deleteOutput(0)
		b.tick("go")

		r.wantEachOnce(records, job)
		r.wantTicks(map[string]int{"m0": 2, "m1": 1, "r0": 1, "r1": 2, "delivered": 2})
	})
}

// Two applications number their shuffles and tasks alike, so their files have the same names.
func TestMapOutputOfAnotherRunIsRejected(t *testing.T) {
	saved := map[string][]byte{}
	// run shuffles the numbers from base on, and then gives map 0's files to visit.
	run := func(base int, visit func(path, suffix string) error) (*rig, iskra.RDD[int]) {
		r := start(t, "local[1]")
		shuffled := byKey(iskra.Range(r.app, base, base+records, 2), func(n int) int { return n - base })
		r.wantCount(shuffled, records)
		stem := strings.TrimSuffix(r.output(0), ".data")
		for _, suffix := range []string{".data", ".index"} {
			if err := visit(stem+suffix, suffix); err != nil {
				t.Fatal(err)
			}
		}
		return r, shuffled
	}
	run(records, func(path, suffix string) (err error) {
		saved[suffix], err = os.ReadFile(path)
		return err
	})
	r, shuffled := run(0, func(path, suffix string) error { return os.WriteFile(path, saved[suffix], 0o600) })

	r.wantEachOnce(records, inBackground(r.ctx, shuffled.Collect))
	if r.ended(stage.FetchFailed) == 0 {
		t.Error("no task refused the files")
	}
}

func TestRepartitionAfterALostExecutor(t *testing.T) {
	r := start(t, cluster)
	b := r.board
	shuffled := counted(b, "m", byKey(iskra.Range(r.app, 0, records, 2), itself))
	job := inBackground(r.ctx, holdSecond(b, shuffled.Repartition(2)).Collect)

	r.waitForSuccesses(5)
	r.kill(b.pid("m0", 1))
	b.tick("go")

	r.wantEachOnce(records, job)
	r.wantTicks(map[string]int{"m0": 2, "r0": 1})
}

func random(int) int { return rand.Int() }

// iskra has no way to declare a stage nondeterministic, and needs none: the digests find it out.
func TestMiddleStageIsRolledBack(t *testing.T) {
	r := start(t, cluster)
	b := r.board
	x := byKey(counted(b, "x", iskra.Range(r.app, 0, records, 2)), random)
	job := inBackground(r.ctx, byKey(holdSecond(b, x), itself).Collect)

	r.waitForSuccesses(3)
	r.deleteOutput(1)
	b.tick("go")

	r.wantEachOnce(records, job)
	r.wantTicks(map[string]int{"x1": 2, "r0": 2})
}

func TestRandomKeys(t *testing.T) {
	lose := func(t *testing.T, action func(iskra.RDD[int]) func(context.Context) ([]int, error)) (*rig, func() ([]int, error)) {
		r := start(t, cluster)
		b := r.board
		job := inBackground(r.ctx, action(holdSecond(b, byKey(counted(b, "m", iskra.Range(r.app, 0, records, 2)), random))))
		r.waitForSuccesses(3)
		r.kill(b.pid("m0", 1))
		b.tick("go")
		return r, job
	}
	t.Run("results are rolled back", func(t *testing.T) {
		r, job := lose(t, func(rdd iskra.RDD[int]) func(context.Context) ([]int, error) { return rdd.Collect })
		r.wantEachOnce(records, job)
		r.wantTicks(map[string]int{"m0": 2, "m1": 1, "r0": 2})
	})
	t.Run("results have left", func(t *testing.T) {
		_, job := lose(t, func(rdd iskra.RDD[int]) func(context.Context) ([]int, error) { return handOver(rdd, func() {}) })
		_, err := job()
		wantError(t, err, "PartitionBy at harness_test.go")
		if !errors.Is(err, stage.ErrRolledBack) {
			t.Errorf("got %v", err)
		}
	})
}

func TestFetchFailureCannotBeSwallowed(t *testing.T) {
	for name, react := range map[string]func(recovered any) error{
		"dropped": func(any) error { return nil },
		"wrapped": func(recovered any) error { return fmt.Errorf("mine: %v", recovered) },
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, cluster, "task.max-failures", "1")
			shuffled := byKey(iskra.Range(r.app, 0, records, 2), itself)
			r.wantCount(shuffled, records)
			r.deleteOutput(1)

			careless := iskra.MapPartitions(shuffled, func(_ *iskra.Task, in iter.Seq[int], yield func(int) bool) (err error) {
				defer func() {
					if recovered := recover(); recovered != nil {
						err = react(recovered)
					}
				}()
				in(yield)
				return nil
			})
			r.wantEachOnce(records, inBackground(r.ctx, careless.Collect))
			if r.ended(stage.FetchFailed) == 0 {
				t.Error("no task reported the fetch failure")
			}
		})
	}
}

func TestEveryExecutorDies(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"silently": syscall.SIGSTOP, "with its connection": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			r := start(t, cluster, "executor.timeout", "2s")
			b := r.board
			held := before(byKey(iskra.Range(r.app, 0, records, 2), itself), func(t *iskra.Task) { b.meet(t, "reduce", 3) })
			job := inBackground(r.ctx, held.Collect)

			first, second := r.waitFor("reduce", 1), r.waitFor("reduce", 2)
			r.signal(first, signal)
			r.signal(second, signal)

			r.wantEachOnce(records, job)
			r.until("both are gone", func() bool { return gone(first) && gone(second) })
		})
	}
	t.Run("and none can be had", func(t *testing.T) {
		faults := misbehaveLater(t, "hang")
		r := start(t, cluster, "scheduler.no-executors-timeout", "100ms")
		pids := r.usesEverySlot(2)
		faults.tick("on")
		r.kill(pids[0])
		r.kill(pids[1])

		_, err := iskra.Range(r.app, 0, 2, 2).Count(r.ctx)
		wantError(t, err, "recovery_test.go", "no executors")
	})
}

// The driver does not wait for the executor to wake: it closes the connection and has the
// process killed, so nothing that the executor goes on to say can be heard.
func TestFrozenExecutor(t *testing.T) {
	r := start(t, cluster, "executor.timeout", "2s")
	b := r.board
	job := inBackground(r.ctx, holdSecond(b, byKey(counted(b, "m", iskra.Range(r.app, 0, records, 2)), itself)).Collect)

	r.waitForSuccesses(3)
	frozen := r.waitFor("r1", 1)
	r.signal(frozen, syscall.SIGSTOP)
	b.tick("go")

	r.wantEachOnce(records, job)
	r.until("the frozen executor is gone", func() bool { return gone(frozen) })
	if b.pid("r1", 2) == frozen || r.ended(stage.Lost) == 0 {
		t.Error("its task did not run elsewhere")
	}
}

func TestTerminatedExecutorHandsOverItsData(t *testing.T) {
	r := start(t, cluster)
	b := r.board
	shuffled := byKey(counted(b, "m", iskra.Range(r.app, 0, records, 2)), itself)
	cached := counted(b, "c", iskra.Range(r.app, 0, records, 2)).Cache()
	r.wantCount(shuffled, records)
	r.wantCount(cached, records)

	leaving := b.pid("m0", 1)
	r.signal(leaving, syscall.SIGTERM)
	r.until("it has left", func() bool { return gone(leaving) })

	r.wantEachOnce(records, inBackground(r.ctx, shuffled.Collect))
	r.wantEachOnce(records, inBackground(r.ctx, cached.Collect))
	r.wantTicks(map[string]int{"m": 2, "c": 2})
	r.usesEverySlot(2)
}

func TestDynamicAllocationShrinksAndGrows(t *testing.T) {
	r := start(t, cluster, "dynamic-allocation", "true", "dynamic-allocation.idle-timeout", "200ms", "dynamic-allocation.backlog-timeout", "10ms")
	for range 2 {
		pids := r.usesEverySlot(2)
		r.until("idle executors are released", func() bool { return gone(pids[0]) && gone(pids[1]) })
	}
}
