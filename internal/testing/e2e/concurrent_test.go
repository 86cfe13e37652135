//go:build unix

package e2e

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/cluster/driver"
)

// Jobs share a shuffle and a cache, some are cancelled at any moment, and Close cuts off the last.
func TestJobsCancellationAndCloseAtOnce(t *testing.T) {
	onBothMasters(t, func(t *testing.T, master string) {
		r := start(t, master, "cleaner.interval", "20ms", "task.max-direct-result-size", "1KiB", "local-execution", "true")
		shared := byKey(iskra.Range(r.app, 0, records, 5), itself).Cache()
		var (
			callers  sync.WaitGroup
			finished atomic.Int64
		)
		for seed := range uint64(8) {
			callers.Go(func() {
				for rng := rand.New(rand.NewPCG(seed, 0)); r.ctx.Err() == nil; finished.Add(1) {
					limit := patience
					if rng.IntN(2) == 0 {
						limit = time.Duration(rng.IntN(5000)) * time.Microsecond
					}
					ctx, cancel := context.WithTimeout(r.ctx, limit)
					got, want, err := anyJob(ctx, rng, shared)
					cancel()
					switch {
					case errors.Is(err, driver.ErrClosed):
						return
					case errors.Is(err, context.DeadlineExceeded) && limit < patience:
					case err != nil || got != want:
						t.Errorf("seed %d: got %d records, %v; want %d", seed, got, err, want)
					}
				}
			})
		}
		until(r.ctx, func() bool { return finished.Load() >= 150 })
		r.wantNoExecutorLost()
		if err := r.app.Close(); err != nil {
			t.Error(err)
		}
		callers.Wait()
	})
}

func anyJob(ctx context.Context, rng *rand.Rand, shared iskra.RDD[int]) (got, want int, err error) {
	var all []int
	want = records
	switch rng.IntN(5) {
	case 0:
		all, err = shared.Collect(ctx)
	case 1:
		all, err = byKey(shared, func(n int) int { return n % 7 }).Collect(ctx)
	case 2:
		all, err = iskra.Range(shared.App(), 0, records, 200).Collect(ctx)
	case 3:
		want = 3
		all, err = iskra.Range(shared.App(), 0, records, 2).Take(ctx, want)
	default:
		shared.Unpersist()
		all, err = shared.Cache().Collect(ctx)
	}
	return len(all), want, err
}

func TestCancelledStartLeavesNothing(t *testing.T) {
	onBothMasters(t, func(t *testing.T, master string) {
		for _, limit := range []time.Duration{0, 200 * time.Microsecond, time.Millisecond, 5 * time.Millisecond} {
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			dir := t.TempDir()
			app, err := iskra.Start(ctx, options(t, master, dir)...)
			cancel()
			if err == nil {
				err = app.Close()
			}
			if err != nil && !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("after %v: %v", limit, err)
			}
			nothingLeft(t, dir)
		}
	})
}
