package plan

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/lineage"
	"github.com/iskra-go/iskra/internal/stage"
)

// NumPartitions lays out the call's RDD.
func NumPartitions(ctx context.Context, c *Call) (int, error) {
	if c.err != nil {
		return 0, c.err
	}
	if err := lineage.Lay(ctx, c.inputs[0]); err != nil {
		return 0, err
	}
	return c.inputs[0].Layout().Partitions, nil
}

const toDriver = "send to the driver"

// Gather runs a tail that does not care how records are partitioned, and gives all the records of type t that it returns, in order.
func Gather(ctx context.Context, c *Call, t record.Type, tail ops.Tail) (record.Batch, error) {
	c.encodable(t, toDriver)
	n, err := Balanced(ctx, c)
	if err != nil {
		return record.Batch{}, err
	}
	return c.planner.collect(ctx, c.site, n, t, tail, stage.Job{})
}

// Fold gives a copy of the fold's zero, if it has one, and then the partitions' states.
func Fold(ctx context.Context, c *Call, fold ops.Fold) (record.Batch, error) {
	c.encodable(fold.State, toDriver)
	n, err := Balanced(ctx, c)
	if err != nil {
		return record.Batch{}, err
	}
	lists, err := c.planner.gather(ctx, c.site, n, fold, stage.Job{})
	if err != nil {
		return record.Batch{}, err
	}
	if fold.Zero != nil {
		lists = slices.Insert(lists, 0, fold.Zero)
	}
	return ops.Decode(fold.State, lists...)
}

// Foreach runs a tail on every partition, for its effects.
func Foreach(ctx context.Context, c *Call, tail ops.Tail) error {
	n, err := c.ready(ctx)
	if err != nil {
		return err
	}
	return c.planner.run(ctx, c.site, n, tail, stage.Job{Streamed: true})
}

// RunJob runs a tail on some partitions, and hands over each result, of type t, as it comes.
func RunJob(ctx context.Context, c *Call, partitions []int, t record.Type, tail ops.Tail, handle func(partition int, result record.Ref)) error {
	c.encodable(t, toDriver)
	n, err := c.ready(ctx)
	if err != nil {
		return err
	}
	if partitions == nil {
		partitions = span(0, n.Layout().Partitions)
	}
	seen := make([]bool, n.Layout().Partitions)
	for _, p := range partitions {
		if p < 0 || p >= len(seen) {
			return c.site.Errorf("there is no partition %d; the RDD has %d, numbered from 0", p, len(seen))
		}
		if seen[p] {
			return c.site.Errorf("partition %d is listed twice; list each once", p)
		}
		seen[p] = true
	}
	return c.planner.run(ctx, c.site, n, tail, stage.Job{Partitions: partitions, Streamed: true, Result: func(index int, value []byte) error {
		result, err := ops.Decode(t, value)
		if err == nil {
			handle(partitions[index], result.At(0))
		}
		return err
	}})
}

// Least gives the first n records in an order.
func Least(ctx context.Context, c *Call, n int, ranking ops.Func[ops.Ranking]) (best record.Batch, _ error) {
	c.count(n)
	if c.encodableInput(0, toDriver); n == 0 {
		return best, c.err
	}
	node, err := c.ready(ctx) // not balanced, since a sample depends on the partitions
	if err != nil {
		return best, err
	}
	top := ops.Top{N: n, Ranking: ranking}
	results, err := c.planner.gather(ctx, c.site, node, top, stage.Job{})
	if err != nil {
		return best, err
	}
	err = c.Protect(func() (err error) {
		best, err = top.Merge(c.planner.scope(ctx), node.Type, results)
		return err
	})
	return best, err
}

func (c *Call) count(n int) {
	if n < 0 {
		c.Fail("the number of records is %d; it cannot be negative", n)
	}
}

// Take gives the first n records. Its jobs are a series: if one finds that the data under an earlier
// one has changed, it starts again.
func Take(ctx context.Context, c *Call, n int) (record.Batch, error) {
	c.count(n)
	c.encodableInput(0, toDriver)
	node, err := c.ready(ctx)
	if err != nil {
		return record.Batch{}, err
	}
	for attempt := 1; ; attempt++ {
		records, err := take(ctx, c, node, n)
		if !errors.Is(err, stage.ErrRolledBack) || attempt >= c.planner.conf.StageMaxAttempts {
			return records, err
		}
	}
}

func take(ctx context.Context, c *Call, node *lineage.Node, n int) (record.Batch, error) {
	records, series, total := record.Buffer{Type: node.Type}, new(stage.Series), node.Layout().Partitions
	for first, end, have := 0, 1, 0; first < total && have < n; {
		job := stage.Job{Partitions: span(first, end), Local: true, Series: series}
		more, err := c.planner.collect(ctx, c.site, node, node.Type, ops.Collect{Limit: n - have}, job)
		if err != nil {
			return record.Batch{}, err
		}
		have += records.Append(more.Cut(0, min(more.Len(), n-have))).Len()
		// The next job covers half as many partitions again as seem to be needed, and at most four times those read.
		next := 4 * float64(end)
		if have > 0 {
			next = min(next, math.Ceil(1.5*float64(n-have)*float64(end)/float64(have)))
		}
		first, end = end, min(end+int(next), total)
	}
	return records.Records(), nil
}

// window is the most partitions that All holds.
const window = 4

// Stream yields the records in order, running a job for each few partitions.
func Stream(ctx context.Context, c *Call, yield func(record.Ref) bool) error {
	c.encodableInput(0, toDriver)
	node, err := c.ready(ctx)
	if err != nil {
		return err
	}
	series, total := new(stage.Series), node.Layout().Partitions
	// The first job has one partition, since a loop may want only a few records.
	for first, end := 0, 1; first < total; first, end = end, min(end+min(window, c.planner.driver.Parallelism()), total) {
		job := stage.Job{Partitions: span(first, end), Streamed: true, Series: series}
		lists, err := c.planner.gather(ctx, c.site, node, ops.Collect{}, job)
		if err != nil {
			return err
		}
		for i := range lists {
			records, err := ops.Decode(node.Type, lists[i])
			if lists[i] = nil; err != nil {
				return err
			}
			for r := range records.Len() {
				if err := ctx.Err(); err != nil || !yield(records.At(r)) {
					return err
				}
			}
		}
	}
	return nil
}

// Lookup gives the values of a key, from its partition alone if the RDD has a partitioner.
func Lookup[K comparable, V any](ctx context.Context, c *Call, key K) ([]V, error) {
	keyable[K](c)
	c.encodable(record.TypeOf[V](), toDriver)
	matching := c.Node(record.TypeOf[V](), Apply(c, ChangesKeys, &ops.Matching[K, V]{Key: Capture(c, key)}))
	if err := lineage.Build(ctx, matching); err != nil {
		return nil, err
	}
	job := stage.Job{Local: true}
	if p, ok := c.inputs[0].Layout().Placement.(*Placement[K]); ok {
		to := make([]uint32, 1)
		err := c.Protect(func() error {
			if err := routePairs[K, struct{}](p).Open(c.planner.scope(ctx))(to, record.Of([]keyed.Pair[K, struct{}]{{Key: key}})); err != nil {
				return c.site.Errorf("%w", err)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		job.Partitions = []int{int(to[0])}
	}
	values, err := c.planner.collect(ctx, c.site, matching, matching.Type, ops.Collect{}, job)
	return record.Slice[V](values), err
}
