package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/iskra-go/iskra/internal/driver"
	"github.com/iskra-go/iskra/internal/lineage"
	"github.com/iskra-go/iskra/internal/ops"
	"github.com/iskra-go/iskra/internal/record"
	"github.com/iskra-go/iskra/internal/shared"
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
	return lineage.Spec{Lay: ChangesKeys.lay, Build: func(ctx context.Context, n *lineage.Node) (*lineage.Body, error) {
		counts, err := c.planner.collect(ctx, c.site, n.Parents()[0], record.TypeOf[int64](), ops.Count{}, driver.Job{})
		starts := make([]int64, counts.Len()+1)
		for i, count := range record.Slice[int64](counts) {
			starts[i+1] = starts[i] + count
		}
		return oneToOne(&ops.ZipWithIndex[T]{Starts: starts}, n.Parents()), err
	}}
}

// BroadcastJoin collects its second input in a job of its own, and from then on does without it.
func BroadcastJoin[K comparable, L, R, U any](c *Call, join *ops.Join[K, L, R, U]) lineage.Spec {
	keyable[K](c)
	c.encodableInput(1, "broadcast")
	return lineage.Spec{Lay: KeepsKeys.lay, Build: func(ctx context.Context, n *lineage.Node) (*lineage.Body, error) {
		basis := new(driver.Series)
		lists, err := c.planner.gather(ctx, c.site, n.Parents()[1], ops.Collect{}, driver.Job{Series: basis})
		if err != nil {
			return nil, err
		}
		for i, list := range lists {
			lists[i] = ops.Records(list)
		}
		small, err := c.planner.Shared.Publish(slices.Concat(lists...))
		if err != nil {
			return nil, c.site.Errorf("%w", err)
		}
		body := oneToOne(&ops.BroadcastJoin[K, L, R, U]{Join: *join, Small: small.Ref}, n.Parents()[:1])
		body.Keep = collected{small, basis}
		c.planner.collects.Store(true)
		return body, nil
	}}
}

// collected is records that have left the scheduler's care, and what they were computed from.
type collected struct {
	records *shared.Published
	basis   *driver.Series
}

// withBases adds to a job's series the basis of all that n's ancestors have collected. If that has been
// computed again with other records, the job then fails, and does not mix the new with the old.
func withBases(series *driver.Series, n *lineage.Node) *driver.Series {
	for _, a := range lineage.Ancestry(n) {
		if c, ok := a.Body().Keep.(collected); ok {
			series = cmp.Or(series, &driver.Series{Checked: c.basis.Checked})
			series.Include(c.basis)
		}
	}
	return series
}
