package dag

import (
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/stage"
)

// A dataset is anything that outlasts the task that computed it: a [shuffle], a [cachedRDD] or
// the [results] of a job. Each of those embeds a dataset, and adds where its data is. The dataset
// says what is known of the content, and what was built on it.
//
// Datasets and the links between them outlast jobs too, so they hold nothing of a plan.
type dataset struct {
	kind kind // the value that embeds this one

	items []item // by partition
	known int    // items whose digest is known
	held  int    // items whose data is to be had

	// inputs are the nearest datasets upstream, and consumers those downstream. See links.go.
	inputs    map[*dataset]dependence
	consumers []*dataset

	// These keep it alive. See release.go.
	writer   *stageState
	readers  []*stageState
	released bool
}

// kind is a *shuffle, a *cachedRDD or a *results.
type kind interface {
	// has says whether an item's data is to be had, so that no task need compute it.
	has(index int) bool
	// name is for errors.
	name() string
}

// item is what is known of one partition's content. That stays known when the data is lost,
// since things built on it live on.
type item struct {
	known  bool
	digest ident.Digest
	uses   []stage.BlockUse // the blocks that it was built on, in order
	bytes  int64            // of a result or a map output
}

func (d *dataset) missing() int   { return len(d.items) - d.held }
func (d *dataset) complete() bool { return d.held == len(d.items) }

func (d *dataset) learn(index int, digest ident.Digest, uses []stage.BlockUse) {
	it := &d.items[index]
	if !it.known {
		d.known++
	}
	it.known = true
	it.digest = digest
	it.uses = uses
}

// unlearn forgets the content of the items that match, and returns their indexes.
func (d *dataset) unlearn(match func(*item) bool) (indexes []int) {
	for i := 0; i < len(d.items) && d.known > 0; i++ {
		if it := &d.items[i]; it.known && match(it) {
			it.known = false
			it.uses = nil
			d.known--
			indexes = append(indexes, i)
		}
	}
	return indexes
}
