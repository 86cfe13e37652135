package ops

import (
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/stage/task"
)

// Divisible is an operator on two shuffled inputs whose work on one partition can be shared by
// tasks that each read a part of one input, and all of the other.
type Divisible interface {
	Operator
	// Divides reports whether an input is one that may be read in parts.
	Divides(input int) bool
}

// Piece is a reduce partition, or the part of one that some maps of one input wrote.
type Piece struct {
	Reduce           int
	Input            int
	FirstMap, EndMap int // both 0 for all
}

// Divided runs a [Divisible] with a partition for each piece.
type Divided struct {
	Op     Divisible
	Pieces []Piece
}

// Compute implements Operator.
func (d Divided) Compute(c *Call, out record.Sink) error {
	c.piece = &d.Pieces[c.Partition]
	return d.Op.Compute(c, out)
}

// Nothing is the tail of a job that is run only so that the stages before it are.
type Nothing struct{}

// Finish implements Tail.
func (Nothing) Finish(*Call) (task.Output, error) { return task.Output{}, nil }
