package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/deploy"
	"github.com/iskra-go/iskra/internal/cluster/executor"
	"github.com/iskra-go/iskra/internal/net/rpc"
	"github.com/iskra-go/iskra/internal/store"
)

// InProcess is the provider behind local. Its one executor is never replaced.
type InProcess struct {
	start   func()
	stop    context.CancelFunc
	running sync.WaitGroup
}

// NewInProcess makes a provider whose executor joins the driver's node and keeps its files under dir.
func NewInProcess(app deploy.Application, dir string, driver *rpc.Node, stores *store.Driver) (*InProcess, error) {
	const id = "local"
	dir = filepath.Join(dir, "executor-"+id)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	session := &executor.Session{
		Options: store.ExecutorOptions{
			Conf: app.Conf, Logger: app.Logger, ID: id, Dir: dir,
			Memory: app.Conf.ExecutorMemory, Slots: app.Conf.Master.Cores, Driver: stores,
		},
		Connect: func(n *rpc.Node) (*rpc.Peer, error) { return n.Join(driver), nil },
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &InProcess{stop: stop}
	p.start = sync.OnceFunc(func() {
		p.running.Go(func() {
			if err := session.Run(ctx); err != nil {
				app.Notify(deploy.Fatal{Err: fmt.Errorf("the local executor failed: %w", err)})
			}
		})
	})
	return p, nil
}

// Request starts the executor, the first time that it is called.
func (p *InProcess) Request(int) { p.start() }

// Kill stops the executor.
func (p *InProcess) Kill(ident.Executor) { p.stop() }

// Close implements [deploy.Provider].
func (p *InProcess) Close() error {
	p.stop()
	p.running.Wait()
	return nil
}
