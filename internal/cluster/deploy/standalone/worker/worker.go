// Package worker is the process that runs a standalone cluster's executors on one host.
//
// It does what the master says, and outlasts it: processes run on while the
// master is away, and the worker joins again with a list of them. It also serves
// their map outputs after they exit. All that it must remember across its own
// restart is in its directory:
//
//	worker.json            its id and its port
//	apps/APP/.key          the key that opens APP's map outputs, and no others
//	apps/APP/EXECUTOR/     scratch files; after the executor exits, only map outputs
//	logs/APP/              what the processes wrote
//	programs/HASH          binaries
//
// Its processes die with it.
package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/programs"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/protocol"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/statedir"
	"github.com/iskra-go/iskra/internal/net/rpc"
	"github.com/iskra-go/iskra/internal/net/secure"
	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/store/shuffle"
)

// The defaults of Options.
const (
	DefaultDrainTimeout = 2 * time.Minute
	DefaultLogRetention = 7 * 24 * time.Hour
	DefaultLogSize      = 64 << 20
)

// Options configures a worker.
type Options struct {
	Master standalone.Target
	Dir    string
	Cores  int
	Memory int64
	// Listen is the host:port of the shuffle service, whose host executors bind too.
	// Advertise is the host at which others reach both. See [standalone.Place].
	Listen, Advertise string
	Rack              string
	DrainTimeout      time.Duration
	// LogSize is how much of each process's stdout and stderr is kept, and
	// LogRetention for how long after its application has ended.
	LogSize      int64
	LogRetention time.Duration
	Logger       *slog.Logger
}

// Worker is a running worker.
type Worker struct {
	opts      Options
	log       *slog.Logger
	dir       *statedir.Dir
	secret    secure.Key
	client    *standalone.Client
	programs  *programs.Store
	downloads singleflight.Group
	port      *secure.Port
	bindHost  string
	service   *transfer.Server

	ctx       context.Context // its cause is why the worker stopped
	stop      context.CancelCauseFunc
	running   sync.WaitGroup
	handovers sync.WaitGroup // those being received
	done      chan struct{}

	mu        sync.Mutex
	self      *protocol.Worker
	session   standalone.Session // the latest
	joined    bool
	left      bool // it has sent Leave, and must not join again
	apps      map[string]*application
	processes map[processKey]*process
	exits     []*protocol.Report
}

// errStopped is the cause of a stop that was asked for.
var errStopped = errors.New("the worker was stopped")

// Start serves what the directory holds and begins to look for the master, which need not be up.
func Start(ctx context.Context, o Options) (*Worker, error) {
	o.DrainTimeout = cmp.Or(o.DrainTimeout, DefaultDrainTimeout)
	o.LogSize = cmp.Or(o.LogSize, DefaultLogSize)
	o.LogRetention = cmp.Or(o.LogRetention, DefaultLogRetention)
	w := &Worker{
		opts: o, log: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)), done: make(chan struct{}),
		apps: map[string]*application{}, processes: map[processKey]*process{},
	}
	if err := w.open(ctx); err != nil {
		w.release()
		return nil, err
	}
	w.ctx, w.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	w.client.Register(protocol.WorkerEndpoint, rpc.Endpoint{Receive: w.receive})
	w.client.Register(protocol.LogsEndpoint, rpc.Endpoint{Receive: w.serveLog, Workers: 4})
	w.service = shuffle.Serve(w.port.Listener(transfer.Protocol), w.outputDir)
	handovers := w.port.Listener(handoverProtocol)
	w.running.Go(func() { w.acceptHandovers(handovers) })
	w.running.Go(func() { w.stop(w.followMaster()) })
	w.running.Go(w.pruneLoop)
	go func() {
		defer close(w.done)
		<-w.ctx.Done()
		handovers.Close()
		// Whoever saw the context alive under the lock has by now added to running.
		w.mu.Lock()
		w.joined = false
		w.mu.Unlock()
		w.running.Wait()
		w.release()
	}()
	return w, nil
}

func (w *Worker) open(ctx context.Context) (err error) {
	if w.dir, err = statedir.Open(w.opts.Dir); err != nil {
		return err
	}
	id, err := loadIdentity(w.dir)
	if err != nil {
		return err
	}
	if w.programs, err = programs.Open(w.dir.Join("programs")); err != nil {
		return err
	}
	route, err := w.prepare(ctx)
	if err != nil {
		return err
	}
	if w.client, err = standalone.NewClient(w.opts.Master, id.ID); err != nil {
		return err
	}
	if err := w.loadApplications(); err != nil {
		return err
	}
	w.self = &protocol.Worker{Id: id.ID, Incarnation: rand.Text(), Cores: int32(w.opts.Cores), Memory: w.opts.Memory, Platform: protocol.Platform}
	return w.listen(id, route)
}

// prepare reads the secret and finds this host's address on the way to the master.
// It waits for what may only be late: a name that does not resolve yet, or a
// secret that a master on this host will create when it starts.
func (w *Worker) prepare(ctx context.Context) (route string, err error) {
	dialer := net.Dialer{Timeout: 2 * time.Second}
	for attempt, lastWarning := 0, ""; ; attempt++ {
		w.secret, err = secure.ReadSecret(w.opts.Master.SecretFile)
		switch {
		case err == nil:
			var conn net.Conn
			if conn, err = dialer.DialContext(ctx, "udp", w.opts.Master.Addr); err == nil { // picks a route and sends nothing
				defer conn.Close()
				return conn.LocalAddr().(*net.UDPAddr).IP.String(), nil
			}
		case !errors.Is(err, fs.ErrNotExist):
			return "", err
		default:
			if conn, down := dialer.DialContext(ctx, "tcp", w.opts.Master.Addr); down == nil {
				conn.Close()
				if _, missing := os.Stat(w.opts.Master.SecretFile); missing != nil {
					return "", err
				}
				continue
			}
		}
		if err.Error() != lastWarning {
			lastWarning = err.Error()
			w.log.Warn("waiting for the master at iskra://"+w.opts.Master.Addr, "error", err)
		}
		if !standalone.Pause(ctx, attempt) {
			return "", context.Cause(ctx)
		}
	}
}

// Done is closed when the worker has stopped and its processes have ended.
func (w *Worker) Done() <-chan struct{} { return w.done }

// Close stops the worker at once, if it has not stopped, and returns why it did if it was not asked to.
func (w *Worker) Close() error {
	w.stop(errStopped)
	<-w.done
	if err := context.Cause(w.ctx); !errors.Is(err, errStopped) {
		return err
	}
	return nil
}

func (w *Worker) release() {
	if w.service != nil {
		w.service.Close()
	}
	if w.port != nil {
		w.port.Close()
	}
	if w.client != nil {
		w.client.Close()
	}
	if w.dir != nil {
		w.dir.Close()
	}
}

// receive carries out the master's orders.
func (w *Worker) receive(call *rpc.Call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// An order from an earlier connection would contradict the list that this one began with.
	if call.From != w.session.Peer || w.ctx.Err() != nil {
		return
	}
	switch m := call.Message.(type) {
	case *protocol.Launch:
		if err := w.launch(m); err != nil {
			call.Fail(err)
		}
	case *protocol.Stop:
		if p := w.processes[processKey{m.GetApp(), m.GetProcess()}]; p != nil {
			p.stop()
		}
	case *protocol.Keep:
		w.keepOnly(m.GetApps())
	default:
		call.Fail(fmt.Errorf("a worker does not handle %T", m))
	}
}
