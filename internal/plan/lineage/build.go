package lineage

import (
	"context"
	"slices"
	"sync"
)

// Most nodes get their bodies at once. A late one, such as a join or a sort, may run jobs to make its body,
// and gets it only when something needs it. So building goes from the action toward the sources, and a
// consumer that finds a better way to a node's records can leave that node unbuilt.

// maxDepth is how many late nodes may wait for one another, which bounds the recursion.
const maxDepth = 128

// A Builder makes the nodes of one action ready to be planned. It is safe for concurrent use.
type Builder struct {
	// runMaps runs the map stages that a node's stage reads.
	runMaps func(context.Context, *Node) error
	nodes   int
	tooLate bool

	mu    sync.Mutex
	ready map[*Node]bool // these are built, as is all that they read, and no checkpoint is wanted there
}

// NewBuilder makes a Builder.
func NewBuilder(runMaps func(context.Context, *Node) error) *Builder {
	return &Builder{runMaps: runMaps, ready: map[*Node]bool{}}
}

// Begin lays out n and its ancestors, and builds those that are not late.
// The builds that it starts must find b in ctx.
func (b *Builder) Begin(ctx context.Context, n *Node) error {
	nodes := Ancestry(n)
	b.nodes = len(nodes)
	// Every input is listed first, so that a missing one is reported before any job runs.
	if err := layAll(ctx, nodes); err != nil {
		return err
	}
	for _, a := range nodes {
		if locked(a, &a.spec.Late) {
			continue
		}
		if err := a.build(ctx); err != nil {
			return err
		}
	}
	if len(nodes) < maxDepth && !slices.ContainsFunc(nodes, (*Node).wantsSaving) {
		return nil
	}
	return b.buildRemote(ctx, n, nodes)
}

// Nodes is the size of the action's lineage. Each job takes time in proportion to that to plan.
func (b *Builder) Nodes() int { return b.nodes }

// SavedTooLate reports whether Begin has saved a node that an earlier action went around.
// What that action built still holds the node's ancestors.
func (b *Builder) SavedTooLate() bool { return b.tooLate }

// buildRemote builds those of n's ancestors that building from n would reach too late or not at all:
// one in every maxDepth of a long lineage, and checkpoints of nodes that an earlier action went around.
func (b *Builder) buildRemote(ctx context.Context, n *Node, ancestry []*Node) error {
	depths := map[*Node]int{}
	for _, a := range postorder(n, (*Node).reads) {
		depth := 0
		for _, input := range a.reads() {
			depth = max(depth, depths[input])
		}
		if a.pending() {
			depth++
		}
		if depth == maxDepth {
			if err := b.Need(ctx, a); err != nil {
				return err
			}
			depth = 0
		}
		depths[a] = depth
	}
	bypassed := slices.DeleteFunc(ancestry, func(a *Node) bool {
		_, read := depths[a]
		return read || !a.wantsSaving()
	})
	b.tooLate = len(bypassed) > 0
	return b.Need(ctx, bypassed...)
}

// Need builds some nodes and all that they read, and writes the checkpoints that are wanted on the way.
func (b *Builder) Need(ctx context.Context, nodes ...*Node) error {
	frontier, passed := b.Frontier(nodes...)
	branches := make([]Branch, len(frontier))
	for i, n := range frontier {
		branches[i] = func(ctx context.Context) (func(context.Context) error, error) {
			return func(ctx context.Context) error { return b.runMaps(ctx, n) }, b.complete(ctx, n)
		}
	}
	if err := Fork(ctx, branches...); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, n := range passed {
		b.ready[n] = true
	}
	return nil
}

// Frontier lists the nearest nodes, from the given ones on, that are still to be built or saved, and all that it met.
func (b *Builder) Frontier(nodes ...*Node) (frontier, passed []*Node) {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := postorder(nil, func(n *Node) []*Node {
		switch {
		case n == nil:
			return nodes
		case b.ready[n]:
			return nil
		case n.pending():
			frontier = append(frontier, n)
			return nil
		}
		return n.reads()
	})
	return frontier, all[:len(all)-1]
}

func (b *Builder) complete(ctx context.Context, n *Node) error {
	if err := n.build(ctx); err != nil {
		return err
	}
	if err := b.Need(ctx, n.reads()...); err != nil {
		return err
	}
	return n.checkpoint(ctx)
}

// pending reports whether the node is still to be built or saved.
func (n *Node) pending() bool { return n.Body() == nil || n.wantsSaving() }

// reads lists the nodes that n's body reads or, until it has one, its parents.
func (n *Node) reads() []*Node {
	if body := n.Body(); body != nil {
		return body.reads()
	}
	return n.Parents()
}

func (body *Body) reads() []*Node {
	inputs := make([]*Node, len(body.Deps))
	for i, d := range body.Deps {
		inputs[i] = d.Parent
	}
	return inputs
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

// Checkpoint has the next action that needs n save it and forget its ancestors.
func (n *Node) Checkpoint(save Saver) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.cut {
		n.save = save
	}
}

func (n *Node) wantsSaving() bool { return locked(n, &n.save) != nil }

func (n *Node) checkpoint(ctx context.Context) error {
	return n.once(ctx, func() bool { return !n.wantsSaving() }, func() error {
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
