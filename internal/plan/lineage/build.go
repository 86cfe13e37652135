package lineage

import (
	"context"
	"runtime/debug"
)

// Lay lays out n and its ancestors.
func Lay(ctx context.Context, n *Node) error { return layAll(ctx, Ancestry(n)) }

// Build makes n ready to be planned, and writes the checkpoints that are wanted on the way.
func Build(ctx context.Context, n *Node) error {
	nodes := Ancestry(n)
	// Every input is listed first, so that a missing one is reported before any job runs.
	if err := layAll(ctx, nodes); err != nil {
		return err
	}
	for _, n := range nodes {
		if err := n.build(ctx); err != nil {
			return err
		}
		if err := n.checkpoint(ctx); err != nil {
			return err
		}
	}
	return nil
}

func layAll(ctx context.Context, nodes []*Node) error {
	if err := firstErr(nodes); err != nil {
		return err
	}
	for _, n := range nodes {
		if err := n.lay(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) lay(ctx context.Context) error {
	return n.once(ctx, func() bool { return n.layout.Load() != nil }, func() error {
		spec := locked(n, &n.spec)
		parents := make([]Layout, len(spec.Parents))
		for i, p := range spec.Parents {
			parents[i] = p.Layout()
		}
		layout, err := spec.Lay(ctx, parents)
		if err == nil {
			n.layout.Store(&layout)
		}
		return err
	})
}

func (n *Node) build(ctx context.Context) error {
	return n.once(ctx, func() bool { return n.body.Load() != nil }, func() error {
		spec := locked(n, &n.spec)
		body, err := spec.Build(ctx, n)
		if err == nil {
			n.body.Store(body)
			swap(n, &n.spec, Spec{Parents: spec.Parents}) // frees what the functions held
		}
		return err
	})
}

// Saver writes a built node to stable storage, and gives a body that reads it back.
type Saver func(ctx context.Context, n *Node) (*Body, error)

// Checkpoint has the next [Build] that meets n save it and forget its ancestors.
func (n *Node) Checkpoint(save Saver) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.cut {
		n.save = save
	}
}

func (n *Node) checkpoint(ctx context.Context) error {
	return n.once(ctx, func() bool { return locked(n, &n.save) == nil }, func() error {
		body, err := locked(n, &n.save)(ctx, n)
		if err != nil {
			return err
		}
		n.body.Store(body)
		n.mu.Lock()
		defer n.mu.Unlock()
		n.spec, n.inputs, n.save, n.cut = Spec{}, nil, nil, true
		return nil
	})
}

// once runs step unless it is done. Actions on other goroutines wait, each within its own context.
// Steps run the user's code, whose panic fails only the action.
func (n *Node) once(ctx context.Context, done func() bool, step func() error) (err error) {
	if done() {
		return nil
	}
	select {
	case n.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() {
		<-n.turn
		if p := recover(); p != nil {
			err = n.Site.Errorf("panic: %v\n\n%s", p, debug.Stack())
		}
	}()
	if done() {
		return nil
	}
	return step()
}
