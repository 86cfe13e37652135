package monitor

import (
	"slices"

	"github.com/iskra-go/iskra/internal/event"
	"github.com/iskra-go/iskra/internal/ident"
	"github.com/iskra-go/iskra/internal/lineage"
)

// A stage may have 100,000 steps and read as many shuffles. Its description keeps this many of each.
const (
	maxSteps = 48
	maxReads = 256
)

// DescribeStage copies the shape of a stage for [event.JobStart]. The result does not keep s alive.
func DescribeStage(id ident.Stage, s *lineage.Stage) event.StageInfo {
	info := event.StageInfo{
		Stage: id, Site: s.Site, Partitions: s.Partitions(), Shuffle: s.Shuffle, Reducers: s.Reducers,
		Omitted: max(0, len(s.Steps)-maxSteps),
	}
	for i, step := range s.Steps {
		var reads []ident.Shuffle
		for _, parent := range step.Shuffles[:min(len(step.Shuffles), maxReads)] {
			reads = append(reads, parent.Shuffle)
			if len(info.Reads) < maxReads && !slices.Contains(info.Reads, parent.Shuffle) {
				info.Reads = append(info.Reads, parent.Shuffle)
			}
		}
		if i >= maxSteps/2 && i < len(s.Steps)-maxSteps/2 {
			continue
		}
		kept := event.Step{
			RDD: step.RDD, Site: step.Site, Name: step.Name, Partitions: step.Partitions,
			Persisted: step.Persisted, Reads: reads,
		}
		for _, n := range step.Narrow[:min(len(step.Narrow), maxSteps)] {
			kept.Parents = append(kept.Parents, s.Steps[n.Step].RDD)
		}
		info.Steps = append(info.Steps, kept)
	}
	return info
}
