package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/protocol"
)

// followMaster keeps the worker joined. It returns when the worker stops or the master refuses it.
func (w *Worker) followMaster() error {
	for attempt, lastWarning := 0, ""; ; attempt++ {
		s, err := w.join()
		if standalone.Refused(err) {
			return err
		}
		if err == nil {
			w.log.Info("joined the master at iskra://"+w.opts.Master.Addr, "id", w.self.Id, "service", w.self.Service)
			attempt, lastWarning = 0, ""
			err = w.heartbeat(s)
			s.Close("the worker hung up")
			w.mu.Lock()
			w.joined = false
			w.mu.Unlock()
		}
		w.mu.Lock()
		left := w.left
		w.mu.Unlock()
		if left || !standalone.Pause(w.ctx, attempt) {
			return errStopped
		}
		if err.Error() != lastWarning {
			lastWarning = err.Error()
			w.log.Warn("waiting for the master", "error", err)
		}
	}
}

func (w *Worker) join() (standalone.Session, error) {
	s, err := w.client.Connect(w.ctx)
	if err != nil {
		return s, err
	}
	w.mu.Lock()
	w.session = s
	join := &protocol.Join{Worker: proto.CloneOf(w.self), Processes: slices.Clone(w.exits)}
	for key := range w.processes {
		join.Processes = append(join.Processes, &protocol.Report{App: key.app, Process: key.id})
	}
	w.mu.Unlock()
	reply, err := s.Tell(w.ctx, join)
	if conflict, ok := reply.(*protocol.Conflict); ok {
		err = errors.New(conflict.GetReason())
	}
	if err != nil {
		return s, fmt.Errorf("the master at iskra://%s: %w", w.opts.Master.Addr, err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.joined = true
	for _, r := range w.exits {
		if !slices.Contains(join.Processes, r) {
			w.report(r)
		}
	}
	return s, nil
}

func (w *Worker) heartbeat(s standalone.Session) error {
	ticks := time.NewTicker(s.Interval())
	defer ticks.Stop()
	for {
		select {
		case <-w.ctx.Done():
			return errStopped
		case <-s.Done():
			return s.Err()
		case <-ticks.C:
		}
		if _, err := s.Tell(w.ctx, &protocol.Heartbeat{}); err != nil {
			return err
		}
	}
}

// report tells the master of an exit, if it can. If not, the next Join does. The caller holds the lock.
func (w *Worker) report(r *protocol.Report) {
	if w.joined {
		_ = w.session.Ref(protocol.MasterEndpoint).Send(r)
	}
}

// masterOutageTimeout is how long a drain waits for a master that is away, as one is while it restarts.
const masterOutageTimeout = 3 * time.Second

// tell asks the master something that can safely be asked twice.
func (w *Worker) tell(ctx context.Context, m proto.Message) (proto.Message, error) {
	err := errors.New("the master is away")
	for attempt, began := 0, time.Now(); time.Since(began) < masterOutageTimeout; attempt++ {
		w.mu.Lock()
		s, joined := w.session, w.joined
		w.mu.Unlock()
		if joined {
			var reply proto.Message
			if reply, err = s.Tell(ctx, m); err == nil || standalone.Refused(err) {
				return reply, err
			}
		}
		if !standalone.Pause(ctx, min(attempt, 2)) {
			break
		}
	}
	return nil, err
}
