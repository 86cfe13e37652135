package iskra_test

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/testing/apptest"
)

func needLarge(t *testing.T) {
	if os.Getenv("ISKRA_TEST_LARGE") == "" {
		t.Skip("this moves gigabytes; .ci/suites/large runs it")
	}
}

// peaks gives each executor's peak resident memory, in MiB, by process.
func peaks(t *testing.T, app *iskra.App) map[int]int {
	return of(iskra.CollectMap(t.Context(), iskra.TryMap(iskra.Range(app, 0, 64, 64), func(int) (p iskra.Pair[int, int], err error) {
		status, err := os.ReadFile("/proc/self/status")
		if err == nil {
			_, line, _ := strings.Cut(string(status), "VmHWM:")
			_, err = fmt.Sscan(line, &p.Value)
		}
		return iskra.KV(os.Getpid(), p.Value>>10), err
	}))).ok(t)
}

func TestDataFarLargerThanMemory(t *testing.T) {
	needLarge(t)
	// Records of 200 bytes make 2.5 GB. Every other one has key 0, and the rest have keys of their own.
	const records, width, partitions = 12_500_000, 192, 4
	type row = iskra.Pair[int, string]
	rows := func(app *iskra.App) iskra.RDD[row] {
		padding := strings.Repeat("x", width-16)
		return iskra.MapToPair(iskra.Range(app, 0, records, 8), func(i int) (int, string) {
			return i % 2 * i, fmt.Sprintf("%016x%s", hashing.Word(uint64(i)), padding)
		})
	}
	ascending := func(values iter.Seq[string]) (n int, _ error) {
		last := ""
		for v := range values {
			if v < last || len(v) != width {
				return 0, errors.New("a record is out of order or damaged")
			}
			last, n = v, n+1
		}
		return n, nil
	}
	into := iskra.Partitions(partitions)
	for name, c := range map[string]struct {
		want   int
		counts func(r iskra.RDD[row]) iskra.RDD[int]
	}{
		"sort": {records, func(r iskra.RDD[row]) iskra.RDD[int] {
			return iskra.MapPartitions(iskra.SortByKey(r, into), func(_ *iskra.Task, in iter.Seq[row], yield func(int) bool) error {
				last := 0
				for p := range in {
					if p.Key < last || !yield(len(p.Value)/width) {
						return errors.New("a record is out of order")
					}
					last = p.Key
				}
				return nil
			})
		}},
		"ReduceByKey": {records/2 + 1, func(r iskra.RDD[row]) iskra.RDD[int] {
			least := iskra.ReduceByKey(r, func(a, b string) string { return min(a, b) }, into)
			return iskra.Map(least, func(p row) int { return len(p.Value) / width })
		}},
		"Join": {records, func(r iskra.RDD[row]) iskra.RDD[int] {
			once := r.Filter(func(p row) bool { return p.Key != 0 }).Union(iskra.Parallelize(r.App(), []row{{Key: 0, Value: "hot"}}, 1))
			return iskra.MapPartitions(iskra.Join(once, r, into), func(_ *iskra.Task, in iter.Seq[iskra.Joined[int, string, string]], yield func(int) bool) error {
				for j := range in {
					if j.Key != 0 && j.Value.Left != j.Value.Right || !yield(1) {
						return errors.New("the wrong records were joined")
					}
				}
				return nil
			})
		}},
		"MapGroups": {records, func(r iskra.RDD[row]) iskra.RDD[int] {
			return iskra.Values(iskra.MapGroups(r, cmp.Compare[string], func(_ int, values iter.Seq[string], emit func(int)) error {
				n, err := ascending(values)
				emit(n)
				return err
			}, into))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			app := start(t, "local-cluster[2,1,256]")
			before := peaks(t, app)
			w := measure(app, func() { of(c.counts(rows(app)).Reduce(t.Context(), sum)).is(t, c.want) })
			after := peaks(t, app)
			for pid := range before {
				if peak, alive := after[pid]; !alive || peak > 320 {
					t.Errorf("executor %d: alive %t, with a peak of %d MiB; want at most 320", pid, alive, peak)
				}
			}
			t.Logf("%d spills, %d MB shuffled, peak MiB by process: %v", w.spills, w.shuffled/1e6, after)
		})
	}
}

func TestBroadcastLeavesTheDriverFewTimes(t *testing.T) {
	needLarge(t)
	const size, executors = 200_000_000, 8
	app := start(t, "local-cluster[8,1,1024]")
	var sent int64
	sub := apptest.Driver(app).Bus().Subscribe(event.Lossless, func(r event.Record) {
		if e, ok := r.Event.(event.JobEnd); ok {
			sent = e.BroadcastBytes
		}
	})
	defer sub.Close()
	value := make([]uint64, size/8)
	for i := range value {
		value[i] = hashing.Word(uint64(i))
	}
	shared := iskra.NewBroadcast(app, value)
	readers := iskra.MapToPair(iskra.Range(app, 0, executors, executors), func(i int) (int, int) {
		return os.Getpid(), int(shared.Value()[size/8-1] - hashing.Word(size/8-1))
	})
	got := of(iskra.CollectMap(t.Context(), readers)).ok(t)
	sub.Flush()
	for pid, difference := range got {
		if difference != 0 {
			t.Errorf("process %d read another value", pid)
		}
	}
	t.Logf("%d executors read it, and it left the driver %.2f times", len(got), float64(sent)/size)
	if len(got) != executors || sent < size || sent >= 3*size {
		t.Error("want all 8, and fewer than 3 times")
	}
}
