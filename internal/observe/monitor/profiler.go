package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/observe/ui"
)

const (
	// A process's profile can be read only by ending it, so recording is a series of short ones.
	profileWindow  = 2 * time.Second
	profileTimeout = 5 * time.Second
	profileFanOut  = 32
)

// profiler keeps the executors' CPU profilers on or off, and posts what they gather.
type profiler struct {
	bus    *event.Bus
	driver Driver
	logger *slog.Logger
	sub    *event.Subscription

	nudge, stop, done chan struct{}
	closing           sync.Once

	mu        sync.Mutex
	state     ui.Profiling
	executors map[ident.Executor]bool // whether each may be recording
}

func startProfiler(bus *event.Bus, d Driver, logger *slog.Logger, recording bool) *profiler {
	p := &profiler{
		bus: bus, driver: d, logger: logger, state: ui.Profiling{Recording: recording}, executors: map[ident.Executor]bool{},
		nudge: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{}),
	}
	p.sub = bus.Subscribe(backlog, p.apply)
	go p.run()
	return p
}

func (p *profiler) apply(r event.Record) {
	switch e := r.Event.(type) {
	case event.ExecutorAdded:
		p.change(func() { p.executors[e.Executor] = false })
	case event.ExecutorRemoved:
		p.change(func() { delete(p.executors, e.Executor) })
	}
}

func (p *profiler) Profiling() ui.Profiling {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

func (p *profiler) SetProfiling(on bool) { p.change(func() { p.state = ui.Profiling{Recording: on} }) }

func (p *profiler) change(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	select {
	case p.nudge <- struct{}{}:
	default:
	}
}

// close gathers the last samples. It may be called more than once.
func (p *profiler) close() {
	p.closing.Do(func() {
		p.sub.Close()
		close(p.stop)
		<-p.done
	})
}

func (p *profiler) run() {
	defer close(p.done)
	tick := time.NewTicker(profileWindow)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			p.visit(true)
		case <-p.nudge:
			p.visit(false)
		case <-p.stop:
			p.SetProfiling(false)
			p.visit(false)
			return
		}
	}
}

// visit brings each executor to the wanted state. With gather it also ends the window of those that are recording.
func (p *profiler) visit(gather bool) {
	p.mu.Lock()
	record := p.state.Recording
	executors := maps.Clone(p.executors)
	p.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), profileTimeout)
	defer cancel()
	var asks errgroup.Group
	asks.SetLimit(profileFanOut)
	for _, id := range slices.Sorted(maps.Keys(executors)) {
		if recording := executors[id]; recording != record || recording && gather {
			asks.Go(func() error { return p.ask(ctx, id, record) })
		}
	}
	err := asks.Wait()

	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case err != nil && record:
		if p.state.Problem == "" {
			p.logger.Warn("a CPU profile is missing", "error", err)
		}
		p.state.Problem = err.Error()
	case gather:
		p.state.Problem = ""
	}
}

func (p *profiler) ask(ctx context.Context, id ident.Executor, record bool) error {
	profiles, err := clientOf(p.driver, id).Profile(ctx, record)
	for _, profile := range profiles {
		profile.Executor = id
		p.bus.Post(profile)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, alive := p.executors[id]; !alive {
		return nil
	}
	// After an error the request may or may not have arrived, so the executor is asked again.
	p.executors[id] = record || err != nil
	if err != nil {
		return fmt.Errorf("executor %s: %w", id, err)
	}
	return nil
}
