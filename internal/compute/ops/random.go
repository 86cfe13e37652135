package ops

import (
	"math/rand/v2"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// random is the same stream of numbers whenever a partition is computed with the same seed.
func random(seed uint64, partition int) *rand.PCG {
	return rand.NewPCG(hashing.Word(seed), hashing.Mix(seed, uint64(partition)))
}

// Sample draws a number in [0, 1) for each record, and keeps those in [From, To).
type Sample struct {
	From, To float64
	Seed     uint64
}

// Compute implements Operator.
func (s Sample) Compute(c *Call, out record.Sink) error {
	r, kept := random(s.Seed, c.Partition), record.Buffer{Type: c.link.Type}
	var picked []record.Ref
	return c.read(0, func(batch record.Batch) error {
		picked = picked[:0]
		for i := range batch.Len() {
			if x := float64(r.Uint64()>>11) / (1 << 53); s.From <= x && x < s.To {
				picked = append(picked, batch.At(i))
			}
		}
		c.link.Type.Gather(kept.Reuse(len(picked)), picked)
		return out(kept.Records())
	})
}

// Lottery is a random order.
type Lottery struct{ Seed uint64 }

// Open implements Func.
func (l Lottery) Open(s *Scope) Ranking {
	r := random(l.Seed, s.Partition)
	return Ranking{Exact: true, Prefixes: func(dst []uint64, _ record.Batch) {
		for i := range dst {
			dst[i] = r.Uint64()
		}
	}}
}
