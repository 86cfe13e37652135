package status

import (
	"cmp"
	"maps"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/observe/event"
)

// cachedRDD lasts as long as any of its blocks, so these cost no more than the driver's own list of them.
type cachedRDD struct {
	step   event.Step
	copies map[blockCopy]blockSize
}

type blockCopy struct {
	partition int
	executor  ident.Executor
}

type blockSize struct{ memory, disk int64 }

func (s *Store) updateBlock(e event.BlockUpdated) {
	rdd := s.rdds[e.RDD]
	if rdd == nil {
		rdd = &cachedRDD{step: s.findStep(e.RDD), copies: map[blockCopy]blockSize{}}
		s.rdds[e.RDD] = rdd
	}
	c := blockCopy{e.Partition, e.Executor}
	if e.Memory > 0 || e.Disk > 0 {
		rdd.copies[c] = blockSize{e.Memory, e.Disk}
		return
	}
	delete(rdd.copies, c)
	if len(rdd.copies) == 0 {
		delete(s.rdds, e.RDD)
	}
}

func (s *Store) findStep(id ident.RDD) event.Step {
	for _, st := range s.stages {
		for _, step := range st.info.Steps {
			if step.RDD == id {
				return step
			}
		}
	}
	return event.Step{RDD: id}
}

// RDD is a persisted RDD that has blocks.
type RDD struct {
	ID           ident.RDD      `json:"id"`
	Name         string         `json:"name"`
	Site         site.Site      `json:"site"`
	Partitions   int            `json:"numPartitions"`
	Cached       int            `json:"numCachedPartitions"`
	Memory       int64          `json:"memoryUsed"`
	Disk         int64          `json:"diskUsed"`
	Distribution []RDDPlacement `json:"dataDistribution"`
}

// RDDPlacement is the part of an RDD that one executor holds.
type RDDPlacement struct {
	Executor ident.Executor `json:"executorId"`
	Blocks   int            `json:"numBlocks"`
	Memory   int64          `json:"memoryUsed"`
	Disk     int64          `json:"diskUsed"`
}

// Storage lists the persisted RDDs, newest first.
func (s *Store) Storage() []RDD {
	s.mu.Lock()
	defer s.mu.Unlock()
	views := []RDD{}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(s.rdds))) {
		rdd := s.rdds[id]
		v := RDD{ID: id, Name: rdd.step.Name, Site: rdd.step.Site}
		if rdd.step.Site.Op != "" {
			v.Name = cmp.Or(v.Name, rdd.step.Site.String())
		}
		partitions, places := map[int]bool{}, map[ident.Executor]RDDPlacement{}
		for c, size := range rdd.copies {
			partitions[c.partition] = true
			p := places[c.executor]
			places[c.executor] = RDDPlacement{c.executor, p.Blocks + 1, p.Memory + size.memory, p.Disk + size.disk}
			v.Memory += size.memory
			v.Disk += size.disk
		}
		v.Cached = len(partitions)
		v.Partitions = max(len(partitions), rdd.step.Partitions)
		v.Distribution = slices.SortedFunc(maps.Values(places), func(a, b RDDPlacement) int {
			return compareExecutors(a.Executor, b.Executor)
		})
		views = append(views, v)
	}
	return views
}

func (s *Store) updateAccumulator(e event.AccumulatorUpdated) {
	e.Name = clip(e.Name, maxLabel)
	e.Value = clip(e.Value, maxLabel)
	s.accumulators[e.Accumulator] = e
	if len(s.accumulators) > maxAccumulators {
		for _, id := range slices.Sorted(maps.Keys(s.accumulators))[:maxAccumulators/10] {
			delete(s.accumulators, id)
		}
	}
}

// Accumulator is an accumulator's latest value.
type Accumulator struct {
	ID    ident.Accumulator `json:"id"`
	Name  string            `json:"name"`
	Value string            `json:"value"`
}

// Accumulators lists the accumulators in the order in which they were made.
func (s *Store) Accumulators() []Accumulator {
	s.mu.Lock()
	defer s.mu.Unlock()
	views := []Accumulator{}
	for _, id := range slices.Sorted(maps.Keys(s.accumulators)) {
		views = append(views, Accumulator{id, s.accumulators[id].Name, s.accumulators[id].Value})
	}
	return views
}
