//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/stage"
	"github.com/iskra-go/iskra/internal/testing/apptest"
)

const (
	local   = "local[2]"
	cluster = "local-cluster[2,1,256]"
	// patience bounds every wait. It is reached only by a test that fails.
	patience = 2 * time.Minute
)

func TestMain(m *testing.M) {
	misbehaveOnStart()
	iskra.ServeIfExecutor()
	if name := os.Getenv(programVariable); name != "" {
		os.Exit(runProgram(name))
	}
	goleak.VerifyTestMain(m)
}

func onBothMasters(t *testing.T, f func(t *testing.T, master string)) {
	t.Run("local", func(t *testing.T) { f(t, local) })
	t.Run("cluster", func(t *testing.T) { f(t, cluster) })
}

// A rig is an App and a record of its events. At the test's end it checks that nothing is left.
type rig struct {
	testing.TB
	app   *iskra.App
	ctx   context.Context
	dir   string // local.dir
	board board

	events *event.Subscription
	mu     sync.Mutex
	seen   []event.Event
}

// options takes settings as alternating keys and values.
func options(t testing.TB, master, dir string, settings ...string) []iskra.Option {
	opts := []iskra.Option{
		iskra.WithMaster(master), iskra.WithConf("local.dir", dir), iskra.WithConf("shuffle.retry-wait", "10ms"),
		iskra.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))),
	}
	for pair := range slices.Chunk(settings, 2) {
		opts = append(opts, iskra.WithConf(pair[0], pair[1]))
	}
	return opts
}

func start(t testing.TB, master string, settings ...string) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &rig{TB: t, ctx: ctx, dir: t.TempDir(), board: board(t.TempDir())}
	var err error
	if r.app, err = iskra.Start(ctx, options(t, master, r.dir, settings...)...); err != nil {
		t.Fatal(err)
	}
	r.events = apptest.Driver(r.app).Bus().Subscribe(event.Lossless, func(rec event.Record) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.seen = append(r.seen, rec.Event)
	})
	t.Cleanup(func() {
		if err := r.app.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
		nothingLeft(t, r.dir)
	})
	return r
}

func nothingLeft(t testing.TB, dir string) {
	t.Helper()
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left in local.dir: %v", left)
	}
	if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); !errors.Is(err, syscall.ECHILD) {
		t.Errorf("a child process is left (wait gave %d, %v)", pid, err)
	}
}

// seen gives the events of one type so far that match, or all of them if match is nil.
func seen[E event.Event](r *rig, match func(E) bool) []E {
	r.events.Flush()
	r.mu.Lock()
	defer r.mu.Unlock()
	var found []E
	for _, e := range r.seen {
		if e, ok := e.(E); ok && (match == nil || match(e)) {
			found = append(found, e)
		}
	}
	return found
}

func (r *rig) ended(outcome stage.Outcome) int {
	return len(seen(r, func(e event.TaskEnd) bool { return e.Outcome == outcome }))
}

// until waits for something that happens in another process, which has no other way to say so.
func until(ctx context.Context, happened func() bool) bool {
	for pause := time.Millisecond; !happened(); pause = min(2*pause, 20*time.Millisecond) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
	return true
}

func (r *rig) until(what string, happened func() bool) {
	r.Helper()
	if !until(r.ctx, happened) {
		r.Fatalf("gave up waiting until %s", what)
	}
}

