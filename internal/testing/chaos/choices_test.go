//go:build linux

package chaos

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/iskra-go/iskra"
)

// These jobs reach the choices that the engine makes at run time.

type joined = iskra.Joined[int, int, int]

const (
	facts    = 80_000
	factKeys = 2000
	drawn    = 50
)

// factsOf has each key equally often, and counts its records.
func factsOf(s setting, seen *iskra.Accumulator[int64]) iskra.RDD[pair] {
	return iskra.MapToPair(exposed(s.injector, iskra.Range(s.app, 0, facts, s.partitions)), func(i int) (int, int) {
		seen.Add(1)
		return i % factKeys, 1
	})
}

// lottery pairs a random key with each number below drawn. The keys are others whenever it is computed again,
// so a table or a filter of them that outlived a rollback would lose records.
func lottery(s setting) iskra.RDD[pair] {
	return iskra.KeyBy(exposed(s.injector, iskra.Range(s.app, 0, drawn, 2)), func(int) int { return rand.IntN(factKeys) })
}

// broadcasts sums after a chain of two joins, whose large input is not shuffled.
func broadcasts(ctx context.Context, s setting) error {
	seen := iskra.NewCounter(s.app, "seen")
	first := iskra.MapToPair(iskra.Join(factsOf(s, seen), lottery(s)), func(j joined) (int, int) { return j.Value.Right, j.Value.Left })
	names := iskra.KeyBy(exposed(s.injector, iskra.Range(s.app, 0, drawn, 1)), func(i int) int { return i })
	second := iskra.MapToPair(iskra.Join(first, names), func(j joined) (int, int) { return j.Value.Right, j.Value.Left })
	sums := iskra.ReduceByKey(second, add)
	for _, r := range []iskra.RDD[pair]{sums, exposed(s.injector, sums)} {
		if err := sameByKey(ctx, r, slices.Repeat([]int{facts / factKeys}, drawn)); err != nil {
			return err
		}
	}
	return same([]int64{seen.Value()}, []int64{facts})
}

// filters has one before the shuffle of a join, and one before that of the sums that a join reads.
func filters(ctx context.Context, s setting) error {
	seen := iskra.NewCounter(s.app, "seen")
	for _, large := range []iskra.RDD[pair]{factsOf(s, seen), iskra.ReduceByKey(factsOf(s, seen), add)} {
		matches := exposed(s.injector, iskra.Join(lottery(s), large))
		sums := iskra.ReduceByKey(iskra.MapToPair(matches, func(j joined) (int, int) { return j.Value.Left, j.Value.Right }), add)
		if err := sameByKey(ctx, sums, slices.Repeat([]int{facts / factKeys}, drawn)); err != nil {
			return err
		}
	}
	return same([]int64{seen.Value()}, []int64{2 * facts})
}

// skew has a hot key in one map, whose records come in another order whenever it runs, and keeps all unmatched records.
func skew(ctx context.Context, s setting) error {
	const n, keys = 20_000, 100
	ids := iskra.FlatMap(iskra.Range(s.app, 0, 1, 1), func(int) []int { return rand.Perm(n) })
	large := iskra.KeyBy(exposed(s.injector, ids), func(id int) int { return max(id-n+keys/2, 0) })
	small := iskra.KeyBy(exposed(s.injector, iskra.Range(s.app, 0, keys, s.partitions)), func(key int) int { return key })
	all := iskra.Map(iskra.FullJoin(large, small), func(j iskra.Joined[int, iskra.Optional[int], iskra.Optional[int]]) int {
		if j.Value.Left.Valid {
			return j.Value.Left.Value
		}
		return n + j.Key - keys/2
	})
	shuffled := iskra.PartitionBy(iskra.KeyBy(all, func(id int) int { return id }), iskra.HashPartitioner[int](s.partitions))
	got, err := exposed(s.injector, iskra.Values(shuffled)).Collect(ctx)
	if err != nil {
		return err
	}
	return eachOnce(got, n+keys/2)
}

// choiceKinds names the choices by words in their descriptions.
var choiceKinds = map[string]string{
	"It is broadcast": "broadcast", "The filter dropped": "filter", "the join runs as": "divided join",
	"is first cut into": "sliced block", "and run as": "fewer tasks", "one at a time": "sort in ranges",
}
