// Package monitor attaches progress bars, the web UI and the event log to a driver.
//
// All of them read the event bus, so none can hold up the scheduler. When none is
// turned on, nothing subscribes and nothing runs.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/observe/event/eventlog"
	"github.com/iskra-go/iskra/internal/observe/progress"
)

const (
	// backlog is over a second's events at the scheduler's top speed, and some 50 MiB.
	backlog = 1 << 18
	// closeTimeout keeps a hung disk under the event log from hanging the application.
	closeTimeout = 30 * time.Second
)

// Driver is what the UI asks of the driver. Any goroutine may call it.
type Driver interface {
	// CancelJob ends a running job, whose action returns cause. It does nothing if the job has ended.
	CancelJob(id ident.Job, cause error)
	// Probe returns what the executor's probe.Probe answers to the request.
	Probe(ctx context.Context, executor ident.Executor, request []byte) ([]byte, error)
	// CopyOutput writes the end of the executor's standard output, or of its standard error.
	CopyOutput(ctx context.Context, w io.Writer, executor ident.Executor, stderr bool) error
}

// Options say what to attach to.
type Options struct {
	Conf   *conf.Config
	Bus    *event.Bus
	Driver Driver
	Logger *slog.Logger
	// App needs its ID and Pools. It is completed from Conf and posted as the first event.
	App event.AppStart
}

// Monitor is whatever watches one application. Each part is nil unless it is turned on.
type Monitor struct {
	Options
	bars     *progress.Bars
	profiler *profiler
	ui       *liveUI
	closeLog func()
}

// Attach starts what the settings turn on and posts [event.AppStart]. Call it before any other event.
func Attach(o Options) (*Monitor, error) {
	m := &Monitor{Options: o}
	c := o.Conf
	if c.UIProfile && c.UIAddress == "" && c.EventLogDir == "" {
		return nil, errors.New("setting ui.profile: the profiles would have nowhere to go; set ui.address or event-log.dir too")
	}
	if c.UIAddress != "" || c.UIProfile {
		m.profiler = startProfiler(o.Bus, o.Driver, o.Logger, c.UIProfile)
	}
	if err := m.startUI(); err != nil {
		m.stop()
		return nil, fmt.Errorf("setting ui.address: %w", err)
	}
	if err := m.startLog(); err != nil {
		m.stop()
		return nil, fmt.Errorf("setting event-log.dir: %w", err)
	}
	if c.Progress == "true" || c.Progress == "auto" && progress.IsTerminal() {
		m.bars = progress.Start(o.Bus, progress.Stderr)
	}
	if o.Bus.Active() {
		o.Bus.Post(describeApp(o.App, c))
	}
	if m.ui != nil {
		// Not through the logger, which may be quiet, or may be somewhere that a token should not go.
		fmt.Fprintln(progress.Stderr, "iskra: the UI is at", m.ui.server.Invitation())
	}
	return m, nil
}

func (m *Monitor) startLog() error {
	dir := m.Conf.EventLogDir
	if dir == "" {
		return nil
	}
	if strings.Contains(dir, "://") {
		return errors.New("a log is appended to as it goes, which an object store cannot do; give a local or mounted directory")
	}
	w, err := eventlog.Create(dir, m.App.ID, func(err error) {
		m.Logger.Warn("the event log ends here, and the application goes on", "error", err)
	})
	if err != nil {
		return fmt.Errorf("%w; give a directory that this user can write to", err)
	}
	sub := m.Bus.Subscribe(backlog, w.Write)
	m.closeLog = func() {
		sub.Close()
		w.Close()
	}
	return nil
}

// URL is the address of the UI, with its token, or empty if there is no UI.
func (m *Monitor) URL() string {
	if m.ui == nil {
		return ""
	}
	return m.ui.server.URL()
}

// JobEnded clears the job's progress bars. Call it after posting [event.JobEnd] and before the action returns.
func (m *Monitor) JobEnded() {
	if m.bars != nil {
		m.bars.Settle()
	}
}

// Quiesce collects what is still wanted from the executors. Call it before stopping them.
func (m *Monitor) Quiesce() {
	if m.profiler != nil {
		m.profiler.close()
	}
}

// Close posts [event.AppEnd], finishes the event log and stops the UI. Call it once, after every other event.
func (m *Monitor) Close() error {
	m.Quiesce()
	m.Bus.Post(event.AppEnd{})
	m.stop()
	if m.closeLog == nil {
		return nil
	}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		m.closeLog()
	}()
	select {
	case <-closed:
		return nil
	case <-time.After(closeTimeout):
		return fmt.Errorf("the event log in %s is unfinished: its disk did not answer within %v", m.Conf.EventLogDir, closeTimeout)
	}
}

func (m *Monitor) stop() {
	m.Quiesce()
	if m.bars != nil {
		m.bars.Close()
	}
	if m.ui != nil {
		m.ui.close()
	}
}
