package plan

import (
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// Narrow ends a call with an operator that makes records of type t from the same partition of its input.
func (c *Call) Narrow(t *record.Type, op pipeline.Operator) RDD {
	return c.define(t, func(*record.Type) lineage.Spec { return narrow(changesKeys, op) })
}
