package iskra

import (
	"context"

	"github.com/iskra-go/iskra/internal/expose"
	"github.com/iskra-go/iskra/internal/plan"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// anyRDD is an RDD of any type.
type anyRDD interface {
	parts() (*App, *lineage.Node)
	with(*lineage.Node) any
}

func (r RDD[T]) parts() (*App, *lineage.Node) { return r.app, r.node }
func (r RDD[T]) with(n *lineage.Node) any     { return RDD[T]{app: r.app, node: n} }

func init() {
	expose.Node = func(rdd any) *lineage.Node {
		_, n := rdd.(anyRDD).parts()
		return n
	}
	expose.Balanced = func(ctx context.Context, rdd any) (any, error) {
		app, n := rdd.(anyRDD).parts()
		n, err := plan.Balanced(ctx, app.call(n))
		return rdd.(anyRDD).with(n), err
	}
}
