package plan

import (
	"context"
	"errors"
	"iter"
	"math"

	"github.com/iskra-go/iskra/internal/driver"
	"github.com/iskra-go/iskra/internal/keyed"
	"github.com/iskra-go/iskra/internal/lineage"
	"github.com/iskra-go/iskra/internal/ops"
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

// Gather runs a tail on every partition, and gives all the records of type U that it returns, in order.
func Gather[U any](ctx context.Context, c *Call, tail ops.Tail) ([]U, error) {
	Encodable[U](c, "send to the driver")
	n, err := c.ready(ctx)
	if err != nil {
		return nil, err
	}
	return decodeAll[U](c.planner.gather(ctx, c.site, n, tail, driver.Job{}))
}

// RunJob runs a tail on some partitions, and hands over each result as it comes.
func RunJob[U any](ctx context.Context, c *Call, partitions []int, tail ops.Tail, handle func(partition int, result U)) error {
	Encodable[U](c, "send to the driver")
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
	return c.planner.run(ctx, c.site, n, tail, driver.Job{Partitions: partitions, Streamed: true, Result: func(index int, value []byte) error {
		result, err := ops.DecodeOne[U](value)
		if err != nil || handle == nil {
			return err
		}
		return c.protect(func() error {
			handle(partitions[index], result)
			return nil
		})
	}})
}

// Reduce folds each partition and then their results, in order. It reports false if there is no record.
func Reduce[T any](ctx context.Context, c *Call, f func(T, T) T) (result T, ok bool, err error) {
	states, err := Gather[T](ctx, c, ops.Fold[T, T]{Combiner: ops.Reducing[T]{F: CapturePure(c, "combiner", f)}})
	if err != nil || len(states) == 0 {
		return result, false, err
	}
	result, err = mergeAll(c, states[0], states[1:], f)
	return result, true, err
}

// Aggregate folds each partition from a copy of zero, and then their results from another.
func Aggregate[T, A any](ctx context.Context, c *Call, zero A, add func(A, T) A, merge func(A, A) A) (result A, err error) {
	combiner := Aggregating(c, zero, add, merge)
	states, err := Gather[A](ctx, c, ops.Fold[T, A]{Combiner: combiner, Empty: combiner.Zero})
	if err != nil {
		return result, err
	}
	if result, err = ops.DecodeOne[A](combiner.Zero); err != nil {
		return result, err
	}
	return mergeAll(c, result, states, merge)
}

func mergeAll[A any](c *Call, sum A, states []A, merge func(A, A) A) (A, error) {
	err := c.protect(func() error {
		for _, state := range states {
			sum = merge(sum, state)
		}
		return nil
	})
	return sum, err
}

// Least gives the first n records in an order.
func Least[T any](ctx context.Context, c *Call, n int, ranking ops.Func[ops.Ranking[T]]) ([]T, error) {
	if c.count(n); n == 0 {
		return []T{}, c.err
	}
	best, err := Gather[T](ctx, c, ops.Top[T]{N: n, Ranking: ranking})
	if err != nil {
		return nil, err
	}
	err = c.protect(func() error {
		best = ops.Least(best, n, ranking.Open(c.planner.scope(ctx)))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return best, nil
}

// TakeSample gives each record a random number, and takes the n records with the least.
func TakeSample[T any](ctx context.Context, c *Call, n int, seed uint64) ([]T, error) {
	type ticket = keyed.Pair[uint64, T]
	Encodable[T](c, "send to the driver")
	c.inputs = []*lineage.Node{Apply[T, ticket](c, ChangesKeys, ops.Lottery[T]{Seed: seed})}
	drawn, err := Least[ticket](ctx, c, n, ops.Compared[ticket]{Compare: ops.KeyOrder[T]{}})
	if err != nil {
		return nil, err
	}
	sample := make([]T, len(drawn))
	for i, t := range drawn {
		sample[i] = t.Value
	}
	return sample, nil
}

func (c *Call) count(n int) {
	if n < 0 {
		c.Fail("the number of records is %d; it cannot be negative", n)
	}
}

// Take gives the first n records. Its jobs are a series: if one finds that the data under an earlier
// one has changed, it starts again.
func Take[T any](ctx context.Context, c *Call, n int) ([]T, error) {
	c.count(n)
	Encodable[T](c, "send to the driver")
	node, err := c.ready(ctx)
	if err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		records, err := take[T](ctx, c, node, n)
		if !errors.Is(err, driver.ErrRolledBack) || attempt >= c.planner.conf.StageMaxAttempts {
			return records, err
		}
	}
}

func take[T any](ctx context.Context, c *Call, node *lineage.Node, n int) ([]T, error) {
	records, series, total := []T{}, new(driver.Series), node.Layout().Partitions
	for first, end := 0, 1; first < total && len(records) < n; {
		job := driver.Job{Partitions: span(first, end), Local: true, Series: series}
		more, err := decodeAll[T](c.planner.gather(ctx, c.site, node, ops.Collect[T]{Limit: n - len(records)}, job))
		if err != nil {
			return nil, err
		}
		records = append(records, more[:min(len(more), n-len(records))]...)
		// The next job covers half as many partitions again as seem to be needed, and at most four times those read.
		needed := 1.5 * float64(n-len(records)) * float64(end) / float64(max(len(records), 1))
		if len(records) == 0 {
			needed = math.Inf(1)
		}
		first, end = end, min(end+int(min(math.Ceil(needed), 4*float64(end))), total)
	}
	return records, nil
}

// window is the most partitions that All holds.
const window = 4

// All yields the records in order, running a job for each few partitions.
func All[T any](ctx context.Context, c *Call) iter.Seq2[T, error] {
	Encodable[T](c, "send to the driver")
	return func(yield func(T, error) bool) {
		var zero T
		if err := stream(ctx, c, func(v T) bool { return yield(v, nil) }); err != nil {
			yield(zero, err)
		}
	}
}

func stream[T any](ctx context.Context, c *Call, yield func(T) bool) error {
	node, err := c.ready(ctx)
	if err != nil {
		return err
	}
	series, total := new(driver.Series), node.Layout().Partitions
	// The first job has one partition, since a loop may want only a few records.
	for first, end := 0, 1; first < total; first, end = end, min(end+min(window, c.planner.Driver.Parallelism()), total) {
		job := driver.Job{Partitions: span(first, end), Streamed: true, Series: series}
		lists, err := c.planner.gather(ctx, c.site, node, ops.Collect[T]{}, job)
		if err != nil {
			return err
		}
		for i := range lists {
			records, err := decodeAll[T](lists[i:i+1], nil)
			if err != nil {
				return err
			}
			for _, v := range records {
				if err := ctx.Err(); err != nil || !yield(v) {
					return err
				}
			}
		}
	}
	return nil
}

// Lookup gives the values of a key, from its partition alone if the RDD has a partitioner.
func Lookup[K comparable, V any](ctx context.Context, c *Call, key K) ([]V, error) {
	Keyable[K, V](c)
	matching := Apply[keyed.Pair[K, V], V](c, ChangesKeys, ops.Matching[K, V]{Key: Capture(c, key)})
	if err := lineage.Build(ctx, matching); err != nil {
		return nil, err
	}
	job := driver.Job{Local: true}
	if p, ok := c.inputs[0].Layout().Placement.(*Placement[K]); ok {
		to := make([]uint32, 1)
		err := c.protect(func() error {
			if err := routePairs[K, struct{}](p).Open(c.planner.scope(ctx))(to, []keyed.Pair[K, struct{}]{{Key: key}}); err != nil {
				return c.site.Errorf("%w", err)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		job.Partitions = []int{int(to[0])}
	}
	return decodeAll[V](c.planner.gather(ctx, c.site, matching, ops.Collect[V]{}, job))
}
