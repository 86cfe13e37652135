// Package storage assembles memory, map outputs, shuffles, blocks and broadcasts into a
// driver's half and an executor's half, and carries what the two say to each other.
package storage

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"

	"github.com/iskra-go/iskra/internal/block"
	"github.com/iskra-go/iskra/internal/broadcast"
	"github.com/iskra-go/iskra/internal/conf"
	"github.com/iskra-go/iskra/internal/ident"
	"github.com/iskra-go/iskra/internal/mapout"
	"github.com/iskra-go/iskra/internal/memory"
	"github.com/iskra-go/iskra/internal/shuffle"
)

// Network says how a process takes part in bulk transfers.
type Network struct {
	// Listen is the host:port to bind, and Host the name to advertise.
	Listen, Host string
	// Server and Client are the application's mutual-TLS settings.
	Server, Client *tls.Config
}

// DriverOptions configure the driver's half.
type DriverOptions struct {
	Conf   *conf.Config
	Logger *slog.Logger
	// Network is nil if all executors are in this process. No port is opened then.
	Network *Network
	// OnBlock is told of each copy of a cached block that appears, changes or is dropped by its
	// holder, but not of those that go by RemoveRDD or RemoveExecutor. It must not block or call back.
	OnBlock func(block.Copy)
}

// Driver is the driver's half. Only the methods that take a context wait.
type Driver struct {
	Outputs    *mapout.Master
	Broadcasts *broadcast.Manager
}

func NewDriver(o DriverOptions) (*Driver, error) { return nil, errors.ErrUnsupported }
func (d *Driver) Close()                         {}

// AddExecutor admits an executor. notify must not block, and must get each notice to the executor's
// Apply in order with the launches and kills that are sent before and after it.
func (d *Driver) AddExecutor(at ident.Location, notify func(notice []byte)) {}

// RemoveExecutor forgets its cached blocks and pieces, refuses its requests and makes the others
// abandon their fetches from it. Its map outputs are left to Outputs.Remove.
func (d *Driver) RemoveExecutor(id ident.Executor) {}

// AbandonService ends the fetches under way from a shuffle service, by its address.
func (d *Driver) AbandonService(addr string) {}

// Answer answers what an executor passed to ExecutorOptions.Ask. Call it on a goroutine of its own.
func (d *Driver) Answer(ctx context.Context, from ident.Executor, request []byte) ([]byte, error) {
	return nil, errors.ErrUnsupported
}

// RemoveShuffle unregisters a shuffle and deletes its files.
func (d *Driver) RemoveShuffle(id ident.Shuffle) {}

// RemoveRDD drops an RDD's blocks. No task launched afterwards sees one. In a rollback, send the kills first.
func (d *Driver) RemoveRDD(id ident.RDD) {}

// RemoveBlock is RemoveRDD for one partition.
func (d *Driver) RemoveBlock(id ident.Block)            {}
func (d *Driver) RemoveBroadcast(id ident.Broadcast)    {}
func (d *Driver) UnpersistBroadcast(id ident.Broadcast) {}

// FetchResult pulls what Executor.PutResult stored. Follow it with DropResult, whether or not it succeeds.
func (d *Driver) FetchResult(ctx context.Context, from ident.Executor, task ident.Task, size int64) ([]byte, error) {
	return nil, errors.ErrUnsupported
}
func (d *Driver) DropResult(from ident.Executor, task ident.Task) {}

// Drain has other executors copy the map outputs and cached blocks of these ones, which may have
// exited if a shuffle service holds their files. They are never again chosen to hold copies. The caller gives
// each returned output to Outputs.Move and to the scheduler, even if there is an error too.
func (d *Driver) Drain(ctx context.Context, leaving ...ident.Executor) ([]mapout.Output, error) {
	return nil, errors.ErrUnsupported
}

// ExecutorOptions configure an executor's half.
type ExecutorOptions struct {
	Conf   *conf.Config
	Logger *slog.Logger
	ID     ident.Executor
	// Dir is the executor's own scratch directory. The caller makes it and removes it.
	Dir    string
	Memory int64
	Slots  int
	// Service is the host:port of a shuffle service that serves Dir, if there is one.
	Service string

	// Driver is set for an executor in the driver's process, which needs neither Network nor Ask.
	// It still needs AddExecutor, unless it only runs the driver's own tasks: then it caches nothing.
	Driver  *Driver
	Network *Network
	// Ask gets a request to Driver.Answer, and returns the answer within a bounded time.
	Ask func(ctx context.Context, request []byte) ([]byte, error)
}

// Executor is an executor's half.
type Executor struct {
	Location   ident.Location
	Memory     *memory.Manager
	Outputs    *mapout.Tracker
	Shuffles   *shuffle.Service
	Blocks     *block.Manager
	Broadcasts *broadcast.Manager
}

func NewExecutor(o ExecutorOptions) (*Executor, error) { return nil, errors.ErrUnsupported }

// Apply carries out a notice from the driver. It does not wait for a disk or a peer.
func (e *Executor) Apply(notice []byte) error { return errors.ErrUnsupported }

// PutResult keeps a task's result, and the slice itself, until the driver drops it.
func (e *Executor) PutResult(task ident.Task, value []byte) error { return errors.ErrUnsupported }
func (e *Executor) Close()                                        {}
