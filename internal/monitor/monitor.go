// Package monitor attaches progress bars, the web UI and the event log to a driver.
//
// All of them read the event bus, so none can hold up the scheduler. When none is
// turned on, nothing subscribes and nothing runs.
package monitor

import (
	"context"
	"log/slog"

	"github.com/iskra-go/iskra/internal/event"
	"github.com/iskra-go/iskra/internal/ident"
)

// Driver is what the UI asks of the driver. Any goroutine may call it.
type Driver interface {
	// CancelJob ends a running job, whose action returns cause. It does nothing if the job has ended.
	CancelJob(id ident.Job, cause error)
	// Probe returns what the executor's probe.Probe answers to the request.
	Probe(ctx context.Context, executor ident.Executor, request []byte) ([]byte, error)
}

// Options say what to attach to.
type Options struct {
	Bus    *event.Bus
	Driver Driver
	Logger *slog.Logger
	// App is posted as the first event.
	App event.AppStart
}

// Monitor is whatever watches one application.
type Monitor struct {
	bus *event.Bus
}

// Attach starts what the settings turn on and posts [event.AppStart]. Call it before any other event.
func Attach(o Options) (*Monitor, error) {
	o.Bus.Post(o.App)
	return &Monitor{bus: o.Bus}, nil
}

// Quiesce collects what is still wanted from the executors. Call it before stopping them.
func (m *Monitor) Quiesce() {}

// Close posts [event.AppEnd], finishes the event log and stops the UI. Call it after every other event.
func (m *Monitor) Close() error {
	m.bus.Post(event.AppEnd{})
	return nil
}
