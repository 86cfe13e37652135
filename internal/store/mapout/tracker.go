package mapout

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/store/broadcast"
)

// maxStaleBroadcasts bounds how often one request meets a broadcast that the driver has withdrawn.
const maxStaleBroadcasts = 8

// Driver is a Master, or a way to reach it.
type Driver interface {
	Fetch(ctx context.Context, id ident.Shuffle, have int64) (Reply, error)
}

// Broadcasts reads the tables that are too large for a Reply.
type Broadcasts interface {
	Value(ctx context.Context, ref broadcast.Ref, decode func(*broadcast.Loading) (any, error)) (any, error)
}

// Tracker is an executor's cache of tables.
//
// The epoch rises whenever the driver forgets a map output, and each task carries the epoch of its
// launch. A table from an earlier epoch may name outputs that are gone, so a task is given only
// one from its own epoch or a later one. A table is marked with the epoch of the task that asked
// for it, not with the time of its arrival, so a delayed reply can never pass for a newer one.
type Tracker struct {
	driver     Driver
	broadcasts Broadcasts

	mu       sync.Mutex
	shuffles map[ident.Shuffle]*tracked
}

type tracked struct {
	table   *Table
	epoch   ident.Epoch
	version int64
	request *request // the newest one under way
}

type request struct {
	epoch ident.Epoch
	done  chan struct{}
	table *Table
	err   error
	// abandoned says that the asking task was cancelled, which is no concern of the others.
	abandoned bool
}

// NewTracker returns an empty Tracker.
func NewTracker(d Driver, b Broadcasts) *Tracker {
	return &Tracker{driver: d, broadcasts: b, shuffles: make(map[ident.Shuffle]*tracked)}
}

func (t *Tracker) tracking(id ident.Shuffle) *tracked {
	s := t.shuffles[id]
	if s == nil {
		s = new(tracked)
		t.shuffles[id] = s
	}
	return s
}

// Prime takes a table that Master.Small gave in that epoch, which saves the request for it.
// It keeps table.
func (t *Tracker) Prime(id ident.Shuffle, epoch ident.Epoch, table []byte) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.tracking(id)
	if s.table != nil && s.epoch >= epoch {
		return nil
	}
	parsed, err := parseTable(table)
	if err == nil {
		s.table, s.epoch, s.version = parsed, epoch, 0
	}
	return err
}

// Forget drops a shuffle's table.
func (t *Tracker) Forget(id ident.Shuffle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.shuffles, id)
}

// Table gives the shuffle's outputs as of epoch or later. Tasks that ask at once share one request.
func (t *Tracker) Table(ctx context.Context, id ident.Shuffle, epoch ident.Epoch) (*Table, error) {
	return t.get(ctx, id, epoch, nil)
}

// Recheck is Table, but asks the driver if the table that it has is suspect.
func (t *Tracker) Recheck(ctx context.Context, id ident.Shuffle, epoch ident.Epoch, suspect *Table) (*Table, error) {
	return t.get(ctx, id, epoch, suspect)
}

func (t *Tracker) get(ctx context.Context, id ident.Shuffle, epoch ident.Epoch, suspect *Table) (*Table, error) {
	for {
		t.mu.Lock()
		s := t.tracking(id)
		was := *s
		if was.table != nil && was.table != suspect && was.epoch >= epoch {
			t.mu.Unlock()
			return was.table, nil
		}
		if was.request == nil || was.request.epoch < epoch {
			r := &request{epoch: max(epoch, was.epoch), done: make(chan struct{})}
			s.request = r
			t.mu.Unlock()
			t.ask(ctx, id, s, was, r)
			return r.table, r.err
		}
		t.mu.Unlock()
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-was.request.done:
		}
		// An output that was missing when the request left may have arrived before this task did.
		if _, missing := errors.AsType[*MissingError](was.request.err); !missing && !was.request.abandoned {
			return was.request.table, was.request.err
		}
	}
}

func (t *Tracker) ask(ctx context.Context, id ident.Shuffle, s *tracked, was tracked, r *request) {
	var version int64
	r.table, version, r.err = t.fetch(ctx, id, was)
	r.abandoned = r.err != nil && ctx.Err() != nil
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.err == nil && r.epoch >= s.epoch {
		s.table, s.epoch, s.version = r.table, r.epoch, version
	}
	if s.request == r {
		s.request = nil
	}
	if s.table == nil && s.request == nil && t.shuffles[id] == s {
		delete(t.shuffles, id)
	}
	close(r.done)
}

func (t *Tracker) fetch(ctx context.Context, id ident.Shuffle, was tracked) (*Table, int64, error) {
	for stale := 0; ; stale++ {
		reply, err := t.driver.Fetch(ctx, id, was.version)
		switch {
		case err != nil:
			return nil, 0, err
		case reply.Broadcast == nil && reply.Version == was.version && was.table != nil:
			return was.table, was.version, nil
		case reply.Broadcast == nil:
			table, err := parseTable(reply.Table)
			return table, reply.Version, err
		}
		table, err := t.broadcasts.Value(ctx, *reply.Broadcast, func(l *broadcast.Loading) (any, error) {
			l.KeepsData = true
			return parseTable(l.Data)
		})
		if err == nil {
			return table.(*Table), reply.Version, nil
		}
		if !errors.Is(err, broadcast.ErrRemoved) || stale == maxStaleBroadcasts {
			return nil, 0, fmt.Errorf("reading the outputs of shuffle %d: %w", id, err)
		}
	}
}
