package plan

import (
	"context"

	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// RDD is the public RDD without its type, which embeds it. It has functions where it could have
// methods, since those would become the public type's, and be compiled for each record type.
type RDD struct {
	planner *Planner
	node    *lineage.Node // nil in the zero RDD
}

// Typed is a pointer to a public RDD.
type Typed interface{ untyped() *RDD }

func (r *RDD) untyped() *RDD { return r }

// Of gives the RDD inside a public one, to read or to set. It is how the packages of file formats reach it.
func Of(r Typed) *RDD { return r.untyped() }

// PlannerOf gives the planner that made r, or nil.
func PlannerOf(r RDD) *Planner { return r.planner }

// NodeOf gives r's place in the lineage, or nil for the zero RDD.
func NodeOf(r RDD) *lineage.Node { return r.node }

// Name names r. Inlined, it would be compiled again for each record type.
//
//go:noinline
func Name(r RDD, name string) {
	if r.node != nil {
		r.node.SetName(name)
	}
}

// Err is the first mistake made in building r or its ancestors.
func Err(r RDD) error {
	if r.node == nil {
		return On(r).err
	}
	return lineage.FirstErr(r.node)
}

// Explain draws r's lineage and its stages.
func Explain(r RDD) string {
	if !r.planner.started() {
		return "error: " + Err(r).Error() + "\n"
	}
	return lineage.Explain(r.node, r.planner.driver.Parallelism())
}

// NumPartitions lays out r.
func NumPartitions(ctx context.Context, r RDD) (int, error) {
	if err := On(r).err; err != nil {
		return 0, err
	}
	if err := lineage.Lay(ctx, r.node); err != nil {
		return 0, err
	}
	return r.node.Layout().Partitions, nil
}
