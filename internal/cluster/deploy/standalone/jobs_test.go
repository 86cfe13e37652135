package standalone_test

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/cluster/deploy"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/stage"
	"github.com/iskra-go/iskra/internal/testing/apptest"
)

const (
	// crashVariable names a file. While it exists, executors exit before they reach Start.
	crashVariable = "ISKRA_TEST_CRASH_FILE"
	// driverVariable makes the binary a driver, and names its job's directory.
	driverVariable = "ISKRA_TEST_DRIVER_DIR"
)

func isExecutor() bool {
	b, _ := deploy.ReadBootstrap()
	return b != nil
}

// An application is an App and counts of its events.
type application struct {
	*iskra.App
	t      *testing.T
	events *event.Subscription

	mu     sync.Mutex
	counts counts
}

type counts struct {
	failures, fetchFailures, lostTasks int
	remoteBytes                        int64
}

func startApplication(t *testing.T, target standalone.Target, settings ...string) (*application, error) {
	opts := []iskra.Option{
		iskra.WithMaster("iskra://" + target.Addr), iskra.WithLogger(testLogger(t, "driver")),
		iskra.WithConf("secret-file", target.SecretFile), iskra.WithConf("local.dir", t.TempDir()), iskra.WithConf("executor.timeout", testTimeout.String()),
	}
	for i := 0; i < len(settings); i += 2 {
		opts = append(opts, iskra.WithConf(settings[i], settings[i+1]))
	}
	started, err := iskra.Start(t.Context(), opts...)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { started.Close() })
	app := &application{App: started, t: t}
	app.events = apptest.Driver(started).Bus().Subscribe(event.Lossless, func(r event.Record) {
		app.mu.Lock()
		defer app.mu.Unlock()
		if end, ok := r.Event.(event.TaskEnd); ok {
			app.counts.remoteBytes += end.Metrics.ShuffleRemoteBytes
			switch end.Outcome {
			case stage.Failed:
				app.counts.failures++
			case stage.FetchFailed:
				app.counts.fetchFailures++
			case stage.Lost:
				app.counts.lostTasks++
			}
		}
	})
	return app, nil
}

func (a *application) id() string { return apptest.Driver(a.App).AppID() }

func (a *application) seen() counts {
	a.events.Flush()
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.counts
}

// The job sums the numbers below records by their remainder.
const (
	records  = 60_000
	keys     = 1000
	mapTasks = 6
	reducers = 6
)

// A job is a shuffle whose tasks leave a file when they start, and can be held at a gate.
type job struct {
	t      *testing.T
	dir    string
	mapped iskra.RDD[int]
	sums   iskra.RDD[iskra.Pair[int, int]]
}

// The two places at which a job's tasks are counted and held.
const (
	mapping  = "map"
	reducing = "reduce"
)

// checkpoint passes records on, once the gate of its phase is open.
func checkpoint[T any](dir, phase string) func(*iskra.Task, iter.Seq[T], func(T) bool) error {
	return iskra.Bind([2]string{dir, phase}, func(at [2]string) func(*iskra.Task, iter.Seq[T], func(T) bool) error {
		return func(t *iskra.Task, in iter.Seq[T], yield func(T) bool) error {
			if err := os.WriteFile(filepath.Join(at[0], fmt.Sprintf("%s-%d-%d", at[1], t.ID(), os.Getpid())), nil, 0o600); err != nil {
				return err
			}
			for t.Context().Err() == nil {
				if _, err := os.Stat(filepath.Join(at[0], "hold-"+at[1])); err != nil {
					in(yield)
					return nil
				}
				time.Sleep(10 * time.Millisecond)
			}
			return t.Context().Err()
		}
	})
}

func newJob(app *iskra.App, dir string) *job {
	j := &job{dir: dir, mapped: iskra.MapPartitions(iskra.Range(app, 0, records, mapTasks), checkpoint[int](dir, mapping))}
	pairs := iskra.MapToPair(j.mapped, func(n int) (int, int) { return n % keys, n })
	sums := iskra.ReduceByKey(pairs, func(a, b int) int { return a + b }, iskra.Partitions(reducers))
	j.sums = iskra.MapPartitions(sums, checkpoint[iskra.Pair[int, int]](dir, reducing))
	return j
}

func (a *application) newJob() *job {
	j := newJob(a.App, a.t.TempDir())
	j.t = a.t
	return j
}

// begin runs the job in the background, and returns a function that waits for the right answer.
func (j *job) begin() (finish func()) {
	ctx, cancel := context.WithTimeout(j.t.Context(), testTimeout)
	var got map[int]int
	done := make(chan error, 1)
	go func() {
		defer cancel()
		var err error
		got, err = iskra.CollectMap(ctx, j.sums)
		done <- err
	}()
	return func() {
		j.t.Helper()
		check(j.t, <-done)
		want := map[int]int{}
		for n := range records {
			want[n%keys] += n
		}
		if !maps.Equal(got, want) {
			j.t.Fatalf("the job's answer is wrong: %d keys, and key 1 has %d; want %d and %d", len(got), got[1], len(want), want[1])
		}
	}
}

func (j *job) run() {
	j.t.Helper()
	j.begin()()
}

// started counts the attempts that have reached a phase.
func (j *job) started(phase string) int {
	paths, _ := filepath.Glob(filepath.Join(j.dir, phase+"-*"))
	return len(paths)
}

func (j *job) wantMaps(n int) {
	j.t.Helper()
	if got := j.started(mapping); got != n {
		j.t.Errorf("%d map tasks have run, want %d", got, n)
	}
}

func (j *job) hold(phase string) {
	check(j.t, os.WriteFile(filepath.Join(j.dir, "hold-"+phase), nil, 0o600))
}

func (j *job) release(phase string) { check(j.t, os.Remove(filepath.Join(j.dir, "hold-"+phase))) }

// beginHeld returns once n tasks wait at the phase's gate.
func (j *job) beginHeld(phase string, n int) (finish func()) {
	j.t.Helper()
	before := j.started(phase)
	j.hold(phase)
	finish = j.begin()
	eventually(j.t, fmt.Sprintf("%d %s tasks are running", n, phase), func() bool { return j.started(phase) >= before+n })
	return finish
}

// spread runs the maps on n executors at once, and returns with n reducers at their gate, about to fetch.
func (j *job) spread(n int) (finish func()) {
	j.t.Helper()
	j.hold(reducing)
	finish = j.beginHeld(mapping, n)
	j.release(mapping)
	eventually(j.t, "the reducers are running", func() bool { return j.started(reducing) >= n })
	return finish
}

// runOn runs the whole job with its maps spread over n executors.
func (j *job) runOn(n int) {
	j.t.Helper()
	finish := j.beginHeld(mapping, n)
	j.release(mapping)
	finish()
}

// runDoomedDriver runs a job that the test holds until it has killed this process.
func runDoomedDriver(dir string) {
	app, err := iskra.Start(context.Background())
	if err == nil {
		_, err = newJob(app, dir).sums.Count(context.Background())
	}
	fmt.Fprintln(os.Stderr, "the driver was not killed:", err)
	os.Exit(1)
}
