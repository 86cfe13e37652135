// Package storagetest runs the storage of a driver and its executors in one process, over real
// files and real secured connections, both of which a test can break.
package storagetest

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/secure"
	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/store"
	"github.com/iskra-go/iskra/internal/store/cache"
)

// Cluster is a driver's storage and the means to add executors to it.
type Cluster struct {
	*store.Driver
	Conf *conf.Config
	Key  secure.Key
	t    testing.TB

	mu     sync.Mutex
	copies map[ident.Block]map[ident.Executor]cache.Copy
}

// New starts a driver. Settings read "key=value"; executor.memory is 256MiB unless they say otherwise.
func New(t testing.TB, settings ...string) *Cluster {
	t.Helper()
	explicit := map[string]string{"executor.memory": "256MiB"}
	for _, s := range settings {
		key, value, _ := strings.Cut(s, "=")
		explicit[key] = value
	}
	cfg, err := conf.Load(explicit, nil)
	Must(t, err)
	c := &Cluster{Conf: cfg, Key: secure.NewKey(), t: t, copies: make(map[ident.Block]map[ident.Executor]cache.Copy)}
	c.Driver, err = store.NewDriver(store.DriverOptions{Conf: cfg, Network: c.network("driver", new(Tap)), OnBlock: c.onBlock})
	Must(t, err)
	t.Cleanup(c.Close)
	return c
}

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Listen opens a port on loopback for the cluster's key. Closing the listener closes the port.
func (c *Cluster) Listen(addr string) net.Listener {
	port, err := secure.Listen(addr, c.Key)
	Must(c.t, err)
	return ownPort{port.Listener(transfer.Protocol), port}
}

type ownPort struct {
	net.Listener
	port *secure.Port
}

func (l ownPort) Close() error { return l.port.Close() }

func (c *Cluster) network(host string, tap *Tap) *store.Network {
	return &store.Network{Listener: c.Listen("127.0.0.1:0"), Host: host, Dial: c.dialer(tap)}
}

// dialer lets hosts have any names. All are really loopback.
func (c *Cluster) dialer(tap *Tap) transfer.Dialer {
	dial := transfer.DialWith(c.Key)
	return func(ctx context.Context, addr string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(addr)
		conn, err := dial(ctx, net.JoinHostPort("127.0.0.1", port))
		if err != nil {
			return nil, err
		}
		return tap.wrap(conn, addr), nil
	}
}

func (c *Cluster) onBlock(copy cache.Copy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.copies[copy.Block] == nil {
		c.copies[copy.Block] = make(map[ident.Executor]cache.Copy)
	}
	c.copies[copy.Block][copy.Executor] = copy
}

// Announced is the last thing that the driver announced about an executor's copy of a block.
func (c *Cluster) Announced(id ident.Block, e *Executor) cache.Copy {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.copies[id][e.Location.Executor]
}

// Executor is one executor's storage, and its faults.
type Executor struct {
	*store.Executor
	Disk Disk
	// Tap sees the connections that this executor makes.
	Tap Tap
	// Asks counts its requests to the driver.
	Asks atomic.Int64
	// Stop closes it, unknown to the driver, and checks that it gave back all memory and descriptors.
	Stop func()

	mu      sync.Mutex
	holding bool
	held    [][]byte
}

// Add starts an executor on a host of its own name, with one slot, as adjust leaves it.
func (c *Cluster) Add(name string, adjust ...func(*store.ExecutorOptions)) *Executor {
	c.t.Helper()
	e, id := new(Executor), ident.Executor(name)
	o := store.ExecutorOptions{
		Conf: c.Conf, ID: id, Dir: c.t.TempDir(), Memory: c.Conf.ExecutorMemory, Slots: 1, FS: &e.Disk,
		Network: c.network(name, &e.Tap),
		Ask: func(ctx context.Context, request []byte) ([]byte, error) {
			e.Asks.Add(1)
			return c.Answer(ctx, id, request)
		},
	}
	for _, f := range adjust {
		f(&o)
	}
	var err error
	e.Executor, err = store.NewExecutor(o)
	Must(c.t, err)
	e.Stop = sync.OnceFunc(func() {
		e.Close()
		if work, cache := e.Memory.Usage(); work != 0 || cache != 0 || e.Disk.open.Load() != 0 {
			c.t.Errorf("%s still holds %d bytes for work, %d for cache and %d descriptors", name, work, cache, e.Disk.open.Load())
		}
	})
	c.t.Cleanup(e.Stop)
	c.AddExecutor(e.Location, func(notice []byte) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.held = append(e.held, notice)
		e.deliver(c.t)
	})
	return e
}

// OnHost puts an executor on the named host.
func OnHost(host string) func(*store.ExecutorOptions) {
	return func(o *store.ExecutorOptions) { o.Network.Host = host }
}

// WithTransferTimeout gives an executor a network.transfer-timeout of its own.
func WithTransferTimeout(d time.Duration) func(*store.ExecutorOptions) {
	return func(o *store.ExecutorOptions) {
		own := *o.Conf
		own.TransferTimeout = d
		o.Conf = &own
	}
}

// HoldNotices holds back the driver's notices to an executor until deliver is called.
func (c *Cluster) HoldNotices(e *Executor) (deliver func()) {
	set := func(holding bool) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.holding = holding
		e.deliver(c.t)
	}
	set(true)
	return func() { set(false) }
}

func (e *Executor) deliver(t testing.TB) {
	for ; !e.holding && len(e.held) > 0; e.held = e.held[1:] {
		if err := e.Apply(e.held[0]); err != nil {
			t.Error(err)
		}
	}
}

// Files lists the files in the executor's directory that match a pattern.
func (e *Executor) Files(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(e.Location.Dir, pattern))
	return paths
}

// Rewrite changes a file in place.
func Rewrite(t testing.TB, path string, change func([]byte) []byte) {
	t.Helper()
	b, err := os.ReadFile(path)
	Must(t, err)
	b = change(b)
	f, err := os.OpenFile(path, os.O_WRONLY, 0) // with O_TRUNC, ext4 would flush the file on close
	Must(t, err)
	_, err = f.Write(b)
	Must(t, errors.Join(err, f.Truncate(int64(len(b))), f.Close()))
}

// Client returns a client of the test's own, which reaches every host.
func (c *Cluster) Client() *transfer.Client {
	client := transfer.NewClient(transfer.ClientOptions{Dial: c.dialer(new(Tap)), Timeout: time.Minute, ConnectTimeout: time.Minute})
	c.t.Cleanup(client.Close)
	return client
}

// Adopt has target copy a block from holder.
func (c *Cluster) Adopt(target *Executor, id ident.Block, holder *Executor) error {
	return cache.Adopt(c.t.Context(), c.Client(), transfer.Executor(target.Location), id, transfer.Executor(holder.Location))
}
