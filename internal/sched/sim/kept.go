package sim

import (
	"errors"
	"maps"
	"slices"

	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/stage"
)

// Kept is a value that an RDD needs from a job of its own.
type Kept struct {
	// From is the RDD that the job runs on. If that is the RDD itself, the value is a checkpoint, and
	// takes the place of its parents. If it is a parent, the value is offsets by position, which are
	// renewable. Otherwise it is a table, of which each partition sees all.
	From *RDD
	// Basis is nil until the job has ended.
	Basis *stage.Basis

	waiting []func(derived bool) // actions, while the job runs
}

func (r *RDD) checkpointed() bool { return r.Kept != nil && r.Kept.From == r && r.Kept.Basis != nil }

func (r *RDD) hasOffsets() bool {
	return r.Kept != nil && slices.ContainsFunc(r.Narrow, func(n Narrow) bool { return n.Parent == r.Kept.From })
}

// NewBasis gives the basis for a job that derives the RDD's kept value.
func (r *RDD) NewBasis() *stage.Basis {
	return &stage.Basis{Site: r.Site, What: "kept value", Renewable: r.hasOffsets()}
}

// keep gives r, which has its parents, a kept value.
func (w *world) keep(r *RDD) {
	switch pick(w, "checkpoint", "checkpoint", "offsets", "table") {
	case "checkpoint":
		r.Kept = &Kept{From: r}
	case "offsets":
		if len(r.Narrow) > 0 {
			r.Kept = &Kept{From: r.Narrow[0].Parent}
		}
	case "table":
		if len(w.rdds) > 0 {
			r.Kept = &Kept{From: pick(w, w.rdds...)}
		}
	}
}

// underived finds an RDD whose kept value must be derived before a job on r can run, parents first.
func underived(r *RDD) *RDD {
	if r.checkpointed() {
		return nil
	}
	for _, parent := range r.parents() {
		if found := underived(parent); found != nil {
			return found
		}
	}
	if r.Kept != nil && r.Kept.Basis == nil {
		return r
	}
	return nil
}

// prepare submits an action's next job once the kept values that it needs are there.
func (w *world) prepare(a *action) {
	r := underived(a.rdd)
	if r == nil || r == a.derives {
		w.submit(a)
		return
	}
	k := r.Kept
	k.waiting = append(k.waiting, func(derived bool) {
		if derived {
			w.prepare(a)
		} else {
			w.endAction(a, false)
		}
	})
	if len(k.waiting) == 1 {
		w.unfinished++
		all := w.rand.Perm(k.From.Partitions)
		w.prepare(&action{rdd: k.From, derives: r, parts: [][]int{all}, request: sched.JobSubmitted{Revocable: true}, results: map[int]value{}})
	}
}

// derived ends the action that derives a kept value.
func (w *world) derived(a *action, succeeded bool) {
	k := a.derives.Kept
	if succeeded {
		w.tally["values kept"]++
		k.Basis = a.basis
		w.kept[a.basis] = a.results
	}
	waiting := k.waiting
	k.waiting = nil
	for _, resume := range waiting {
		resume(succeeded)
	}
}

// renew starts a job again if it has failed for offsets that are outdated, as the planner does.
func (w *world) renew(j *job, err error) bool {
	outdated, ok := errors.AsType[*stage.OutdatedError](err)
	if !ok || !outdated.Basis.Renewable || !j.request.Revocable && len(j.results) > 0 || j.renewals == w.cfg.MaxStageAttempts {
		return false
	}
	w.tally["values renewed"]++
	for _, r := range w.rdds {
		if r.Kept != nil && r.Kept.Basis == outdated.Basis {
			r.Kept.Basis = nil
		}
	}
	j.renewals++
	j.parts = slices.Insert(j.parts, 0, j.partitions)
	clear(j.results)
	w.prepare(j.action)
	return true
}

// keptValues gives the partitions of a kept value, in order.
func (w *world) keptValues(b *stage.Basis) (values []value) {
	for _, p := range slices.Sorted(maps.Keys(w.kept[b])) {
		values = append(values, w.kept[b][p])
	}
	return values
}
