package lineage

import (
	"context"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/site"
)

// Basis says what a kept value was computed from.
//
// Some operators need the result of a job of their own: a checkpoint's files, a broadcast join's table,
// the offsets of an index. That result is kept in the node's body, where no rollback can drop it. So
// the scheduler notes the versions of the data that the job read, and refuses a later job that would
// put the value together with another version of any of it.
type Basis struct {
	Site site.Site
	// What names the value in errors.
	What string
	// Renewable says that the value describes its operator's input, and is to follow it. All that the
	// operator has made is dropped when any of the input changes, so the value can then be computed again.
	Renewable bool
	// Versions is set by the scheduler when the job ends, and never changes after that.
	Versions map[Source]int
}

// Source is data that can be rolled back: a shuffle, or else a persisted RDD.
type Source struct {
	Shuffle ident.Shuffle
	RDD     ident.RDD
}

// Holder finds the node whose kept value has a basis, among those that a job on n reads. It gives nil if none has any more.
func Holder(n *Node, basis *Basis) *Node {
	inputs := func(n *Node) (parents []*Node) {
		for _, d := range n.Body().Deps {
			parents = append(parents, d.Parent)
		}
		return parents
	}
	for _, a := range postorder(n, inputs) {
		if a.Body().Basis == basis {
			return a
		}
	}
	return nil
}

// Renew computes the node's kept value again, unless another action has replaced the outdated one first.
func (n *Node) Renew(ctx context.Context, outdated *Basis) error {
	return n.once(ctx, func() bool { return n.Body().Basis != outdated }, func() error {
		body, err := n.Body().Renew(ctx, n)
		if err == nil {
			n.body.Store(body)
		}
		return err
	})
}
