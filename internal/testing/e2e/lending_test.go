//go:build linux && !race

package e2e

import (
	"iter"
	"strings"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/observe/event"
)

// groupedOrder groups 36 MB in each partition, and gives a hash of the order of its keys. That is more
// than three shares of an executor with 8 slots and 256 MiB. A task calls holding while its groups are read.
func groupedOrder(app *iskra.App, partitions int, holding func(*iskra.Task)) iskra.RDD[uint64] {
	value := strings.Repeat("x", 1000)
	rows := iskra.MapToPair(iskra.Range(app, 0, 36_000*partitions, 1), func(i int) (uint64, string) {
		return hashing.Word(uint64(i / 3)), value
	})
	type group = iskra.Pair[uint64, []string]
	groups := iskra.GroupByKey(rows, iskra.Partitions(partitions))
	return iskra.MapPartitions(groups, func(t *iskra.Task, in iter.Seq[group], yield func(uint64) bool) error {
		var order uint64
		for g := range in {
			if order == 0 {
				holding(t)
			}
			order = hashing.Mix(order, g.Key+uint64(len(g.Value)))
		}
		yield(order)
		return nil
	})
}

func (r *rig) borrowersAndSpillers() (borrowers, spillers int) {
	borrowers = len(seen(r, func(e event.TaskEnd) bool { return e.Metrics.BorrowedMemory > 0 }))
	spillers = len(seen(r, func(e event.TaskEnd) bool { return e.Metrics.Spills > 0 }))
	return borrowers, spillers
}

func TestATaskAloneBorrowsInsteadOfSpilling(t *testing.T) {
	orders := map[uint64]bool{}
	for adaptive, wantBorrowers := range map[string]int{"true": 1, "false": 0} {
		t.Run("adaptive="+adaptive, func(t *testing.T) {
			within(t, 8, 256, func(r *rig) {
				order, err := groupedOrder(r.app, 1, func(*iskra.Task) {}).Collect(r.ctx)
				if err != nil {
					t.Fatal(err)
				}
				orders[order[0]] = true
				if borrowers, spillers := r.borrowersAndSpillers(); borrowers != wantBorrowers || spillers != 1-wantBorrowers {
					t.Errorf("%d tasks borrowed and %d spilled", borrowers, spillers)
				}
			}, "adaptive", adaptive)
		})
	}
	if len(orders) != 1 {
		t.Error("lending changed the order")
	}
}

func TestTasksRunWithinMemoryBesideABorrowerThatIsStuck(t *testing.T) {
	within(t, 8, 256, func(r *rig) {
		b := r.board
		borrower := inBackground(r.ctx, groupedOrder(r.app, 1, func(t *iskra.Task) { b.meet(t, "stuck", 2) }).Count)
		r.waitFor("stuck", 1)
		_, err := groupedOrder(r.app, 7, func(*iskra.Task) {}).Count(r.ctx)
		if err != nil {
			t.Error(err)
		}
		b.tick("stuck")
		if _, err := borrower(); err != nil {
			t.Error(err)
		}
		if borrowers, spillers := r.borrowersAndSpillers(); borrowers == 0 || spillers != 7 {
			t.Errorf("%d tasks borrowed and %d spilled; want the first to borrow, and the other 7 to spill", borrowers, spillers)
		}
	})
}
