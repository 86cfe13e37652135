package ops

import (
	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/store/broadcast"
)

// Join joins its two inputs.
type Join keyed.Join

// Compute implements [pipeline.Operator].
func (j *Join) Compute(c *pipeline.Call, out record.Sink) error {
	join, left, right := keyed.Join(*j), keyedInput(c, 0), keyedInput(c, 1)
	if leftIsSmaller(c) {
		return join.Mirror().Run(c.Space(), right, left, out)
	}
	return join.Run(c.Space(), left, right, out)
}

// Divides implements [Divisible]. No part of one input can tell that a record of the other has no match.
func (j *Join) Divides(input int) bool {
	return input == 0 && !j.LoneRight || input == 1 && !j.LoneLeft
}

// leftIsSmaller reports whether the map statuses show the first input to be clearly the smaller one.
// The order of the join's results follows from this, so it goes by sizes that only the records decide.
func leftIsSmaller(c *pipeline.Call) bool {
	if !c.Shuffled(0) || !c.Shuffled(1) {
		return false
	}
	size := func(input int) int64 {
		return pipeline.Must(c.Task().Env.Shuffles.Size(c.Ctx, c.Request(input)))
	}
	return size(0)*5/4 < size(1)
}

// CoGroup joins the groups of its two inputs, so each side of a result is a slice.
type CoGroup keyed.Join

// Compute implements [pipeline.Operator].
func (g *CoGroup) Compute(c *pipeline.Call, out record.Sink) error {
	grouped := func(input int, side keyed.Side) keyed.Input {
		t := record.StructOf(c.Type().Field(0).Type, side.Value.Type)
		return keyed.Input{Type: t, Each: func(sink record.Sink) error { return keyed.Group(c.Space(), keyedInput(c, input), t, sink) }}
	}
	return keyed.Join(*g).Run(c.Space(), grouped(0, g.Left), grouped(1, g.Right), out)
}

// BroadcastJoin joins its input to encoded records, which each executor fetches and indexes once.
type BroadcastJoin struct {
	Join      keyed.Join
	Small     broadcast.Ref
	SmallType *record.Type
}

// Compute implements [pipeline.Operator].
func (j *BroadcastJoin) Compute(c *pipeline.Call, out record.Sink) error {
	small, err := c.Broadcasts.Value(c.Ctx, j.Small, func(l *broadcast.Loading) (any, error) {
		l.KeepsData = pipeline.Must(codec.Of(j.SmallType.Field(1).Type)).Aliases()
		var borrowed int64
		if l.KeepsData {
			borrowed = int64(len(l.Data))
		}
		decode := func(sink record.Sink) error { return pipeline.DecodeFrame(j.SmallType, l.Data, sink) }
		return keyed.Gather(keyed.Input{Type: j.SmallType, Each: decode}, borrowed, l.Hold)
	})
	if err != nil {
		return err
	}
	return j.Join.Probe(keyedInput(c, 0), small.(*keyed.Groups), out)
}
