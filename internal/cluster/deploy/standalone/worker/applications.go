package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/protocol"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/statedir"
	"github.com/iskra-go/iskra/internal/net/secure"
	"github.com/iskra-go/iskra/internal/store/scratch"
	"github.com/iskra-go/iskra/internal/store/shuffle"
)

// keyFile cannot be mistaken for an executor, since no id begins with a dot.
const keyFile = ".key"

// An application is one that has files here.
type application struct {
	key   secure.Key // zero for a submitted driver
	ended bool
}

// loadApplications takes over what an earlier run of the worker left. Its processes died with it.
func (w *Worker) loadApplications() error {
	entries, err := os.ReadDir(w.dir.Join("apps"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, e := range entries {
		text, err := os.ReadFile(w.dir.Join("apps", e.Name(), keyFile))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		key, err := secure.ParseKey(string(text))
		if err != nil { // then nobody could fetch its files
			w.remove(w.dir.Join("apps", e.Name()))
			continue
		}
		w.apps[e.Name()] = &application{key: key}
		for _, holder := range w.holders(e.Name()) {
			w.keepOutputs(w.dir.Join("apps", e.Name(), holder))
		}
	}
	return nil
}

// admit makes an application's directory and lets its key fetch from the service. The caller holds the lock.
func (w *Worker) admit(id, keyText string) error {
	if w.apps[id] != nil {
		return nil
	}
	if err := os.MkdirAll(w.dir.Join("apps", id), 0o700); err != nil {
		return err
	}
	app := new(application)
	if keyText != "" {
		var err error
		if app.key, err = secure.ParseKey(keyText); err != nil {
			return err
		}
		if err := statedir.WriteFile(w.dir.Join("apps", id, keyFile), []byte(keyText)); err != nil {
			return err
		}
		w.port.Admit(app.key)
	}
	w.apps[id] = app
	return nil
}

// outputDir is how the shuffle service finds files: only in the application whose key the client proved.
func (w *Worker) outputDir(key secure.KeyID, holder ident.Executor) (string, bool) {
	if protocol.CheckID(string(holder)) != nil {
		return "", false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, app := range w.apps {
		if app.key.ID() == key {
			return w.dir.Join("apps", id, string(holder)), true
		}
	}
	return "", false
}

// holders lists the executors, past and present, that have a directory in an application's.
func (w *Worker) holders(app string) (names []string) {
	entries, _ := os.ReadDir(w.dir.Join("apps", app)) // it may have just ended
	for _, e := range entries {
		if e.IsDir() && protocol.CheckID(e.Name()) == nil {
			names = append(names, e.Name())
		}
	}
	return names
}

// keepOutputs leaves only map outputs in the directory of an executor that has exited, and no directory if it has none.
func (w *Worker) keepOutputs(dir string) {
	entries, _ := os.ReadDir(dir) // the executor may have removed it
	for _, e := range entries {
		if !shuffle.IsOutputFile(e.Name()) {
			w.remove(filepath.Join(dir, e.Name()))
		}
	}
	os.Remove(dir)
}

// keepOnly ends every application that is not in running. The caller holds the lock.
func (w *Worker) keepOnly(running []string) {
	for id, app := range w.apps {
		if !slices.Contains(running, id) {
			app.ended = true
			w.sweep(id)
		}
	}
}

// sweep removes an ended application's files once its last process has gone. The caller holds the lock.
func (w *Worker) sweep(id string) {
	app := w.apps[id]
	if app == nil || !app.ended {
		return
	}
	for key := range w.processes {
		if key.app == id {
			return
		}
	}
	delete(w.apps, id)
	w.port.Revoke(app.key.ID())
	w.running.Go(func() {
		w.remove(w.dir.Join("apps", id))
		_ = os.Chtimes(w.dir.Join("logs", id), time.Time{}, time.Now()) // retention counts from now, if it has logs
	})
}

func (w *Worker) remove(path string) {
	if err := scratch.RemoveAll(path); err != nil {
		w.log.Warn("cannot clean up", "error", err)
	}
}

// pruneLoop removes old logs and binaries, now and then.
func (w *Worker) pruneLoop() {
	for {
		w.mu.Lock()
		var inUse []string
		for _, p := range w.processes {
			inUse = append(inUse, p.hash)
		}
		w.mu.Unlock()
		w.programs.Prune(inUse)

		entries, _ := os.ReadDir(w.dir.Join("logs")) // there may be none yet
		for _, e := range entries {
			w.mu.Lock()
			running := w.apps[e.Name()] != nil
			w.mu.Unlock()
			if info, err := e.Info(); err == nil && !running && time.Since(info.ModTime()) > w.opts.LogRetention {
				w.remove(w.dir.Join("logs", e.Name()))
			}
		}
		select {
		case <-w.ctx.Done():
			return
		case <-time.After(min(10*time.Minute, w.opts.LogRetention)):
		}
	}
}
