//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/stage"
)

// limitFiles sets the largest file that this process may write, which stands for the room on its disk.
func limitFiles(full bool) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		panic(err)
	}
	limit.Cur = limit.Max
	if full {
		limit.Cur = 1 << 10
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		panic(err)
	}
}

// onFullDisks leaves the executors that compute r without room, until the board says "room".
func onFullDisks(b board, r iskra.RDD[int]) iskra.RDD[int] {
	return before(r, func(*iskra.Task) { limitFiles(b.count("room") == 0) })
}

func TestEveryDiskIsFull(t *testing.T) {
	for name, test := range map[string]struct {
		file   string
		action func(r *rig, input func(n int) iskra.RDD[int]) error
	}{
		"map output": {"the output of map", func(r *rig, input func(int) iskra.RDD[int]) error {
			_, err := byKey(input(records), itself).Count(r.ctx)
			return err
		}},
		"spill": {"a spill file", func(r *rig, input func(int) iskra.RDD[int]) error {
			// The maps have room, so it is the sort that has none.
			shuffled := iskra.SortBy(iskra.Range(r.app, 0, 2_000_000, 1), func(n int) int { return -n }, iskra.Partitions(1))
			b := r.board
			_, err := iskra.MapPartitions(shuffled, func(_ *iskra.Task, in iter.Seq[int], yield func(int) bool) error {
				limitFiles(b.count("room") == 0)
				in(yield)
				return nil
			}).Count(r.ctx)
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, "local-cluster[2,1,64]", "task.max-failures", "1")
			input := func(n int) iskra.RDD[int] { return onFullDisks(r.board, iskra.Range(r.app, 0, n, 2)) }

			err := test.action(r, input)
			wantError(t, err, test.file, r.dir, "free some space")
			if !errors.Is(err, syscall.EFBIG) {
				t.Errorf("the cause is lost from: %v", err)
			}
			tried := map[string]bool{}
			for _, e := range seen(r, func(e event.TaskEnd) bool { return e.Outcome == stage.Failed }) {
				tried[string(e.Executor)] = true
			}
			if len(tried) != 2 {
				t.Errorf("the job gave up after trying the executors %v", tried)
			}

			r.board.tick("room")
			r.wantCount(input(2), 2)
			if err := test.action(r, input); err != nil {
				t.Errorf("with room again: %v", err)
			}
		})
	}
}

func TestFullDiskOnlyDropsCachedBlocks(t *testing.T) {
	r := start(t, cluster, "task.max-failures", "1")
	persisted := onFullDisks(r.board, iskra.Range(r.app, 0, records, 2)).Persist(iskra.StorageLevel{Disk: true})
	for range 2 {
		r.wantEachOnce(records, inBackground(r.ctx, persisted.Collect))
	}
	if n := r.ended(stage.Failed); n > 0 {
		t.Errorf("%d tasks failed", n)
	}
}

// Another executor would do no better with these, so they are charged to the task.
func TestOtherFullDisksAreNotTheExecutors(t *testing.T) {
	for name, action := range map[string]func(r *rig) error{
		"the user's error": func(r *rig) error {
			_, err := iskra.TryMap(iskra.Range(r.app, 0, 1, 1), func(int) (int, error) { return 0, syscall.EFBIG }).Count(r.ctx)
			return err
		},
		"an output directory": func(r *rig) error {
			numbers := onFullDisks(r.board, iskra.Range(r.app, 0, records, 1))
			return fileio.Write(r.ctx, numbers, filepath.Join(r.TempDir(), "out"), ".txt", func(w io.Writer, in iter.Seq[int]) error {
				_, err := fmt.Fprintln(w, slices.Collect(in))
				return err
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, cluster, "task.max-failures", "1")
			err := action(r)
			wantError(t, err, syscall.EFBIG.Error())
			if n := r.ended(stage.Failed); n != 1 || strings.Contains(err.Error(), "local.dir") {
				t.Errorf("%d tasks failed, with: %v", n, err)
			}
		})
	}
}
