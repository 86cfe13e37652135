//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/stage"
	"github.com/iskra-go/iskra/internal/testing/apptest"
)

func (r *rig) wantNoExecutorLost() {
	r.Helper()
	if lost := seen[event.ExecutorRemoved](r, nil); len(lost) > 0 {
		r.Errorf("executors were lost: %v", lost)
	}
}

func taskError(t *testing.T, err error) *iskra.TaskError {
	t.Helper()
	failed, ok := errors.AsType[*iskra.TaskError](err)
	if !ok {
		t.Fatalf("got %v, want a TaskError", err)
	}
	return failed
}

func TestNoPartitions(t *testing.T) {
	onBothMasters(t, func(t *testing.T, master string) {
		r := start(t, master)
		none := iskra.FromSplits(r.app, func(context.Context) ([]iskra.Split[int], error) { return nil, nil },
			func(*iskra.Task, int, func(int) bool) error { return errors.New("there is no split to read") })
		r.wantCount(none, 0)
		r.wantCount(byKey(none, itself), 0)
	})
}

func TestPanicsInTheDriver(t *testing.T) {
	r := start(t, "local-cluster[2,2,256]")
	b, driverPid := r.board, os.Getpid()
	beside := inBackground(r.ctx, before(iskra.Range(r.app, 0, 5, 1), func(t *iskra.Task) { b.meet(t, "beside", 2) }).Collect)
	r.waitFor("beside", 1)

	_, err := handOver(iskra.Range(r.app, 0, 4, 2), func() { panic("in the handler") })(r.ctx)
	wantError(t, err, "in the handler")

	sum := iskra.NewAccumulator(r.app, "sum", 0, func(a, b int) int {
		if os.Getpid() == driverPid {
			panic("in the merge")
		}
		return a + b
	})
	wantError(t, iskra.Range(r.app, 0, 4, 2).Foreach(r.ctx, func(n int) error { sum.Add(n); return nil }), "in the merge")

	_, err = iskra.FromSplits(r.app, func(context.Context) ([]iskra.Split[int], error) { panic("in the listing") },
		func(*iskra.Task, int, func(int) bool) error { return nil }).Count(r.ctx)
	wantError(t, err, "in the listing")

	b.tick("beside")
	r.wantEachOnce(5, beside)
	r.usesEverySlot(4)
}

func TestPanicsThenSucceeds(t *testing.T) {
	onBothMasters(t, func(t *testing.T, master string) {
		r := start(t, master)
		b := r.board
		r.wantCount(before(iskra.Range(r.app, 0, 9, 1), func(t *iskra.Task) {
			if t.Attempt() < 3 {
				panic("not yet")
			}
		}), 9)

		_, err := before(iskra.Range(r.app, 0, 2, 2), func(t *iskra.Task) {
			b.meet(t, "started", 2)
			if t.Partition() == 1 {
				panic(fmt.Sprint("attempt ", t.Attempt()))
			}
			<-t.Context().Done()
			b.tick("cancelled")
		}).Count(r.ctx)
		failed := taskError(t, err)
		wantError(t, err, "attempt 3", "harness_test.go")
		if failed.Attempts != 4 || failed.Partition != 1 || !strings.Contains(failed.Stack, "tasks_test.go") {
			t.Errorf("got %+v", *failed)
		}
		r.waitFor("cancelled", 1)
		r.usesEverySlot(2)
		r.wantNoExecutorLost()
	})
}

func TestWhichEndingsCount(t *testing.T) {
	t.Run("removed on purpose", func(t *testing.T) {
		r := start(t, "local-cluster[1,1,256]", "executor.drain-timeout", "0s")
		b := r.board
		job := inBackground(r.ctx, before(iskra.Range(r.app, 0, 5, 1), func(t *iskra.Task) { b.meet(t, "run", 11) }).Collect)
		for n := range 10 {
			r.signal(r.waitFor("run", n+1), syscall.SIGTERM)
		}
		r.wantEachOnce(5, job)
	})
	t.Run("crashes", func(t *testing.T) {
		r := start(t, "local-cluster[1,2,256]")
		b := r.board
		neighbour := inBackground(r.ctx, before(iskra.Range(r.app, 0, 5, 1), func(t *iskra.Task) {
			if b.tick("neighbour") == 1 {
				<-t.Context().Done()
			}
		}).Collect)
		r.waitFor("neighbour", 1)

		_, err := before(iskra.Range(r.app, 0, 1, 1), func(*iskra.Task) {
			fmt.Fprintln(os.Stderr, "last words")
			syscall.Exit(3)
		}).Count(r.ctx)
		wantError(t, taskError(t, err), "exit status 3", "last words")
		r.wantEachOnce(5, neighbour)
		r.usesEverySlot(2)
	})
}

