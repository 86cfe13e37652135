package dag

import (
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
)

// A dataset is kept while a stage writes or reads it, and while the program may start a job that
// does. The driver says when the program no longer can, by releasing it.

// ReleaseShuffle forgets a shuffle, once no job needs it.
func (g *Graph) ReleaseShuffle(id ident.Shuffle) {
	if d := g.shuffles[id]; d != nil {
		d.released = true
		g.collect(&d.dataset)
	}
}

// ReleaseRDD drops an RDD's blocks, and forgets their digests once no job can read them.
func (g *Graph) ReleaseRDD(id ident.RDD) {
	d := g.rdds[id]
	if d == nil || len(d.readers) > 0 {
		g.out.Add(sched.DropRDD{RDD: id})
	}
	if d != nil {
		d.released = true
		g.clearHolders(d)
		g.collect(&d.dataset)
	}
}

// collect forgets a dataset if nothing can read or write it again.
func (g *Graph) collect(d *dataset) {
	if d.writer != nil || len(d.readers) > 0 || !d.released {
		return
	}
	d.unlink()
	switch d := d.kind.(type) {
	case *shuffle:
		for i := range d.outputs {
			g.unplace(d, i)
		}
		delete(g.shuffles, d.id)
		g.out.Add(sched.DropShuffle{Shuffle: d.id})
	case *cachedRDD:
		g.clearHolders(d)
		delete(g.rdds, d.id)
		g.out.Add(sched.DropRDD{RDD: d.id})
	}
}
