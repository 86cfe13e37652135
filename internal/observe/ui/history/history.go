// Package history offers a directory of event logs to the UI.
//
// Listing reads only the ends of each log. A log is replayed when it is opened, a few are kept
// in memory, and one that has grown since is read on from where it ended.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/observe/event/eventlog"
	"github.com/iskra-go/iskra/internal/observe/ui"
	"github.com/iskra-go/iskra/internal/observe/ui/status"
)

const maxOpen = 4

// Dir is a [ui.Source]. An application's id is the name of its log, less the suffix.
type Dir struct {
	path   string
	limits status.Limits

	listing sync.Mutex
	listed  map[string]listed

	mu   sync.Mutex
	open []*replay // least recently used first
}

type listed struct {
	file fs.FileInfo
	app  *status.Application // nil if the file is not a log, or not yet
}

// Open checks that path is a directory.
func Open(path string, limits status.Limits) (*Dir, error) {
	if _, err := os.ReadDir(path); err != nil {
		return nil, fmt.Errorf("%w; give the directory that the applications had as event-log.dir", err)
	}
	return &Dir{path: path, limits: limits}, nil
}

// List gives the applications, latest first.
func (d *Dir) List() ([]status.Application, error) {
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return nil, err
	}
	d.listing.Lock()
	defer d.listing.Unlock()
	apps, now := []status.Application{}, map[string]listed{}
	for _, e := range entries {
		id, ok := strings.CutSuffix(e.Name(), eventlog.Suffix)
		if !ok {
			continue
		}
		file, err := os.Stat(d.file(id))
		if err != nil || !file.Mode().IsRegular() {
			continue
		}
		l, ok := d.listed[id]
		if !ok || l.app == nil || l.app.Problem != "" || l.file.Size() != file.Size() || !l.file.ModTime().Equal(file.ModTime()) {
			l = listed{file, d.describe(id, file)}
		}
		now[id] = l
		if l.app != nil {
			apps = append(apps, *l.app)
		}
	}
	d.listed = now
	slices.SortStableFunc(apps, func(a, b status.Application) int { return b.Attempts[0].Started.Compare(a.Attempts[0].Started) })
	return apps, nil
}

func (d *Dir) file(id string) string { return filepath.Join(d.path, id+eventlog.Suffix) }

// describe lists a log that cannot be read too, with the reason, so that nobody wonders where it went.
func (d *Dir) describe(id string, file fs.FileInfo) *status.Application {
	var s eventlog.Summary
	f, err := os.Open(d.file(id))
	if err == nil {
		defer f.Close()
		s, err = eventlog.Summarize(f, file.Size())
	}
	if errors.Is(err, eventlog.ErrNotLog) || errors.Is(err, io.EOF) {
		return nil
	}
	app := status.Describe(s.App, s.Started, s.Last, s.Finished)
	if err != nil {
		app = status.Describe(event.AppStart{}, file.ModTime(), file.ModTime(), false)
		app.Problem = err.Error()
	}
	app.ID = id
	app.Name = cmp.Or(app.Name, id)
	return &app
}

// Open replays a log, or the part of it that is new.
func (d *Dir) Open(ctx context.Context, id string) (*ui.App, error) {
	if !filepath.IsLocal(id) || strings.ContainsAny(id, "/\\\x00") {
		return nil, nil
	}
	file, err := os.Stat(d.file(id))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !file.Mode().IsRegular() {
		return nil, nil
	}
	f, err := os.Open(d.file(id))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return d.replayOf(id).catchUp(ctx, f, d.limits)
}

func (d *Dir) replayOf(id string) *replay {
	d.mu.Lock()
	defer d.mu.Unlock()
	r := &replay{id: id}
	if i := slices.IndexFunc(d.open, func(r *replay) bool { return r.id == id }); i >= 0 {
		r = d.open[i]
		d.open = slices.Delete(d.open, i, i+1)
	} else if len(d.open) == maxOpen {
		d.open = slices.Delete(d.open, 0, 1)
	}
	d.open = append(d.open, r)
	return r
}

type replay struct {
	id string

	mu     sync.Mutex
	file   fs.FileInfo
	cursor eventlog.Cursor
	store  *status.Store
}

func (r *replay) catchUp(ctx context.Context, f *os.File, limits status.Limits) (*ui.App, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	file, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if r.store == nil || !os.SameFile(file, r.file) || file.Size() < r.cursor.Offset() {
		r.file = file
		r.cursor = eventlog.Cursor{}
		r.store = status.New(limits, false)
	}
	app := &ui.App{Store: r.store}
	for record, err := range r.cursor.Events(f) {
		switch {
		case err != nil && r.cursor.Offset() == 0:
			return nil, fmt.Errorf("%s: %w", f.Name(), err)
		case err != nil:
			app.Problem = err.Error()
		default:
			if start, ok := record.Event.(event.AppStart); ok {
				start.ID = r.id // the file may have been renamed
				record.Event = start
			}
			r.store.Apply(record)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err() // the next request carries on from here
		}
	}
	return app, nil
}
