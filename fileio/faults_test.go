package fileio_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/vfs"
	"github.com/iskra-go/iskra/internal/plan"
	"github.com/iskra-go/iskra/internal/plan/fileplan"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
	"github.com/iskra-go/iskra/textio"
)

// latch is a one-time event that all processes see.
type latch string

func newLatch(t *testing.T) latch { return latch(filepath.Join(t.TempDir(), "latch")) }

// trip reports whether this call was the first.
func (l latch) trip() bool { return os.Mkdir(string(l), 0o777) == nil }

func (l latch) tripped() bool {
	_, err := os.Stat(string(l))
	return err == nil
}

func (l latch) wait() {
	for deadline := time.Now().Add(2 * time.Minute); !l.tripped(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			panic("the event never came")
		}
	}
}

func die() {
	_ = Must(os.FindProcess(os.Getpid())).Kill()
	select {}
}

// wantNumbers checks that dir holds each number below n once, in so many part files, and that nothing else is left.
func wantNumbers(t *testing.T, dir string, n, parts int) {
	t.Helper()
	tree, seen := Tree(t, dir), map[string]int{}
	for _, text := range tree {
		for number := range strings.FieldsSeq(text) {
			seen[number]++
		}
	}
	for i := range n {
		if times := seen[strconv.Itoa(i)]; times != 1 {
			t.Fatalf("%d is there %d times", i, times)
		}
	}
	if _, ok := tree["_SUCCESS"]; !ok || len(seen) != n || len(tree) != parts+1 {
		t.Errorf("%d numbers in %d files, want %d in %d and _SUCCESS", len(seen), len(tree), n, parts)
	}
	wantNoLitter(t, dir)
}

func wantNoLitter(t *testing.T, dir string) {
	t.Helper()
	store, ok := Must(vfs.For(dir)).(vfs.ObjectStore)
	if !ok {
		if hidden := Must(filepath.Glob(filepath.Join(dir, "..", ".*"))); len(hidden) > 0 {
			t.Errorf("%q is left", hidden)
		}
	} else if err := store.AbortUploads(t.Context(), dir, func(path string) bool { t.Errorf("an upload of %s is left", path); return true }); err != nil {
		t.Error(err)
	}
}

// A lost executor makes the writing stage run again, on a shuffle that comes out differently.
// Files that the first run finished would repeat some records and miss others.
func TestPartitionIsWrittenByTwoStageAttempts(t *testing.T) {
	everywhere(t, func(t *testing.T, dir string) {
		app, killed := iskratest.Start(t, iskra.WithConf("shuffle.retries", "0"), iskra.WithConf("shuffle.host-local", "false")), newLatch(t)
		scattered := iskra.MapToPair(iskra.Range(app, 0, 1000, 4), func(i int) (int, int) { return rand.IntN(100), i })
		numbers := iskra.MapPartitions(iskra.GroupByKey(scattered, iskra.Partitions(8)), func(task *iskra.Task, in iter.Seq[iskra.Pair[int, []int]], yield func(int) bool) error {
			if task.Partition() == 5 && killed.trip() {
				die()
			}
			for group := range in {
				for _, n := range group.Value {
					yield(n)
				}
			}
			return nil
		})
		if err := fileio.Write(t.Context(), numbers, dir, "", encodeInts); err != nil || !killed.tripped() {
			t.Fatal(err)
		}
		wantNumbers(t, dir, 1000, 8)
	})
}

// The loser of a speculative race is frozen with its file open, and finishes it after the commit.
func TestFrozenWriterWakesAfterTheCommit(t *testing.T) {
	everywhere(t, func(t *testing.T, dir string) {
		app := iskratest.Start(t, iskra.WithConf("speculation", "true"), iskra.WithConf("speculation.quantile", "0.5"), iskra.WithConf("task.kill-timeout", "2m"))
		frozen, committed, woken := newLatch(t), newLatch(t), newLatch(t)
		err := fileio.Write(t.Context(), iskra.Range(app, 0, 100, 4), dir, "", func(w io.Writer, records iter.Seq[int]) error {
			err := encodeInts(w, records)
			if frozen.trip() {
				committed.wait()
				defer woken.trip()
				fmt.Fprintln(w, "stale")
			}
			return err
		})
		committed.trip()
		if err != nil {
			t.Fatal(err)
		}
		woken.wait()
		if err := app.Close(); err != nil {
			t.Fatal(err)
		}
		wantNumbers(t, dir, 100, 4)
	})
}

// dyingWriter writes even and odd numbers apart. Once, its process dies when it has finished a file.
type dyingWriter struct {
	killed   latch
	dir      string
	finished int
}