func TestKilledExecutorDrawsAHintAboutMemory(t *testing.T) {
	r := start(t, cluster, "task.max-failures", "1")
	_, err := before(iskra.Range(r.app, 0, 1, 1), func(t *iskra.Task) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL) // as the kernel does
		<-t.Context().Done()
	}).Count(r.ctx)
	wantError(t, err, "signal: killed", "executor.memory (now 256MiB)")
}

func TestCrashAmongQueuedTasksBlamesTheRightOne(t *testing.T) {
	r := start(t, cluster)
	_, err := iskra.Map(iskra.Range(r.app, 0, 3000, 3000), func(n int) int {
		if n == 2000 {
			syscall.Exit(3)
		}
		return n
	}).Count(r.ctx)
	if failed := taskError(t, err); failed.Partition != 2000 {
		t.Errorf("blamed partition %d", failed.Partition)
	}
}

func TestLargeResults(t *testing.T) {
	blobs := func(app *iskra.App, n int) iskra.RDD[[]byte] {
		return iskra.Map(iskra.Range(app, 0, n, n), func(i int) []byte { return slices.Repeat([]byte{byte(i)}, 2<<20) })
	}
	t.Run("over the limit", func(t *testing.T) {
		onBothMasters(t, func(t *testing.T, master string) {
			r := start(t, master, "driver.max-result-size", "5MiB")
			if got, err := blobs(r.app, 2).Collect(r.ctx); err != nil || len(got) != 2 || got[1][2<<20-1] != 1 {
				t.Fatalf("got %d results, %v", len(got), err)
			}
			_, err := blobs(r.app, 8).Collect(r.ctx)
			wantError(t, err, "tasks_test.go", "driver.max-result-size")
			if !errors.Is(err, sched.ErrResultTooLarge) {
				t.Errorf("got %v", err)
			}
			r.usesEverySlot(2)
		})
	})
	t.Run("with accumulators and map statuses", func(t *testing.T) {
		r := start(t, cluster, "task.max-direct-result-size", "0")
		n := iskra.NewCounter(r.app, "n")
		rdd := byKey(iskra.Range(r.app, 0, records, 3), func(i int) int { n.Add(1); return i })
		r.wantEachOnce(records, inBackground(r.ctx, rdd.Collect))
		if n.Value() != records {
			t.Errorf("counted %d", n.Value())
		}
	})
}

func TestUndecodableTask(t *testing.T) {
	onBothMasters(t, func(t *testing.T, master string) {
		r := start(t, master)
		err := apptest.Driver(r.app).Run(r.ctx, stage.Job{Partitions: []int{0}, Stage: &stage.Stage{
			Steps: []stage.Step{{RDD: 1 << 40, Partitions: 1}},
			Code:  func() ([]byte, error) { return []byte("not a program"), nil },
		}})
		wantError(t, err, "cannot decode the code of stage 0", "attempt 1")
		r.usesEverySlot(2)
		r.wantNoExecutorLost()
	})
}

func TestTaskThatWillNotStop(t *testing.T) {
	onBothMasters(t, func(t *testing.T, master string) {
		r := start(t, master, "task.kill-timeout", "100ms")
		b := r.board
		defer b.tick("over")
		ctx, cancel := context.WithCancel(r.ctx)
		job := inBackground(ctx, before(iskra.Range(r.app, 0, 1, 1), func(*iskra.Task) {
			b.tick("spinning")
			until(context.Background(), func() bool { return b.count("spinning") == 0 || b.count("over") > 0 })
		}).Count)
		spinner := r.waitFor("spinning", 1)

		cancel()
		if _, err := job(); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		if pids := r.usesEverySlot(2); master == cluster && slices.Contains(pids, spinner) {
			t.Error("its executor was not replaced")
		}
	})
}

