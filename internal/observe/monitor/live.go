package monitor

import (
	"context"
	"errors"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/logtail"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/observe/probe"
	"github.com/iskra-go/iskra/internal/observe/ui"
	"github.com/iskra-go/iskra/internal/observe/ui/status"
	"github.com/iskra-go/iskra/internal/observe/ui/web"
)

// ErrCancelled is what the action of a job that was cancelled in the UI returns. It is a [context.Canceled].
var ErrCancelled error = cancelled{}

type cancelled struct{}

func (cancelled) Error() string        { return "cancelled from the web UI" }
func (cancelled) Is(target error) bool { return errors.Is(target, context.Canceled) }

// liveUI is the [ui.Source] and the [ui.Control] of the application in this process.
type liveUI struct {
	*profiler
	id     string
	store  *status.Store
	sub    *event.Subscription
	server *web.Server
}

func (m *Monitor) startUI() error {
	c := m.Conf
	if c.UIAddress == "" {
		return nil
	}
	l := &liveUI{profiler: m.profiler, id: m.App.ID, store: status.New(status.LimitsOf(c), true)}
	l.sub = m.Bus.Subscribe(backlog, l.store.Apply)
	routes := ui.Routes(l)
	routes.Handle("GET /metrics", ui.Metrics(l.current))
	var err error
	l.server, err = web.Listen(web.Options{Address: c.UIAddress, TokenFile: c.UITokenFile, Role: "driver", Routes: routes, Logger: m.Logger})
	if err != nil {
		l.sub.Close()
		return err
	}
	m.ui = l
	return nil
}

func (l *liveUI) close() {
	l.server.Close()
	l.sub.Close()
}

// current lets the store catch up first, so that a script which asks after an action returns sees its job ended.
func (l *liveUI) current() *status.Store {
	l.sub.Flush()
	return l.store
}

func (l *liveUI) List() ([]status.Application, error) {
	return []status.Application{l.current().Overview().Application}, nil
}

func (l *liveUI) Open(_ context.Context, id string) (*ui.App, error) {
	if id != l.id {
		return nil, nil
	}
	return &ui.App{Store: l.current(), Control: l}, nil
}

func (l *liveUI) CancelJob(id ident.Job) { l.driver.CancelJob(id, ErrCancelled) }

func (l *liveUI) Probe(id ident.Executor) probe.Client { return clientOf(l.driver, id) }

func (l *liveUI) Output(ctx context.Context, id ident.Executor, stderr bool) (string, error) {
	var end logtail.Buffer
	err := l.driver.CopyOutput(ctx, &end, id, stderr)
	return end.String(), err
}

func clientOf(d Driver, id ident.Executor) probe.Client {
	return func(ctx context.Context, request []byte) ([]byte, error) { return d.Probe(ctx, id, request) }
}
