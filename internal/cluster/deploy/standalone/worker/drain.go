package worker

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/protocol"
	"github.com/iskra-go/iskra/internal/net/secure"
)

// Drain begins an orderly stop, and returns; [Worker.Done] follows about the drain timeout later at worst.
//
// Drivers let their executors here finish their tasks and hand their cached blocks
// to other executors. Then the worker copies map outputs to other workers. It does
// that part itself because an application may have no executor left to take them.
func (w *Worker) Drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.self.Draining || w.ctx.Err() != nil {
		return
	}
	w.self.Draining = true
	idle := len(w.apps) == 0 && !w.joined
	w.running.Go(func() {
		defer w.stop(errStopped)
		if idle {
			return
		}
		if err := w.drain(); err != nil {
			w.log.Warn("stopping before all was handed over; unless this worker is back at once, the rest will be computed again", "error", err)
		}
	})
}

func (w *Worker) drain() error {
	ctx, cancel := context.WithTimeout(w.ctx, w.opts.DrainTimeout)
	defer cancel()
	w.log.Info("draining", "timeout", w.opts.DrainTimeout)
	if _, err := w.peers(ctx); err != nil {
		return err
	}
	// Executors get two thirds of the time, so that one long task cannot cost all the map outputs.
	tasks, cancel := context.WithTimeout(ctx, w.opts.DrainTimeout/3*2)
	defer cancel()
	w.await(tasks, func(p *process) bool { return !p.driver })
	err := w.handOverAll(ctx)
	// A driver cannot move, so it gets what time is left.
	w.await(ctx, func(p *process) bool { return p.driver })
	if err != nil {
		return err
	}
	w.mu.Lock()
	w.left = true
	w.mu.Unlock()
	_, _ = w.tell(w.ctx, &protocol.Leave{}) // a master that misses this finds out within its grace
	return nil
}

// await waits for some processes to end, and stops those that have not when ctx does.
func (w *Worker) await(ctx context.Context, which func(*process) bool) {
	w.mu.Lock()
	some := slices.DeleteFunc(slices.Collect(maps.Values(w.processes)), func(p *process) bool { return !which(p) })
	w.mu.Unlock()
	defer context.AfterFunc(ctx, func() {
		for _, p := range some {
			p.stop()
		}
	})()
	for _, p := range some {
		<-p.done
	}
}

func (w *Worker) peers(ctx context.Context) (*protocol.Peers, error) {
	reply, err := w.tell(ctx, &protocol.Drain{})
	peers, _ := reply.(*protocol.Peers) // anything else reads as no peers
	return peers, err
}

// handOverAll leaves on disk what it could not move, for a worker that restarts.
func (w *Worker) handOverAll(ctx context.Context) error {
	w.handovers.Wait() // what another draining worker was already sending must move on too
	keys := map[string]secure.Key{}
	w.mu.Lock()
	for id, app := range w.apps {
		if !app.key.IsZero() {
			keys[id] = app.key
		}
	}
	w.mu.Unlock()

	var removable []string
	var failed error
	for _, id := range slices.Sorted(maps.Keys(keys)) {
		whole := true
		for _, holder := range w.holders(id) {
			if err := w.move(ctx, id, keys[id], holder, len(removable)); err != nil {
				failed = err
				whole = false
			} else {
				removable = append(removable, w.dir.Join("apps", id, holder))
			}
		}
		if whole {
			removable = append(removable, w.dir.Join("apps", id))
		}
	}
	if err := w.awaitMoves(ctx); err != nil {
		return err
	}
	for _, dir := range removable {
		w.remove(dir)
	}
	return failed
}

// awaitMoves waits for drivers to learn where their outputs went. Until then, readers come here.
func (w *Worker) awaitMoves(ctx context.Context) error {
	for attempt := 0; ; attempt++ {
		if peers, err := w.peers(ctx); err != nil || !peers.GetMoving() {
			return err
		}
		if !standalone.Pause(ctx, attempt) {
			return errors.New("a driver has not acknowledged that its map outputs moved")
		}
	}
}

// move gives one executor's map outputs to a peer. turn spreads them over the peers.
func (w *Worker) move(ctx context.Context, app string, key secure.Key, holder string, turn int) error {
	reply, err := w.peers(ctx)
	if err != nil {
		return err
	}
	peers := reply.GetWorkers()
	err = errors.New("there is no other worker to take the map outputs")
	for i := range peers {
		peer := peers[(turn+i)%len(peers)]
		m := &protocol.Moved{App: app, From: holder, To: newHolderName(holder), Worker: peer.GetId(), Host: peer.GetHost(), Service: peer.GetService()}
		header := &protocol.HandOver{Version: protocol.Version, App: app, Key: key.Reveal(), Holder: m.To}
		if m.Dir, err = w.handOver(ctx, peer.GetService(), header, w.dir.Join("apps", app, holder)); err == nil {
			_, err = w.tell(ctx, m)
		}
		if err == nil {
			w.log.Info("handed over map outputs", "app", app, "executor", holder, "to", peer.GetId())
			return nil
		}
		w.log.Warn("a peer did not take map outputs", "peer", peer.GetId(), "error", err)
	}
	return err
}
