package taskset

import (
	"cmp"
	"iter"
	"slices"

	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/stage"
)

type pool struct {
	sched.Pool
	running int
	sets    []*Set // those with something to launch, first in first out
}

// newPools makes the declared pools, and the default one.
func newPools(cfg sched.Config) []*pool {
	var pools []*pool
	for _, p := range cfg.Pools {
		p.Weight = max(p.Weight, 1)
		pools = append(pools, &pool{Pool: p})
	}
	if !slices.ContainsFunc(pools, func(p *pool) bool { return p.Name == stage.DefaultPool }) {
		pools = append(pools, &pool{Pool: sched.Pool{Name: stage.DefaultPool, Weight: 1}})
	}
	return pools
}

// HasPool says whether a job may name the pool.
func (s *Scheduler) HasPool(name string) bool { return s.pool(name) != nil }

func (s *Scheduler) pool(name string) *pool {
	for _, p := range s.pools {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// runnable lists the sets that have something to launch, in scheduling order.
// The caller must stop as soon as it launches.
func (s *Scheduler) runnable() iter.Seq[*Set] {
	return func(yield func(*Set) bool) {
		if len(s.pools) > 1 {
			slices.SortFunc(s.pools, fairOrder)
		}
		for _, p := range s.pools {
			for _, set := range p.sets {
				if !yield(set) {
					return
				}
			}
		}
	}
}

// fairOrder is Spark's: pools below their minimum share go first, the furthest below leading,
// and then the one with the fewest tasks for its weight.
func fairOrder(a, b *pool) int {
	needyA, needyB := a.running < a.MinShare, b.running < b.MinShare
	var c int
	switch {
	case needyA && needyB:
		c = cmp.Compare(a.running*b.MinShare, b.running*a.MinShare)
	case needyA:
		c = -1
	case needyB:
		c = 1
	default:
		c = cmp.Compare(a.running*b.Weight, b.running*a.Weight)
	}
	return cmp.Or(c, cmp.Compare(a.Name, b.Name))
}

func fifoOrder(a, b *Set) int {
	return cmp.Or(cmp.Compare(a.job, b.job), cmp.Compare(a.Stage, b.Stage))
}

// list puts a set into the pool's order, or takes it out.
func (p *pool) list(set *Set, runnable bool) {
	switch i, listed := slices.BinarySearchFunc(p.sets, set, fifoOrder); {
	case runnable && !listed:
		p.sets = slices.Insert(p.sets, i, set)
	case listed && !runnable:
		p.sets = slices.Delete(p.sets, i, i+1)
	}
}
