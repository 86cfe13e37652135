package plan

import (
	"cmp"

	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// JoinKind says which inputs' records a join has even if they match none of the other's.
// The other side of its results is then a struct of a value and whether that is present.
type JoinKind struct{ Left, Right bool }

// joinOf describes the join whose results, of type t, are pairs of a key and a struct of the two sides.
// As a method of JoinKind, it would draw the types of package keyed into every user's build.
func joinOf(k JoinKind, t *record.Type) keyed.Join {
	side := func(i int, optional bool) keyed.Side {
		field := value(t).Field(i)
		if optional {
			return keyed.Side{Value: field.Field(0), Present: field.Field(1)}
		}
		return keyed.Side{Value: field}
	}
	return keyed.Join{Matches: true, LoneLeft: k.Left, LoneRight: k.Right, Type: t, Left: side(0, k.Right), Right: side(1, k.Left)}
}

// Join pairs the records of a and b that have the same key.
//
//go:noinline
func Join(a, b RDD, t *record.Type, kind JoinKind, o Options) RDD {
	return join(a, b, t, o, func(t *record.Type) keyed.Join { return joinOf(kind, t) })
}

// join is any join with results of type t or, if that is nil, of a's type.
func join(a, b RDD, t *record.Type, o Options, describe func(t *record.Type) keyed.Join) RDD {
	c := On(a, b)
	return c.define(t, func(input *record.Type) lineage.Spec {
		j := &joining{gathering: c.gathering(nil), join: describe(cmp.Or(t, input))}
		spec := c.byKey(c.hashed(o), j.gathering)
		spec.Build, spec.Intent = j.build, j
		return growing(growthOfJoin, spec)
	})
}

// CoGroup has each key of a or b with a slice of its values in each.
func CoGroup(a, b RDD, t *record.Type, o Options) RDD {
	c := On(a, b)
	return c.define(t, func(*record.Type) lineage.Spec {
		op := ops.CoGroup(joinOf(JoinKind{}, t))
		op.LoneLeft, op.LoneRight = true, true
		return growing(growthOfGroups, c.byKey(c.hashed(o), c.gathering(&op)))
	})
}

// SubtractByKey has the pairs of a whose keys are not in b. keyOnly is a pair of such a key and an empty struct.
func SubtractByKey(a, b RDD, keyOnly *record.Type, o Options) RDD {
	keys := mapping{effect: keepsKeys, copied: move{key, key}}.apply(b, keyOnly)
	return join(a, keys, nil, o, func(t *record.Type) keyed.Join {
		return keyed.Join{LoneLeft: true, Type: t, Left: keyed.Side{Value: value(t)}}
	})
}