func (d *dyingWriter) NewWriter(_ *record.Type, o *format.Options) (format.Writer, error) {
	format.PartitionBy.Take(o)
	return d, nil
}

func (*dyingWriter) Extension() string { return "" }

func (*dyingWriter) Partition(n record.Ref, columns []format.Column) error {
	columns[0].Value = strconv.Itoa(*record.Ptr[int](n) % 2)
	return nil
}

func (d *dyingWriter) Write(t *format.Task, w *bufio.Writer, records format.Records) error {
	if _, err := Must(vfs.For(d.dir)).Stat(t.Ctx, vfs.Join(d.dir, "_SUCCESS")); err == nil {
		return errors.New("_SUCCESS precedes the files")
	}
	d.finished++
	if d.finished > 1 && d.killed.trip() {
		die()
	}
	return records(func(batch record.Batch) error { return encodeInts(w, slices.Values(record.Slice[int](batch))) })
}

func TestExecutorDiesAfterFinishingAFile(t *testing.T) {
	everywhere(t, func(t *testing.T, dir string) {
		w := &dyingWriter{killed: newLatch(t), dir: dir}
		r := iskra.Range(iskratest.Start(t), 0, 100, 4)
		opts := format.WriteOptions([]fileio.WriteOption{fileio.PartitionBy("odd")})
		if err := fileplan.Write(t.Context(), w, *plan.Of(&r), dir, opts); err != nil || !w.killed.tripped() {
			t.Fatal(err)
		}
		wantNumbers(t, dir, 100, 8)
	})
}

func TestFailedOrCancelledOverwriteKeepsTheOldOutput(t *testing.T) {
	everywhere(t, func(t *testing.T, dir string) {
		app := iskratest.Start(t, iskra.WithMaster("local[1]"))
		if err := fileio.Write(t.Context(), iskra.Range(app, 0, 10, 5), dir, "", encodeInts); err != nil {
			t.Fatal(err)
		}
		stuck := newLatch(t)
		ctx, cancel := context.WithCancel(t.Context())
		go func() { stuck.wait(); cancel() }()
		for _, hang := range []bool{false, true} {
			r := iskra.MapPartitions(iskra.Range(app, 0, 3, 3), func(task *iskra.Task, _ iter.Seq[int], yield func(int) bool) error {
				yield(-1)
				if task.Partition() < 2 {
					return nil
				}
				if hang && stuck.trip() {
					<-task.Context().Done()
				}
				return errors.New("the last partition fails")
			})
			if err := fileio.Write(ctx, r, dir, "", encodeInts, fileio.Overwrite()); err == nil || errors.Is(err, context.Canceled) != hang {
				t.Errorf("got %v", err)
			}
			wantNumbers(t, dir, 10, 5)
		}
		if err := fileio.Write(t.Context(), iskra.Range(app, 0, 3, 1), dir, "", encodeInts, fileio.Overwrite()); err != nil {
			t.Fatal(err)
		}
		wantNumbers(t, dir, 3, 1)
	})
}

const doomedVariable = "FILEIO_TEST_DOOMED_OUTPUT"

// dieWriting is a driver that is killed when it has written all partitions but the last.
func dieWriting(dir string) {
	app := Must(iskra.Start(context.Background(), iskra.WithMaster("local[1]")))
	lines := iskra.Map(iskra.Range(app, 0, 4, 4), func(i int) string {
		if i == 3 {
			fmt.Print("dying")
			die()
		}
		return "doomed"
	})
	log.Fatal(textio.Write(context.Background(), lines, dir, fileio.Overwrite()))
}

func TestKilledDriverLeavesOutputWholeOrAbsent(t *testing.T) {
	everywhere(t, func(t *testing.T, dir string) {
		app := startLocal(t)
		for _, opts := range [][]fileio.WriteOption{nil, {fileio.Overwrite()}} {
			before := Tree(t, dir)
			cmd := exec.CommandContext(t.Context(), Must(os.Executable()))
			cmd.Env = append(os.Environ(), doomedVariable+"="+dir, "ISKRA_LOCAL_DIR="+t.TempDir())
			if out, _ := cmd.CombinedOutput(); !strings.HasSuffix(string(out), "dying") {
				t.Fatalf("the driver said %q", out)
			}
			if after := Tree(t, dir); !maps.Equal(after, before) {
				t.Errorf("the killed driver turned %q into %q", before, after)
			}
			if err := fileio.Write(t.Context(), iskra.Range(app, 0, 10, 2), dir, "", encodeInts, opts...); err != nil {
				t.Fatal(err)
			}
			wantNumbers(t, dir, 10, 2)
		}
	})
}
