//go:build linux && !race

package e2e

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/parquetio"
	"github.com/iskra-go/iskra/textio"
)

// within runs a test on one executor, whose peak must then be within its memory and a tenth.
func within(t *testing.T, cores, mib int, test func(r *rig), settings ...string) {
	t.Helper()
	r := start(t, fmt.Sprintf("local-cluster[1,%d,%d]", cores, mib), settings...)
	pid := r.usesEverySlot(1)[0]
	test(r)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		t.Fatal(err)
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var peak int
	if _, err := fmt.Sscan(line, &peak); err != nil || peak>>10 > mib+mib/10 {
		t.Errorf("the executor's peak is %d MiB, with executor.memory at %d MiB (%v)", peak>>10, mib, err)
	}
	t.Logf("the peak is %d of %d MiB", peak>>10, mib)
}

type text = iskra.Pair[int, string]

func texts(app *iskra.App, n, width, partitions int) iskra.RDD[text] {
	return iskra.MapToPair(iskra.Range(app, 0, n, partitions), func(i int) (int, string) { return i, strings.Repeat("x", width) })
}

func TestLargeRecordsAfterSmallOnesStayWithinMemory(t *testing.T) {
	const n = 9600
	size := func(i int) int {
		if i%(n/2) < n/2-600 {
			return 5
		}
		return 1 << 20
	}
	type nested struct{ data *map[string][]byte }
	within(t, 2, 256, func(r *rig) {
		numbers := iskra.Range(r.app, 0, n, 2)
		strs := iskra.Map(numbers, func(i int) string { return strings.Repeat("x", size(i)) })
		r.wantCount(iskra.Map(strs, func(s string) int { return len(s) }), n)
		emitted := iskra.Expand(numbers, func(i int, emit func(nested)) error {
			emit(nested{&map[string][]byte{"a": []byte(strings.Repeat("x", size(i)))}})
			return nil
		})
		r.wantCount(iskra.Map(emitted, func(v nested) int { return len(*v.data) }), n)
		r.wantCount(iskra.Map(iskra.SortBy(strs, func(s string) int { return len(s) % 2 }), func(s string) int { return len(s) }), n)
	})
}

func TestManyTablesInOneStageStayWithinMemory(t *testing.T) {
	const n = 500_000
	within(t, 2, 256, func(r *rig) {
		rows := iskra.PartitionBy(iskra.KeyBy(iskra.Range(r.app, 0, n, 2), itself), iskra.HashPartitioner[int](2))
		joined := rows
		for range 12 {
			joined = iskra.MapValues(iskra.Join(joined, rows), func(t iskra.Tuple[int, int]) int { return t.Right })
		}
		r.wantCount(iskra.Values(joined), n)
	})
}

func TestBroadcastJoinFitsOrIsRefused(t *testing.T) {
	join := func(r *rig, n, width int) (int64, error) {
		return iskra.BroadcastJoin(texts(r.app, 1000, 1, 2), texts(r.app, n, width, 16)).Count(r.ctx)
	}
	t.Run("cluster", func(t *testing.T) {
		within(t, 2, 128, func(r *rig) {
			for _, small := range []struct{ n, width int }{{1_500_000, 100}, {4_000_000, 1}} {
				_, err := join(r, small.n, small.width)
				wantError(t, err, "BroadcastJoin at memory_test.go", "does not fit in the executor's memory", "use Join")
			}
			if n, err := join(r, 60_000, 1000); n != 1000 || err != nil {
				t.Errorf("with a small side of half the memory: %d, %v", n, err)
			}
		})
	})
	t.Run("local", func(t *testing.T) {
		_, err := join(start(t, local, "executor.memory", "64MiB"), 500_000, 100)
		wantError(t, err, "memory_test.go", "BroadcastJoin", "does not fit in the executor's memory")
	})
}

