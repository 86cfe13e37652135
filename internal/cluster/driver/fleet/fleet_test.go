package fleet

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/deploy"
	"github.com/iskra-go/iskra/internal/sched"
)

// A rig is a fleet's provider and its clock.
type rig struct {
	*Fleet
	t       *testing.T
	calls   []string
	timers  map[time.Duration]func() // the latest of each length
	failure error
}

const startTimeout = 7 * time.Second

func start(t *testing.T, target int) *rig {
	c, err := conf.Load(map[string]string{
		"master": "local-cluster[2,1,64]", "executor.max-failures": "2", "executor.start-timeout": startTimeout.String(),
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, timers: map[time.Duration]func(){}}
	r.Fleet = New(Options{
		Conf: c, Provider: r,
		After:  func(d time.Duration, f func()) *time.Timer { r.timers[d] = f; return time.NewTimer(d) },
		Log:    func(slog.Level, string, ...any) {},
		Failed: func(cause error) { r.failure = cause },
	})
	r.Start(target)
	r.expect(fmt.Sprint("request ", target))
	return r
}

func (r *rig) Request(total int)      { r.calls = append(r.calls, fmt.Sprint("request ", total)) }
func (r *rig) Kill(id ident.Executor) { r.calls = append(r.calls, "kill "+string(id)) }
func (r *rig) Close() error           { return nil }

// expect checks the calls to the provider since the last check.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	r.KillRemoved()
	if !slices.Equal(r.calls, want) {
		r.t.Errorf("the provider got %q, want %q", r.calls, want)
	}
	r.calls = nil
}

func TestReadyWaitsForEveryLocalExecutor(t *testing.T) {
	r := start(t, 2)
	r.Registered("1")
	if len(r.Ready()) > 0 {
		t.Fatal("it is ready with one of two")
	}
	r.Registered("2")
	if err := <-r.Ready(); err != nil {
		t.Error(err)
	}
}

func TestExecutorThatNeverRegistersFailsTheStart(t *testing.T) {
	r := start(t, 1)
	r.Launched("1")
	r.timers[startTimeout]()
	r.expect("request 0", "kill 1")
	if err := <-r.Ready(); err == nil || !strings.Contains(err.Error(), "executor.start-timeout") || r.Admits("1") {
		t.Errorf("got %v, and it may still register: %v", err, r.Admits("1"))
	}
}

func TestReplacementIsExtraUntilTheOldOneGoes(t *testing.T) {
	r := start(t, 1)
	r.Registered("1")
	r.RequestReplacement("1")
	r.expect("request 2")
	r.Registered("2")
	r.Remove("1")
	r.expect("request 1", "kill 1")
}

func TestCrashLoopEnds(t *testing.T) {
	r := start(t, 2)
	r.Registered("1")
	r.Registered("2")
	r.Remove("2")
	r.Exited(deploy.Exited{Executor: "3"})
	r.TaskReported()
	r.Exited(deploy.Exited{Executor: "4"})
	r.expect("kill 2")

	r.Exited(deploy.Exited{Executor: "5"})
	r.expect("request 1") // it makes do with the one that runs

	r.Remove("1")
	r.Exited(deploy.Exited{Executor: "6"})
	r.SetTarget(3)
	r.expect("request 0", "kill 1")
	if !errors.Is(r.failure, sched.ErrNoExecutors) {
		t.Errorf("the fleet failed with %v", r.failure)
	}
}
