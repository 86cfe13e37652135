package plan

import (
	"context"
	"slices"

	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// Effect is what an operator does to the placing of keys.
type Effect bool

// An operator that leaves each key as it is keeps the input's partitioner.
const (
	KeepsKeys   Effect = true
	ChangesKeys Effect = false
)

func (e Effect) lay(_ context.Context, in []lineage.Layout) (lineage.Layout, error) {
	if e == KeepsKeys {
		return lineage.Layout{Partitions: in[0].Partitions, Placement: in[0].Placement}, nil
	}
	return lineage.Layout{Partitions: in[0].Partitions}, nil
}

// oneToOne is the body of an operator whose partitions read those with the same index.
func oneToOne(op ops.Operator, parents []*lineage.Node) *lineage.Body {
	body := &lineage.Body{Op: op, Deps: make([]lineage.Dep, len(parents))}
	for i, p := range parents {
		body.Deps[i].Parent = p
	}
	return body
}

func buildOneToOne(op ops.Operator) func(context.Context, *lineage.Node) (*lineage.Body, error) {
	return func(_ context.Context, n *lineage.Node) (*lineage.Body, error) { return oneToOne(op, n.Parents()), nil }
}

// Narrow computes each partition from the same partition of one input.
func Narrow(e Effect, op ops.Operator) lineage.Spec {
	return lineage.Spec{Lay: e.lay, Build: buildOneToOne(op)}
}

// Recordwise is Narrow for an operator that treats each record alike, whatever partition it is in.
func Recordwise(c *Call, e Effect, op ops.Operator) lineage.Spec {
	return lineage.Spec{Lay: e.lay, Build: func(_ context.Context, n *lineage.Node) (*lineage.Body, error) {
		body := oneToOne(op, n.Parents())
		body.Recordwise = !c.accumulates // accumulators count by partition
		return body, nil
	}}
}

// Apply is Recordwise for a kernel.
func Apply(c *Call, e Effect, kernel ops.Func[ops.Kernel]) lineage.Spec {
	return Recordwise(c, e, ops.Apply{Kernel: kernel})
}

// Zip computes each partition from the same partition of two inputs.
func Zip(c *Call, op ops.Operator) lineage.Spec {
	return lineage.Spec{Build: buildOneToOne(op), Lay: func(ctx context.Context, in []lineage.Layout) (lineage.Layout, error) {
		if a, b := in[0].Partitions, in[1].Partitions; a != b {
			return lineage.Layout{}, c.site.Errorf("the RDDs have %d and %d partitions; give them the same number", a, b)
		}
		return ChangesKeys.lay(ctx, in)
	}}
}

func (c *Call) layout(partitions int) (lineage.Layout, error) {
	if partitions > MaxPartitions {
		return lineage.Layout{}, c.site.Errorf("the result would have %d partitions, and the limit is %d; Coalesce the inputs first", partitions, MaxPartitions)
	}
	return lineage.Layout{Partitions: partitions}, nil
}

// Union has the partitions of all its inputs. If they share a partitioner, it joins their partitions and keeps that.
func Union(c *Call) lineage.Spec {
	return lineage.Spec{
		Lay: func(ctx context.Context, in []lineage.Layout) (lineage.Layout, error) {
			if !slices.ContainsFunc(in, func(l lineage.Layout) bool { return !placedAs(l, in[0].Placement) }) {
				return KeepsKeys.lay(ctx, in)
			}
			sum := 0
			for _, l := range in {
				sum += l.Partitions
			}
			return c.layout(sum)
		},
		Build: func(_ context.Context, n *lineage.Node) (*lineage.Body, error) {
			parents := n.Parents()
			if n.Layout().Placement != nil {
				return oneToOne(ops.Concat{}, parents), nil
			}
			starts, next := make([]int, len(parents)), 0
			body := oneToOne(ops.Union{Starts: starts}, parents)
			for i, parent := range parents {
				start, end := next, next+parent.Layout().Partitions
				starts[i], next = start, end
				body.Deps[i].Span = func(p int) (int, int) {
					if p < start || p >= end {
						return 0, 0
					}
					return p - start, p - start + 1
				}
			}
			return body, nil
		},
	}
}

// Coalesce joins neighbouring partitions until there are at most so many.
func Coalesce(c *Call, partitions int) lineage.Spec {
	c.Partitions(partitions)
	return lineage.Spec{
		Lay: func(ctx context.Context, in []lineage.Layout) (lineage.Layout, error) {
			if in[0].Partitions <= partitions {
				return KeepsKeys.lay(ctx, in)
			}
			return c.layout(partitions)
		},
		Build: func(_ context.Context, n *lineage.Node) (*lineage.Body, error) {
			body := oneToOne(ops.Coalesce{}, n.Parents())
			from, to := n.Parents()[0].Layout().Partitions, n.Layout().Partitions
			body.Deps[0].Span = func(p int) (int, int) { return ops.CoalesceSpan(from, to, p) }
			return body, nil
		},
	}
}

// Cartesian has a partition for each pair of its inputs' partitions.
func Cartesian(c *Call, op ops.Operator) lineage.Spec {
	c.encodableInput(1, "buffer")
	return lineage.Spec{
		Lay: func(_ context.Context, in []lineage.Layout) (lineage.Layout, error) {
			return c.layout(in[0].Partitions * in[1].Partitions)
		},
		Build: func(_ context.Context, n *lineage.Node) (*lineage.Body, error) {
			body := oneToOne(op, n.Parents())
			width := n.Parents()[1].Layout().Partitions
			body.Deps[0].Span = func(p int) (int, int) { return p / width, p/width + 1 }
			body.Deps[1].Span = func(p int) (int, int) { return p % width, p%width + 1 }
			return body, nil
		},
	}
}

// ZipWithIndex counts its input's partitions in a job of its own.
func ZipWithIndex[T any](c *Call) lineage.Spec {
	return indexed(c, func(starts []int64) ops.Operator { return &ops.ZipWithIndex[T]{Starts: starts} })
}

func indexed(c *Call, op func(starts []int64) ops.Operator) lineage.Spec {
	offsets := derivation{site: c.site, what: "count of records", policy: renewed, from: parent(0), tail: ops.Count{}}
	offsets.body = func(n *lineage.Node, results [][]byte) (*lineage.Body, error) {
		counts, err := ops.Decode(record.TypeOf[int64](), results...)
		starts := make([]int64, counts.Len()+1)
		for i, count := range record.Slice[int64](counts) {
			starts[i+1] = starts[i] + count
		}
		return oneToOne(op(starts), n.Parents()), err
	}
	return lineage.Spec{Lay: ChangesKeys.lay, Build: c.planner.building(offsets)}
}
