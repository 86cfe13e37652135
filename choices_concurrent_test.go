package iskra_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/iskra-go/iskra"
)

// Actions on RDDs with shared joins choose at the same time, while others are cancelled or checkpoint them.
func TestConcurrentActionsShareChoices(t *testing.T) {
	on, off := start(t, local, iskra.WithConf("adaptive.grain", "1KiB")), start(t, local, iskra.WithConf("adaptive", "false"))
	for seed := range 4 * seeds(t) {
		var want []string
		for _, r := range tangle(off, seed) {
			want = append(want, must(checksum(t.Context(), r)))
		}
		var actions sync.WaitGroup
		for i, r := range slices.Backward(tangle(on, seed)) {
			actions.Go(func() {
				if seed%2 == 0 {
					ctx, cancel := context.WithCancel(t.Context())
					defer cancel()
					_, _ = r.Count(iskra.OnProgress(ctx, func(iskra.Progress) { cancel() })) // it may end either way
				}
				if got, err := checksum(t.Context(), r); err != nil || got != want[i] {
					t.Errorf("seed %d, RDD %d: got %v with the error %v, want %v", seed, i, got, err, want[i])
				}
			})
			if seed >= 3*seeds(t) {
				actions.Go(func() {
					if _, err := r.Checkpoint().Count(t.Context()); err != nil {
						t.Errorf("seed %d: %v", seed, err)
					}
				})
			}
		}
		actions.Wait()
	}
}

// tangle makes RDDs that share inputs in every way, some of them persisted or checkpointed.
func tangle(app *iskra.App, seed uint64) []intPairs {
	r := rand.New(rand.NewPCG(seed, 2))
	none := iskra.FromSplits(app, func(context.Context) ([]iskra.Split[int], error) { return nil, nil },
		func(*iskra.Task, int, func(intPair) bool) error { return nil })
	all := []intPairs{pairs(app, 3000, 3000, 1+r.IntN(9)), pairs(app, 2000, 2000, 8), pairs(app, 100, 100, 2), pairs(app, 40, 40, 1), none}
	for range 10 {
		a, b := all[len(all)-1-r.IntN(min(len(all), 1+r.IntN(8)))], all[r.IntN(len(all))]
		if r.IntN(2) == 0 {
			a, b = b, a
		}
		var n intPairs
		switch r.IntN(11) {
		case 0, 1, 2:
			n = iskra.MapValues(iskra.Join(a, b), func(t iskra.Tuple[int, int]) int { return t.Left + t.Right })
		case 3:
			n = iskra.MapToPair(iskra.LeftJoin(a, b), func(j iskra.Joined[int, int, iskra.Optional[int]]) (int, int) { return j.Key ^ 5, j.Value.Right.Value })
		case 4:
			n = iskra.ReduceByKey(a, sum)
		case 5:
			n = iskra.SubtractByKey(a, b)
		case 6:
			n = iskra.ReduceByKey(a.Union(b), sum)
		case 7:
			n = iskra.SortByKey(a)
		case 8:
			n = iskra.MapValues(iskra.BroadcastJoin(a, b), func(t iskra.Tuple[int, int]) int { return t.Left - t.Right })
		case 9:
			n = iskra.MapValues(iskra.GroupByKey(a), func(v []int) int { return len(v) })
		case 10:
			n = iskra.MapValues(iskra.RightJoin(a, b), func(t iskra.Tuple[iskra.Optional[int], int]) int { return t.Left.Value + t.Right })
		}
		switch r.IntN(10) {
		case 0:
			n.Cache()
		case 1:
			n.Checkpoint()
		}
		all = append(all, n)
	}
	return all[5:]
}

// checksum does not depend on the order.
func checksum(ctx context.Context, r intPairs) (string, error) {
	got, err := r.Collect(ctx)
	s := 0
	for _, p := range got {
		s += (p.Key*31 + 7) * (p.Value + 3)
	}
	return fmt.Sprint(len(got), s), err
}
