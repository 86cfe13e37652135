package ops

import (
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Divisible is an operator on two shuffled inputs whose work on one partition can be shared by
// tasks that each read a part of one input, and all of the other.
type Divisible interface {
	pipeline.Operator
	// Divides reports whether an input is one that may be read in parts.
	Divides(input int) bool
}

// Divided runs a [Divisible] with a partition for each piece.
type Divided struct {
	Op     Divisible
	Pieces []pipeline.Piece
}

// Compute implements [pipeline.Operator].
func (d Divided) Compute(c *pipeline.Call, out record.Sink) error {
	c.Restrict(&d.Pieces[c.Partition])
	return d.Op.Compute(c, out)
}