func TestBroadcastsStayWithinMemory(t *testing.T) {
	read := func(r *rig, mib int) error {
		b := iskra.NewBroadcast(r.app, []byte(strings.Repeat("x", mib<<20)))
		t.Cleanup(b.Unpersist) // and until then it is reachable, so only the executor can drop it
		_, err := iskra.Map(iskra.Range(r.app, 0, 2, 2), func(i int) byte { return b.Value()[i] }).Count(r.ctx)
		return err
	}
	within(t, 2, 128, func(r *rig) {
		wantError(t, read(r, 80), "does not fit in the executor's memory", "raise executor.memory")
		for round := range 8 {
			if err := read(r, 30); err != nil {
				t.Fatalf("round %d: %v", round, err)
			}
		}
	})
}

func TestLargeResultsStayWithinMemory(t *testing.T) {
	within(t, 2, 128, func(r *rig) {
		_, err := texts(r.app, 400_000, 1000, 2).Collect(r.ctx)
		wantError(t, err, "driver.max-result-size")
		got, err := texts(r.app, 250_000, 1000, 2).Collect(r.ctx)
		if err != nil || len(got) != 250_000 || got[249_999] != iskra.KV(249_999, strings.Repeat("x", 1000)) {
			t.Errorf("%d records, and the error %v", len(got), err)
		}
	}, "driver.max-result-size", "300MiB")
}

func TestFilesFromManySlotsStayWithinMemory(t *testing.T) {
	type row struct{ Text string }
	noise := func(i int) string {
		a, b := hashing.Word(uint64(i)), hashing.Word(^uint64(i))
		return fmt.Sprintf("%016x%016x%016x%016x%016x%016x", a, b, a*b, a+b, a*a, b*b)
	}
	within(t, 32, 256, func(r *rig) {
		lines := iskra.Map(iskra.Range(r.app, 0, 2_000_000, 0), noise)
		rows := iskra.Map(lines, func(s string) row { return row{s} })
		err := errors.Join(
			parquetio.Write(r.ctx, rows, t.TempDir()+"/out"),
			parquetio.Write(r.ctx, rows, t.TempDir()+"/out", fileio.Compression("zstd")),
			textio.Write(r.ctx, lines, t.TempDir()+"/out", fileio.Compression("zstd")),
		)
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestPipeRefusesALineThatCannotFit(t *testing.T) {
	within(t, 1, 128, func(r *rig) {
		line := func(bytes int) iskra.RDD[int] {
			zeros := iskra.Pipe(iskra.Parallelize(r.app, []string{""}, 1), []string{"head", "-c", fmt.Sprint(bytes), "/dev/zero"})
			return iskra.Map(zeros, func(s string) int { return len(s) })
		}
		if n, err := line(40 << 20).First(r.ctx); n != 40<<20 || err != nil {
			t.Errorf("a line of %d bytes, and the error %v", n, err)
		}
		_, err := line(1 << 30).Count(r.ctx)
		wantError(t, err, "Pipe at memory_test.go", "a line of more than 48")
	})
}

func TestRunJobWaitsForItsHandler(t *testing.T) {
	const partitions, size = 200, 1 << 20
	r := start(t, cluster) // whose driver lets an eighth of 256 MiB wait
	handled := 0
	result := func(*iskra.Task, iter.Seq[int]) ([]byte, error) { return make([]byte, size), nil }
	err := iskra.RunJob(r.ctx, iskra.Range(r.app, 0, 0, partitions), nil, result, func(int, []byte) {
		handled++
		if handled > 1 {
			return
		}
		// A later job gets a slot only when the earlier one wants none.
		if _, err := iskra.Range(r.app, 0, 1, 1).Count(r.ctx); err != nil {
			t.Error(err)
		}
		if started := len(seen[event.TaskStart](r, nil)); started > partitions/2 {
			t.Errorf("%d tasks ran while the handler was busy with the first result", started)
		}
	})
	if handled != partitions || err != nil {
		t.Errorf("%d results, and the error %v", handled, err)
	}
}
