// Package expose lets the file packages and the engine's own tests see behind the public
// handles, without that becoming part of the API. The root package fills in the functions.
package expose

import (
	"context"

	"github.com/iskra-go/iskra/internal/plan/lineage"
)

var (
	// Node gives the node of an iskra.RDD, or nil for the zero RDD.
	Node func(rdd any) *lineage.Node
	// Balanced gives an RDD of the same type and records, for a consumer that does not care how they
	// are partitioned. It differs only after a skewed join, and may run jobs to find that out.
	Balanced func(ctx context.Context, rdd any) (any, error)
)