func TestCancellingOneJobSparesTheOthers(t *testing.T) {
	r := start(t, "local-cluster[1,2,256]", "task.kill-timeout", "10ms")
	b := r.board
	cached := counted(b, "c", iskra.Range(r.app, 0, records, 2)).Cache()
	shuffled := byKey(counted(b, "m", iskra.Range(r.app, 0, records, 2)), itself)
	r.wantCount(cached, records)
	r.wantCount(shuffled, records)
	bystander := inBackground(r.ctx, before(iskra.Range(r.app, 0, 1, 1), func(t *iskra.Task) {
		b.tick("bystander")
		b.wait(t, "go", 1)
	}).Collect)
	r.waitFor("bystander", 1)

	ctx, cancel := context.WithCancel(r.ctx)
	stubborn := inBackground(ctx, before(iskra.Range(r.app, 0, 1, 1), func(*iskra.Task) {
		b.tick("spinning")
		until(context.Background(), func() bool { return b.count("spinning") == 0 })
	}).Count)
	old := r.waitFor("spinning", 1)
	cancel()
	if _, err := stubborn(); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}

	// The successor takes the new work while the bystander outlasts the timeout.
	r.until("a successor has registered", func() bool {
		return len(seen(r, func(e event.ExecutorAdded) bool { return e.Executor == "2" })) > 0
	})
	if pids := r.usesEverySlot(2); slices.Contains(pids, old) {
		t.Error("the old executor was given a new task")
	}
	b.tick("go")
	r.wantEachOnce(1, bystander)
	r.until("the old executor is gone", func() bool { return gone(old) })

	r.wantEachOnce(records, inBackground(r.ctx, cached.Collect))
	r.wantEachOnce(records, inBackground(r.ctx, shuffled.Collect))
	r.wantTicks(map[string]int{"bystander": 1, "c": 2, "m": 2})
	if extra := seen(r, func(e event.ExecutorAdded) bool { return e.Executor > "2" }); len(extra) > 0 {
		t.Errorf("more than one successor was started: %v", extra)
	}
}

var processLock sync.Mutex

func TestAnAbandonedTaskThatHoldsALockHangsNoOtherJob(t *testing.T) {
	r := start(t, "local-cluster[1,2,256]", "task.kill-timeout", "10ms", "executor.drain-timeout", "2s")
	b := r.board
	shuffled := byKey(counted(b, "m", iskra.Range(r.app, 0, records, 2)), itself)
	r.wantCount(shuffled, records)
	ctx, cancel := context.WithCancel(r.ctx)
	stubborn := inBackground(ctx, before(iskra.Range(r.app, 0, 1, 1), func(*iskra.Task) {
		processLock.Lock()
		b.tick("holding")
		select {}
	}).Count)
	r.waitFor("holding", 1)
	blocked := inBackground(r.ctx, before(iskra.Range(r.app, 0, 1, 1), func(*iskra.Task) {
		b.tick("asking")
		processLock.Lock()
		defer processLock.Unlock()
	}).Collect)
	r.waitFor("asking", 1)

	cancel()
	if _, err := stubborn(); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	r.wantEachOnce(1, blocked)
	r.wantEachOnce(records, inBackground(r.ctx, shuffled.Collect))
	r.wantTicks(map[string]int{"asking": 2, "m": 2})
}

type rowError struct{ Row int }

func (e *rowError) Error() string { return fmt.Sprint("bad row ", e.Row) }

