package dag

import (
	"slices"

	"github.com/iskra-go/iskra/internal/stage"
)

// A rollback drops what the graph holds, but a job's results can be kept outside it, and go into later
// stages as part of their code. See [stage.Basis].
//
// Every shuffle and persisted RDD has a version, which changes when a rollback starts at it. A job
// sees the present version of each that its stages read, and through each kept value the versions
// in that one's basis. Invariant: no running job sees two versions of anything.
//
// So a kept value outlives a rollback of its source, and only a job that has both must fail.

// revision is the version of a source that has been rolled back. It is kept for good, since two kept
// values can disagree about a source that is long gone.
type revision struct {
	version int
	name    string
}

// bases lists those of the kept values in a job's stages.
func (j *job) bases() (bases []*stage.Basis) {
	for _, s := range j.stages {
		for i := range s.plan.Steps {
			if b := s.plan.Steps[i].Basis; b != nil {
				bases = append(bases, b)
			}
		}
	}
	return bases
}

// versionsSeen gives the newest version of each source that a job sees. It leaves out those that are gone
// and were never rolled back, about which nothing can disagree. A loop of checkpoints would gather them for ever.
func (g *Graph) versionsSeen(j *job, bases []*stage.Basis) map[stage.Source]int {
	seen := map[stage.Source]int{}
	matters := func(source stage.Source) bool {
		return g.shuffles[source.Shuffle] != nil || g.rdds[source.RDD] != nil || g.revisions[source].version > 0
	}
	for _, b := range bases {
		for source, version := range b.Versions {
			if matters(source) {
				seen[source] = max(seen[source], version)
			}
		}
	}
	for _, s := range j.stages {
		// An RDD that is no longer persisted counts too, since what was built on its blocks lives on.
		for i := range s.plan.Steps {
			if source := (stage.Source{RDD: s.plan.Steps[i].RDD}); matters(source) {
				seen[source] = g.revisions[source].version
			}
		}
		if s.shuffle != nil {
			source := stage.Source{Shuffle: s.shuffle.id}
			seen[source] = g.revisions[source].version
		}
	}
	return seen
}

// recordBasis notes what a finished job has seen, if its results are to be kept.
func (g *Graph) recordBasis(j *job) {
	if j.Keeps != nil {
		j.Keeps.Versions = g.versionsSeen(j, j.bases())
	}
}

// checkBases fails a job that has a kept value from an older version of something than it sees elsewhere.
func (g *Graph) checkBases(j *job) {
	if g.rollbacks == 0 || g.flaws.IgnoreBases {
		return
	}
	bases := j.bases()
	if len(bases) == 0 {
		return
	}
	newest := g.versionsSeen(j, bases)
	var outdated *stage.OutdatedError
	for _, b := range bases {
		var changed []string
		for source, version := range b.Versions {
			if version < newest[source] {
				changed = append(changed, g.revisions[source].name)
			}
		}
		// One that cannot be renewed is reported first, since renewing the others would not help.
		if len(changed) > 0 && (outdated == nil || outdated.Basis.Renewable && !b.Renewable) {
			outdated = &stage.OutdatedError{Basis: b, Source: slices.Min(changed)}
		}
	}
	if outdated != nil {
		g.fail(j, outdated)
	}
}
