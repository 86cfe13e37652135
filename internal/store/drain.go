package store

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/store/cache"
	"github.com/iskra-go/iskra/internal/store/mapout"
	"github.com/iskra-go/iskra/internal/store/shuffle"
)

const (
	// handOvers is how many outputs and blocks are copied at once.
	handOvers = 4
	// maxTargets is how many executors may fail to take one.
	maxTargets = 3
)

// Drain has other executors copy the map outputs and cached blocks of these ones, which are
// never again chosen to hold copies. Outputs that a shuffle service holds are left to its worker.
// The caller gives each returned output to Outputs.Move and to the scheduler, even if there is an
// error too. What was not copied is recomputed if it is needed.
func (d *Driver) Drain(ctx context.Context, leaving ...ident.Executor) ([]mapout.Output, error) {
	lastCopies, staying := d.Blocks.Leave(leaving)
	var (
		copying sync.WaitGroup
		total   int
		mu      sync.Mutex
		moved   []mapout.Output
		failed  []error
	)
	turns := make(chan struct{}, handOvers)
	handOver := func(to func(target ident.Location) error) {
		first := total
		total++
		turns <- struct{}{}
		copying.Go(func() {
			defer func() { <-turns }()
			err := errors.New("no other executor is running")
			for i := 0; i < min(len(staying), maxTargets) && err != nil; i++ {
				if err = context.Cause(ctx); err == nil {
					err = to(staying[(first+i)%len(staying)])
				}
			}
			if err != nil {
				mu.Lock()
				defer mu.Unlock()
				failed = append(failed, err)
			}
		})
	}
	for _, e := range leaving {
		for _, o := range d.Outputs.HeldBy(e) {
			if o.At.Service != "" {
				continue
			}
			handOver(func(target ident.Location) error {
				err := shuffle.Adopt(ctx, d.client, target, o)
				if err == nil {
					mu.Lock()
					defer mu.Unlock()
					moved = append(moved, mapout.Output{Shuffle: o.Shuffle, Map: o.Map, Attempt: o.Attempt, At: target})
				}
				return err
			})
		}
	}
	for _, o := range lastCopies {
		handOver(func(target ident.Location) error {
			return cache.Adopt(ctx, d.client, transfer.Executor(target), o.Block, o.Holder)
		})
	}
	copying.Wait()
	if len(failed) > 0 {
		return moved, fmt.Errorf("%d of %d map outputs and cached blocks were not handed over: %w", len(failed), total, failed[0])
	}
	return moved, nil
}
