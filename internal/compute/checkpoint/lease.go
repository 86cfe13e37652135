package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/iskra-go/iskra/internal/files/vfs"
)

const (
	// A lease is a file beside its directory, named by leasePrefix and the directory's name,
	// that holds leaseText. The 1 in each is the format's version.
	leasePrefix = "_iskra1-lease-"
	leaseText   = "iskra checkpoint lease 1\n"

	renewEvery = time.Hour
	// closeTimeout is how long Close waits for a sweep. What is left then waits for the next one.
	closeTimeout = 2 * time.Minute
)

// Lease shows other applications that this one still needs its directory of checkpoints,
// and removes the directories of those that were killed.
//
// The holder writes its lease again every hour. On a file system it also locks it, which
// protects a driver that is suspended. A directory is removed only on the evidence of an
// expired lease, so one without a lease is safe, whoever made it. That is also why failing
// to write a lease is no error: at worst some files outlive a killed driver.
//
// The zero Lease is ready to use. Its methods may be called concurrently.
type Lease struct {
	mu     sync.Mutex
	closed bool
	holder *holder // nil until the first Hold
}

// Hold takes the lease on dir, the application's own directory in checkpoint.dir, and starts a sweep
// of its neighbours. It must precede the first file in dir. Later calls do nothing more.
//
// A directory that is not named after the application is inside its scratch directory, and goes with that.
func (l *Lease) Hold(ctx context.Context, dir string) {
	if !strings.HasPrefix(vfs.Base(dir), appPrefix) {
		return
	}
	l.mu.Lock()
	if l.holder == nil && !l.closed {
		l.holder = startHolder(dir)
	}
	h := l.holder
	l.mu.Unlock()
	if h == nil {
		return
	}
	select {
	case <-h.tried:
	case <-ctx.Done():
	}
}

// Close gives up the lease, and should follow the removal of the directory. If the directory
// is still there the lease is left to expire, so that a later sweep finds it.
func (l *Lease) Close() {
	l.mu.Lock()
	l.closed = true
	h := l.holder
	l.mu.Unlock()
	if h == nil {
		return
	}
	h.stop()
	defer time.AfterFunc(closeTimeout, h.abandon).Stop()
	<-h.done
}

// holder is the goroutine that keeps a lease.
type holder struct {
	fsys vfs.FS
	// parent is checkpoint.dir, and name the application's directory in it.
	parent, name string
	// locked is the open lease, on a file system.
	locked *os.File

	// stop ends the renewals, and abandon all else.
	stop, abandon context.CancelFunc
	// tried is closed after the first attempt to write the lease, and done at the end.
	tried, done chan struct{}
}

// startHolder is nil if dir cannot be reached, which the tasks that write to it will report.
func startHolder(dir string) *holder {
	fsys, err := vfs.For(dir)
	if err != nil {
		return nil
	}
	h := &holder{fsys: fsys, parent: vfs.Dir(dir), name: vfs.Base(dir), tried: make(chan struct{}), done: make(chan struct{})}
	life, stop := context.WithCancel(context.Background())
	// The work outlasts life, so that a short application still finishes its sweep.
	work, abandon := context.WithCancel(vfs.Detach(life))
	h.stop, h.abandon = stop, abandon
	go h.run(work, life.Done())
	return h
}

func leaseOf(parent, name string) string { return vfs.Join(parent, leasePrefix+name) }

func (h *holder) run(ctx context.Context, stopped <-chan struct{}) {
	defer close(h.done)
	defer h.abandon()
	var sweeping sync.WaitGroup
	err := h.renew(ctx)
	close(h.tried)
	if err == nil {
		sweeping.Go(func() { sweep(ctx, h.fsys, h.parent, h.name) })
	}
	h.renewUntil(ctx, stopped)
	sweeping.Wait()
	h.release(ctx)
}

func (h *holder) renewUntil(ctx context.Context, stopped <-chan struct{}) {
	renewals := time.Tick(renewEvery)
	for {
		select {
		case <-renewals:
			_ = h.renew(ctx) // there are many more before the lease expires
		case <-stopped:
			return
		}
	}
}

func (h *holder) renew(ctx context.Context) error {
	path := leaseOf(h.parent, h.name)
	if !vfs.IsLocal(path) {
		return vfs.WriteFile(ctx, h.fsys, path, []byte(leaseText))
	}
	// The file is written in place, since one that replaced it would not be locked.
	if h.locked == nil {
		if err := os.MkdirAll(h.parent, 0o777); err != nil {
			return err
		}
		f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		lock(f)
		h.locked = f
	}
	if _, err := h.locked.WriteAt([]byte(leaseText), 0); err != nil {
		return err
	}
	return h.locked.Sync() // other hosts see the time only then
}

func (h *holder) release(ctx context.Context) {
	if h.locked != nil {
		h.locked.Close()
	}
	_, err := h.fsys.Stat(ctx, vfs.Join(h.parent, h.name))
	if errors.Is(err, fs.ErrNotExist) {
		_ = h.fsys.Remove(ctx, leaseOf(h.parent, h.name)) // or it expires
	}
}
