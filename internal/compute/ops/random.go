package ops

import (
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/route"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Sample draws a number in [0, 1) for each record, and keeps those in [From, To).
type Sample struct {
	From, To float64
	Seed     uint64
}

// Compute implements [pipeline.Operator].
func (s Sample) Compute(c *pipeline.Call, out record.Sink) error {
	r, kept := route.Random(s.Seed, c.Partition), record.Buffer{Type: c.Type()}
	var picked []record.Ref
	return c.Read(0, func(batch record.Batch) error {
		picked = picked[:0]
		for i := range batch.Len() {
			if x := float64(r.Uint64()>>11) / (1 << 53); s.From <= x && x < s.To {
				picked = append(picked, batch.At(i))
			}
		}
		c.Type().Gather(kept.Reuse(len(picked)), picked)
		return out(kept.Records())
	})
}