func TestTaskErrorsKeepTheirIdentity(t *testing.T) {
	onBothMasters(t, func(t *testing.T, master string) {
		r := start(t, master, "task.max-failures", "1")
		absent := string(r.board) + "/absent"
		_, err := iskra.TryMap(iskra.Range(r.app, 0, 1, 1), func(int) (int, error) {
			_, err := os.Open(absent)
			return 0, errors.Join(&rowError{7}, err)
		}).Count(r.ctx)
		if row, ok := errors.AsType[*rowError](err); !ok || row.Row != 7 || !errors.Is(err, fs.ErrNotExist) || !errors.Is(err, &rowError{7}) {
			t.Errorf("got %v", err)
		}
		if op := taskError(t, err).Op; !strings.HasPrefix(op, "TryMap at tasks_test.go:") {
			t.Errorf("Op = %q", op)
		}

		_, err = before(iskra.Range(r.app, 0, 1, 1), func(*iskra.Task) { runtime.Goexit() }).Count(r.ctx)
		wantError(t, err, "Goexit")
		r.usesEverySlot(2)
	})
}

func TestLargeStageCodeTravels(t *testing.T) {
	r := start(t, cluster, "network.max-message-size", "64KiB", "task.max-direct-result-size", "16KiB")
	table := make([]int, 100_000)
	for i := range table {
		table[i] = len(table) - 1 - i
	}
	r.wantEachOnce(len(table), inBackground(r.ctx, iskra.Map(iskra.Range(r.app, 0, len(table), 50), func(i int) int { return table[i] }).Collect))
}

func TestLocalExecution(t *testing.T) {
	r := start(t, cluster, "local-execution", "true")
	pids := iskra.Map(iskra.Range(r.app, 0, 4, 2), func(int) int { return os.Getpid() })
	if pid, err := pids.First(r.ctx); err != nil || pid != os.Getpid() {
		t.Errorf("First ran in %d, %v", pid, err)
	}
	if all, err := pids.Collect(r.ctx); err != nil || slices.Contains(all, os.Getpid()) {
		t.Errorf("Collect ran in %v, %v", all, err)
	}
	_, err := before(pids, func(*iskra.Task) { panic("here too") }).First(r.ctx)
	if failed := taskError(t, err); failed.Executor != "driver" || failed.Attempts != 4 {
		t.Errorf("got %+v", *failed)
	}
}

func TestHandlerMayRunJobsAndClose(t *testing.T) {
	onBothMasters(t, func(t *testing.T, master string) {
		r := start(t, master)
		rdd := before(iskra.Range(r.app, 0, 2, 2), func(t *iskra.Task) {
			if t.Partition() == 1 {
				<-t.Context().Done()
			}
		})
		err := iskra.RunJob(r.ctx, rdd, nil, func(_ *iskra.Task, in iter.Seq[int]) (int, error) { return len(slices.Collect(in)), nil },
			func(int, int) {
				r.wantCount(iskra.Range(r.app, 0, 7, 3), 7)
				if err := r.app.Close(); err != nil {
					t.Error(err)
				}
			})
		wantError(t, err, "tasks_test.go", "closed")
		_, err = rdd.Count(r.ctx)
		wantError(t, err, "closed")
	})
}

func TestCancelledJobKeepsTheCountsOfItsMaps(t *testing.T) {
	r := start(t, local)
	n := iskra.NewCounter(r.app, "n")
	shuffled := byKey(iskra.Range(r.app, 0, records, 2), func(i int) int { n.Add(1); return i })

	// The caller is kept from its mail until the maps are done, and then finds itself cancelled.
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	_, err := shuffled.Count(iskra.OnProgress(ctx, func(iskra.Progress) {
		r.waitForSuccesses(2)
		cancel()
	}))
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	r.wantCount(shuffled, records)
	if n.Value() != records {
		t.Errorf("counted %d", n.Value())
	}
}

func TestCleanerFreesWhatIsUnreachable(t *testing.T) {
	onBothMasters(t, func(t *testing.T, master string) {
		r := start(t, master, "cleaner.interval", "50ms")
		kept := byKey(counted(r.board, "m", iskra.Range(r.app, 0, records, 2)), itself)
		r.wantCount(kept, records)
		baseline := len(r.files("*.data"))
		for range 5 {
			r.wantCount(byKey(iskra.Range(r.app, 0, records, 2), itself), records)
		}
		r.until("only the kept shuffle has files", func() bool { return len(r.files("*.data")) == baseline })
		r.wantCount(kept, records)
		r.wantTicks(map[string]int{"m": 2})
	})
}
