package ops

import (
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/route"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Sort sorts a partition. Keys are computed when they are needed, and neither shuffled nor kept.
type Sort struct {
	Key     route.Keyer
	Ranking pipeline.Opener[route.Ranking]
}

// Compute implements [pipeline.Operator].
func (s Sort) Compute(c *pipeline.Call, out record.Sink) error {
	sorter := spill.NewSorter(c.Space(), c.InputCodec(0), s.order(c))
	defer sorter.Close()
	if err := c.Read(0, func(batch record.Batch) error { return sorter.Add(batch, c.Shuffled(0)) }); err != nil {
		return err
	}
	next, err := sorter.Sorted()
	if err != nil {
		return err
	}
	return spill.Drain(next, out)
}

func (s Sort) order(c *pipeline.Call) spill.Order {
	keysOf, ranking := s.Key.Open(&c.Scope, c.Type()), s.Ranking.Open(&c.Scope)
	order := spill.Order{Prefixes: func(dst []uint64, batch record.Batch) error {
		ranking.Prefixes(dst, keysOf(batch))
		return nil
	}}
	switch {
	case ranking.Exact:
	case s.Key.Loop == nil:
		order.Tie = ranking.Compare
	default:
		refs, both := make([]record.Ref, 2), c.Type().Make(2)
		order.Tie = func(a, b record.Ref) int {
			refs[0], refs[1] = a, b
			c.Type().Gather(both, refs)
			keys := keysOf(both)
			return ranking.Compare(keys.At(0), keys.At(1))
		}
	}
	return order
}
