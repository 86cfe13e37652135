package probe

import (
	"io"
	"log/slog"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/logtail"
	"github.com/iskra-go/iskra/internal/observe/event"
)

//go:noinline
func spin(stop *atomic.Bool) {
	for !stop.Load() {
	}
}

// work spins in a task of the stage until the test ends.
func work(t *testing.T, p *Probe, stage ident.Stage) {
	var stop atomic.Bool
	var task sync.WaitGroup
	entered := make(chan struct{})
	task.Go(func() {
		p.Enter(stage)
		defer p.Leave()
		close(entered)
		spin(&stop)
	})
	<-entered
	t.Cleanup(func() { stop.Store(true); task.Wait() })
}

func TestAProfileFindsATaskThatWasAlreadyRunning(t *testing.T) {
	p := New()
	defer p.Close()
	work(t, p, 3)
	work(t, New(), 4) // another application's
	for {
		profiles, err := Client(p.Answer).Profile(t.Context(), true)
		if err != nil {
			t.Fatal(err)
		}
		if len(profiles) > 1 || len(profiles) == 1 && profiles[0].Stage != 3 {
			t.Fatalf("got %+v, want only stage 3", profiles)
		}
		if len(profiles) == 1 && slices.ContainsFunc(profiles[0].Frames, func(f event.Frame) bool { return strings.HasSuffix(f.Function, ".spin") }) {
			return
		}
		time.Sleep(50 * time.Millisecond) // the length of the next profile
	}
}

func TestTheProfilerIsSharedPolitely(t *testing.T) {
	p := New()
	client := Client(p.Answer)
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		t.Skip("the test is being profiled")
	}
	_, err := client.Profile(t.Context(), true)
	pprof.StopCPUProfile()
	if err == nil || !strings.Contains(err.Error(), "stop the program's own profile") {
		t.Errorf("with the profiler taken, the error is %v", err)
	}

	if _, err := client.Profile(t.Context(), true); err != nil {
		t.Fatal(err)
	}
	p.Close()
	if _, err := client.Profile(t.Context(), true); err != nil {
		t.Fatal(err)
	}
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		t.Errorf("after Close: %v", err)
	}
	pprof.StopCPUProfile()
}

func TestGoroutinesOfTasksComeFirst(t *testing.T) {
	p := New()
	work(t, p, 0)
	got, err := Client(p.Answer).Goroutines(t.Context())
	if err != nil || len(got) < 2 || got[0].Stage == nil || *got[0].Stage != 0 || got[1].Stage != nil {
		t.Errorf("got %+v, %v; want one of stage 0 and then others", got, err)
	}
}

func TestLabelsCostATaskNoAllocation(t *testing.T) {
	p := New()
	if n := testing.AllocsPerRun(100, func() { p.Enter(1); p.Leave(); p.Enter(2); p.Leave() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestLogsKeepTheLastWholeLines(t *testing.T) {
	p := New()
	logger := p.Logger(slog.New(slog.DiscardHandler)).With("task", 1)
	for n := range 10_000 {
		logger.Info("step", "n", n)
	}
	log, err := Client(p.Answer).Log(t.Context())
	if err != nil || len(log) > logtail.Limit || !strings.HasPrefix(log, "time=") || !strings.HasSuffix(log, "task=1 n=9999\n") {
		t.Errorf("got %d bytes, starting %.40q, and %v", len(log), log, err)
	}
}
