package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/iskra-go/iskra/internal/base/human"
)

const (
	spillFloor = 32 << 20

	manyTasks     = 1000
	tinyTask      = 5 * time.Millisecond
	goodTask      = 100 * time.Millisecond
	tasksPerSlot  = 3
	longTask      = 2 * time.Second
	repeats       = 3
	repeatedFloor = 100 * time.Millisecond
)

// countAt says where the number of a stage's partitions is set.
func countAt(s Stage) string {
	if s.Shuffled {
		return "in the shuffle that feeds this stage"
	}
	return "where the data is read or made"
}

func spill(s Stage) *Finding {
	spilled := sum(s.Tasks, func(t Task) int64 { return t.Spilled })
	moved := max(sum(s.Tasks, bytesOf), sum(s.Tasks, func(t Task) int64 { return t.Written }))
	if spilled < spillFloor || spilled < moved/4 {
		return nil
	}
	var spillers int
	for _, t := range s.Tasks {
		if t.Spilled > 0 {
			spillers++
		}
	}
	return &Finding{
		Kind:  Spill,
		Title: human.Bytes(spilled) + " spilled to disk",
		Detail: fmt.Sprintf("In %s of %s tasks the data outgrew its share of memory, so it was written out and read back.",
			human.Count(spillers), human.Count(len(s.Tasks))),
		Advice: fmt.Sprintf("Make each task smaller with %s partitions or more %s, or raise executor.memory.",
			human.Count(max(4*s.Partitions, tasksPerSlot*s.Slots)), countAt(s)),
	}
}

func tooMany(s Stage) *Finding {
	if len(s.Tasks) < manyTasks || quantile(s.Tasks, 0.9, timeOf) >= tinyTask {
		return nil
	}
	work := sum(s.Tasks, timeOf) / time.Duration(len(s.Tasks)) * time.Duration(s.Partitions)
	enough := max(tasksPerSlot*max(1, s.Slots), int(work/goodTask))
	if 10*enough > s.Partitions {
		return nil
	}
	return &Finding{
		Kind:  TooMany,
		Title: "Too many partitions",
		Detail: fmt.Sprintf("The median of %s tasks ran for %s, so scheduling them is a large part of the cost.",
			human.Count(s.Partitions), human.Duration(median(s.Tasks, timeOf))),
		Advice: fmt.Sprintf("Ask for about %s partitions %s, or merge them with Coalesce.", human.About(enough), countAt(s)),
	}
}

func tooFew(s Stage) *Finding {
	all := slices.Concat(s.Tasks, s.Running)
	if len(all) == 0 || 2*s.Partitions > s.Slots {
		return nil
	}
	longest := largest(all, timeOf).Time
	if longest < longTask {
		return nil
	}
	return &Finding{
		Kind:  TooFew,
		Title: "Too few partitions",
		Detail: fmt.Sprintf("The stage can use only %d of %d cores, and its longest task has taken %s.",
			s.Partitions, s.Slots, human.Duration(longest)),
		Advice: fmt.Sprintf("Ask for about %s partitions %s, or call Repartition before the costly step.",
			human.Count(tasksPerSlot*s.Slots), countAt(s)),
	}
}

func recomputed(s Stage) *Finding {
	r := s.Repeated
	if r == nil || r.Times < repeats || r.Time < repeatedFloor {
		return nil
	}
	return &Finding{
		Kind:   Recompute,
		Title:  fmt.Sprintf("%s was computed %d times", r.Site, r.Times),
		Detail: fmt.Sprintf("Each stage that needs this RDD makes it afresh. Their tasks took %s in all.", human.Duration(r.Time)),
		Advice: fmt.Sprintf("Call Cache on the RDD made at %s:%d, before its first use.", r.Site.File, r.Site.Line),
	}
}
