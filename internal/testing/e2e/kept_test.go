//go:build unix

package e2e

import (
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/stage"
)

// randomlyPlaced has other keys in other partitions each time that one of its maps runs.
func randomlyPlaced(r *rig) iskra.RDD[iskra.Pair[int, int]] {
	return iskra.PartitionBy(iskra.KeyBy(iskra.Range(r.app, 0, records, 2), func(int) int { return rand.Int() }), iskra.HashPartitioner[int](4))
}

func TestCheckpointIsNeverMixedWithALaterRunOfItsSource(t *testing.T) {
	for _, when := range []string{"between actions", "within one action"} {
		t.Run(when, func(t *testing.T) {
			r := start(t, "local-cluster[1,1,256]")
			placed := randomlyPlaced(r)
			saved := iskra.MapValues(placed, itself).Checkpoint()
			dir, b := r.dir, r.board
			inside := when == "within one action"
			keys := iskra.Map(iskra.Join(saved, placed), func(j iskra.Joined[int, int, int]) int {
				if inside && b.pid("lost", 1) == 0 {
					b.tick("lost")
					for _, path := range (&rig{dir: dir}).files("shuffle-*-0-*") {
						_ = os.Remove(path) // the count shows whether it went
					}
				}
				return j.Key
			})
			if !inside {
				r.wantCount(keys, records)
				r.deleteOutput(0)
			}
			// A reader may still have the files open, and then nothing is lost.
			if n, err := keys.Count(r.ctx); !errors.Is(err, stage.ErrRolledBack) && (n != records || err != nil || !inside) {
				t.Errorf("counted %d with the error %v; want the mix refused", n, err)
			} else if err != nil {
				wantError(t, err, "Checkpoint at kept_test.go", "this checkpoint")
			}
			r.wantEachOnce(records, func() ([]int, error) { return iskra.Values(saved).Collect(r.ctx) })
		})
	}
}

func TestBroadcastJoinOutlivesARollbackThatItDoesNotMeet(t *testing.T) {
	r := start(t, local)
	placed := randomlyPlaced(r)
	small := iskra.KeyBy(iskra.Values(placed), itself)
	joined := iskra.Keys(iskra.BroadcastJoin(iskra.KeyBy(iskra.Range(r.app, 0, records, 2), itself), small))
	r.wantCount(joined, records)
	r.deleteOutput(0)
	r.wantCount(iskra.Values(placed), records)
	r.wantCount(joined, records)
}

func TestIndexesAndRangesFollowARollback(t *testing.T) {
	onBothMasters(t, func(t *testing.T, master string) {
		r := start(t, master)
		placed := randomlyPlaced(r)
		indexes := iskra.Map(iskra.ZipWithIndex(placed), func(p iskra.Pair[int64, iskra.Pair[int, int]]) int { return int(p.Key) })
		sorted := iskra.Keys(iskra.SortByKey(placed))
		for range 2 {
			r.wantEachOnce(records, func() ([]int, error) { return indexes.Collect(r.ctx) })
			if keys, err := sorted.Collect(r.ctx); err != nil || len(keys) != records || !slices.IsSorted(keys) {
				t.Errorf("%d keys, sorted: %v; error: %v", len(keys), slices.IsSorted(keys), err)
			}
			for _, path := range r.files("shuffle-1-0-*") {
				if err := os.Remove(path); err != nil {
					t.Fatal(err)
				}
			}
		}
	})
}
