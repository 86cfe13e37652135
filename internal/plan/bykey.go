package plan

import (
	"reflect"
	"slices"

	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/tail"
	"github.com/iskra-go/iskra/internal/compute/typed"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// Combiner is a function of the user's that adds to a state, and the loop that calls it.
type Combiner struct {
	F      any
	Folder typed.Folder
}

func (c *Call) folding(f Combiner) ops.Folding {
	return ops.Folding{F: c.capturePure("combiner", f.F), Folder: f.Folder}
}

// ReduceByKey merges the values of each key.
func ReduceByKey(r RDD, merge Combiner, o Options) RDD {
	c := On(r)
	return c.define(nil, func(pairs *record.Type) lineage.Spec {
		fold := c.folding(merge)
		spec := c.combine(pairs, ops.Combine{Values: fold, States: fold}, o)
		spec.Build = (&reducing{gathering: spec.Intent.(*gathering)}).build
		return spec
	})
}

// AggregateByKey adds the values of each key to a copy of the one record of zero. t is a pair of a key and its state.
func AggregateByKey(r RDD, t *record.Type, zero record.Batch, add, merge Combiner, o Options) RDD {
	c := On(r)
	return c.define(t, func(*record.Type) lineage.Spec {
		state := value(t).Type
		values := ops.FromZero{State: state, Zero: c.zero(state, zero), Add: c.folding(add)}
		return c.combine(t, ops.Combine{Values: values, States: c.folding(merge)}, o)
	})
}

// CombineByKey is AggregateByKey that starts from what create, which loop calls, makes of a key's first value.
func CombineByKey(r RDD, t *record.Type, create any, loop typed.Loop, add, merge Combiner, o Options) RDD {
	c := On(r)
	return c.define(t, func(pairs *record.Type) lineage.Spec {
		values := ops.FromFirst{
			Value: value(pairs).Type, State: value(t).Type,
			Create: c.capturePure("combiner", create), Loop: loop, Add: c.folding(add),
		}
		return c.combine(t, ops.Combine{Values: values, States: c.folding(merge)}, o)
	})
}

// combine gives a t for each key, and combines before the shuffle too.
func (c *Call) combine(t *record.Type, op ops.Combine, o Options) lineage.Spec {
	wanted := c.hashed(o)
	c.encodable(value(t).Type, "shuffle")
	lends := c.planner.conf.Adaptive
	write := func(p *placement, input *lineage.Node) (*record.Type, pipeline.Tail) {
		steady := lends && value(t).Type.MayHoldFloats() && maySpill(input)
		return t, tail.WriteCombined{Type: t, Fold: op.Values, Route: p.route(key(t).Type), Custom: p.custom != nil, Steady: steady}
	}
	return growing(growthOfGroups, c.byKey(wanted, &gathering{p: c.planner, inputs: c.inputs, op: op, write: write}))
}

// maySpill reports whether the stage that computes a built node is more than a source and a row of narrow steps.
func maySpill(n *lineage.Node) bool {
	return slices.ContainsFunc(lineage.Stage(n), func(a *lineage.Node) bool {
		body := a.Body()
		return a.Layout().Shuffled != nil || len(shufflesOf(body)) > 0 || len(body.Deps) > 1 || a.Storage().Cache != nil
	})
}

// GroupByKey gives a t, a pair of a key and a slice, for each key.
func GroupByKey(r RDD, t *record.Type, o Options) RDD {
	c := On(r)
	return c.define(t, func(*record.Type) lineage.Spec {
		return growing(growthOfGroups, c.byKey(c.hashed(o), c.gathering(ops.Group{})))
	})
}

// MapGroups calls f for each key. Its values are in the order of compare, unless that is a nil function.
func MapGroups(r RDD, t *record.Type, compare any, comparer typed.Comparer, f any, grouper typed.Grouper, o Options) RDD {
	c := On(r)
	return c.define(t, func(*record.Type) lineage.Spec {
		op := ops.MapGroups{F: c.Capture(f), Grouper: grouper}
		if !reflect.ValueOf(compare).IsNil() {
			op.Order = c.compared(compare, comparer)
		}
		return c.byKey(c.hashed(o), c.gathering(op))
	})
}