// files lists the scratch files whose names match a pattern.
func (r *rig) files(pattern string) (paths []string) {
	_ = filepath.WalkDir(r.dir, func(path string, _ fs.DirEntry, _ error) error { // files come and go meanwhile
		if ok, _ := filepath.Match(pattern, filepath.Base(path)); ok {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// usesEverySlot runs a job whose n tasks can only finish together, and returns their processes.
func (r *rig) usesEverySlot(n int) []int {
	r.Helper()
	b := board(r.TempDir())
	pids, err := iskra.Map(before(iskra.Range(r.app, 0, n, n), func(t *iskra.Task) { b.meet(t, "all", n) }),
		func(int) int { return os.Getpid() }).Collect(r.ctx)
	if err != nil {
		r.Fatalf("a job on all %d slots: %v", n, err)
	}
	return pids
}

// A board is a directory through which a test and its tasks signal one another.
type board string

// tick counts one more of something, notes the process, and returns the count.
func (b board) tick(name string) int {
	for n := 1; ; n++ {
		err := os.Symlink(strconv.Itoa(os.Getpid()), b.path(name, n))
		if err == nil {
			return n
		}
		if !errors.Is(err, fs.ErrExist) {
			panic(err)
		}
	}
}

func (b board) path(name string, n int) string {
	return filepath.Join(string(b), fmt.Sprint(name, ".", n))
}

// pid gives the process that made the nth tick, or 0.
func (b board) pid(name string, n int) int {
	text, _ := os.Readlink(b.path(name, n))
	pid, _ := strconv.Atoi(text)
	return pid
}

func (b board) count(name string) (n int) {
	for b.pid(name, n+1) != 0 {
		n++
	}
	return n
}

// wait holds a task until the count reaches n, or it is cancelled.
func (b board) wait(t *iskra.Task, name string, n int) {
	until(t.Context(), func() bool { return b.pid(name, n) != 0 })
}

func (b board) meet(t *iskra.Task, name string, n int) {
	b.tick(name)
	b.wait(t, name, n)
}

func (r *rig) waitFor(name string, n int) (pid int) {
	r.Helper()
	r.until(fmt.Sprintf("%s has happened %d times", name, n), func() bool { return r.board.pid(name, n) != 0 })
	return r.board.pid(name, n)
}

// signal is for executors that this test started.
func (r *rig) signal(pid int, s syscall.Signal) {
	r.Helper()
	if pid <= 0 || pid == os.Getpid() {
		r.Fatalf("%d is not an executor's process", pid)
	}
	if err := syscall.Kill(pid, s); err != nil {
		r.Fatal(err)
	}
}

// kill ends an executor, and returns when the driver knows.
func (r *rig) kill(pid int) {
	r.Helper()
	known := len(seen[event.ExecutorRemoved](r, nil))
	r.signal(pid, syscall.SIGKILL)
	r.until("the executor is removed", func() bool { return len(seen[event.ExecutorRemoved](r, nil)) > known })
}

func gone(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) || strings.Contains(string(stat), ") Z ")
}

// before calls f in each task before the task reads its input.
func before(r iskra.RDD[int], f func(*iskra.Task)) iskra.RDD[int] {
	return iskra.MapPartitions(r, func(t *iskra.Task, in iter.Seq[int], yield func(int) bool) error {
		f(t)
		in(yield)
		return nil
	})
}

// byKey shuffles numbers to two partitions by a key.
func byKey(r iskra.RDD[int], key func(int) int) iskra.RDD[int] {
	return iskra.Values(iskra.PartitionBy(iskra.KeyBy(r, key), iskra.HashPartitioner[int](2)))
}

func itself(n int) int { return n }

// inBackground runs an action, and returns the function that waits for it.
func inBackground[T any](ctx context.Context, action func(context.Context) (T, error)) func() (T, error) {
	var (
		v    T
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		v, err = action(ctx)
	}()
	return func() (T, error) {
		<-done
		return v, err
	}
}

// wantEachOnce checks that an action gave 0 to n-1, in any order.
func (r *rig) wantEachOnce(n int, action func() ([]int, error)) {
	r.Helper()
	got, err := action()
	if err != nil {
		r.Fatal(err)
	}
	slices.Sort(got)
	distinct := len(slices.Compact(slices.Clone(got)))
	if len(got) != n || distinct != n || got[0] != 0 || got[n-1] != n-1 {
		r.Errorf("got %d records, %d of them distinct; want each of %d once", len(got), distinct, n)
	}
}

func (r *rig) wantCount(rdd iskra.RDD[int], want int64) {
	r.Helper()
	if n, err := rdd.Count(r.ctx); n != want || err != nil {
		r.Fatalf("Count = %d, %v; want %d", n, err, want)
	}
}

func (r *rig) wantTicks(want map[string]int) {
	r.Helper()
	for name, n := range want {
		if got := r.board.count(name); got != n {
			r.Errorf("%s happened %d times, want %d", name, got, n)
		}
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q is missing from: %v", part, err)
		}
	}
}
