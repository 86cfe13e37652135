package keyed

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"testing"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/store/memory"
	"github.com/iskra-go/iskra/internal/testing/storagetest"
)

// newSpace gives a task's space with so many bytes of executor memory.
func newSpace(t testing.TB, e *storagetest.Executor, bytes int64) *spill.Space {
	m := memory.New(bytes, 0.5, 1)
	t.Cleanup(m.Close)
	return &spill.Space{Ctx: t.Context(), Memory: m.Task(), Disk: e.Shuffles, Metrics: new(metrics.Task)}
}

func input[K comparable, V any](n int, record func(i int) Pair[K, V]) Input[K, V] {
	records := make([]Pair[K, V], n)
	for i := range records {
		records[i] = record(i)
	}
	return Input[K, V]{Each: func(sink func([]Pair[K, V]) error) error {
		for batch := range slices.Chunk(records, 256) {
			if err := sink(batch); err != nil {
				return err
			}
		}
		return nil
	}}
}

var summing = Combiner[int, int]{Merge: func(a, b int) int { return a + b }}.Merging()

// colliding gives different keys with one hash: their first eight bytes make its product zero.
func colliding(i int) string { return fmt.Sprint("\x15\x7c\x4a\x7f\xb9\x79\x37\x9e", i) }

func sums(space *spill.Space, in Input[string, int]) (map[string]int, error) {
	got := map[string]int{}
	return got, Combine(space, in, summing, func(batch []Pair[string, int]) error {
		for _, p := range batch {
			if _, ok := got[p.Key]; ok {
				return fmt.Errorf("key %q came out twice", p.Key)
			}
			got[p.Key] = p.Value
		}
		return nil
	})
}

func withCollisions(n int) Input[string, int] {
	return input(n, func(i int) Pair[string, int] {
		if i%10 == 0 {
			return Pair[string, int]{colliding(i % 170), i}
		}
		return Pair[string, int]{fmt.Sprint(i % 50_021), i}
	})
}

func TestF39SpilledCombineEqualsTheOneInMemory(t *testing.T) {
	if hashing.String(colliding(1)) != hashing.String(colliding(2)) {
		t.Fatal("the keys no longer collide")
	}
	e, in := storagetest.New(t).Add("a"), withCollisions(300_000)
	roomy, tight := newSpace(t, e, 1<<30), newSpace(t, e, 1<<20)
	want, err := sums(roomy, in)
	storagetest.Must(t, err)
	got, err := sums(tight, in)
	storagetest.Must(t, err)
	if roomy.Metrics.Spills != 0 || tight.Metrics.Spills < 50 || len(want) != 50_021+17 || !maps.Equal(got, want) {
		t.Errorf("%d keys after %d spills, and %d keys after %d; want the same sums after none and after 50",
			len(want), roomy.Metrics.Spills, len(got), tight.Metrics.Spills)
	}
}

func TestF39EveryDiskErrorFailsTheCombine(t *testing.T) {
	in := withCollisions(10_000)
	failEachDiskCall(t, func(space *spill.Space) ([]string, error) {
		_, err := sums(space, in)
		return nil, err
	})
}

func TestJoinStreamsAKeyThatIsHotOnBothSides(t *testing.T) {
	const lefts, rights = 600, 40_000
	space := newSpace(t, storagetest.New(t).Add("a"), 1<<20)
	hot := func(i int) Pair[int, int] { return Pair[int, int]{7, i} }
	join := Join[int, int, int, int]{Matches: true, Make: func(product, l, r *int) { *product = *l * *r }}
	sum := 0
	storagetest.Must(t, join.Run(space, input(lefts, hot), input(rights, hot), func(batch []Pair[int, int]) error {
		for _, p := range batch {
			sum += p.Value
		}
		return nil
	}))
	if want := lefts * (lefts - 1) / 2 * (rights * (rights - 1) / 2); sum != want || space.Memory.Peak() > 2*space.Memory.Share() {
		t.Errorf("got %d with %d bytes held; want %d within %d", sum, space.Memory.Peak(), want, 2*space.Memory.Share())
	}
}

func TestSpilledJoinWritesAValueOnceForAllItsMatches(t *testing.T) {
	const keys, width, each = 2000, 900, 50
	value := func(key int) string { return fmt.Sprintf("%0*d", width, key) }
	left := input(keys*each, func(i int) Pair[int, int] { return Pair[int, int]{i * 7 % keys, i} })
	right := input(keys, func(i int) Pair[int, string] { return Pair[int, string]{i, value(i)} })
	join := Join[int, int, string, Pair[int, string]]{Matches: true, Make: func(p *Pair[int, string], l *int, r *string) { *p = Pair[int, string]{*l, *r} }}
	space, n := newSpace(t, storagetest.New(t).Add("a"), 8<<20), 0
	storagetest.Must(t, join.Run(space, left, right, func(batch []Pair[int, Pair[int, string]]) error {
		for _, p := range batch {
			if p.Value.Key != n || p.Value.Value != value(p.Key) {
				return fmt.Errorf("result %d is %v", n, p)
			}
			n++
		}
		return nil
	}))
	if spilled := space.Metrics.SpillBytes; n != keys*each || spilled == 0 || spilled > 10*keys*width {
		t.Errorf("%d results, after spilling %d bytes for %d of values", n, spilled, keys*width)
	}
}

// withHotKeys gives keys 0 and 1 nearly half of the values each, and every other key one.
func withHotKeys[V any](n int, value func(i int) V) Input[int, V] {
	return input(n, func(i int) Pair[int, V] {
		if i%101 == 100 {
			return Pair[int, V]{i, value(i)}
		}
		return Pair[int, V]{i % 2, value(i)}
	})
}

func TestGroupKeepsTheValuesOfHotKeysInOrder(t *testing.T) {
	in := withHotKeys(400_000, func(i int) []string { return []string{fmt.Sprint(i)} })
	want := map[int][][]string{}
	storagetest.Must(t, in.Each(func(batch []Pair[int, []string]) error {
		for _, p := range batch {
			want[p.Key] = append(want[p.Key], p.Value)
		}
		return nil
	}))
	// The values of a hot key wait on disk with the first size, and in memory with the second.
	for _, bytes := range []int64{4 << 20, 96 << 20} {
		e, got := storagetest.New(t).Add("a"), map[int][][]string{}
		space := newSpace(t, e, bytes)
		storagetest.Must(t, Group(space, in, func(batch []Pair[int, [][]string]) error {
			for _, p := range batch {
				got[p.Key] = p.Value
			}
			return nil
		}))
		if !maps.EqualFunc(got, want, func(a, b [][]string) bool { return slices.EqualFunc(a, b, slices.Equal) }) {
			t.Errorf("with %d bytes, the groups differ from the input's", bytes)
		}
		if left := e.Files("spill-*"); len(left) > 0 || space.Memory.Held() > 0 {
			t.Errorf("with %d bytes, files %v and %d bytes are left", bytes, left, space.Memory.Held())
		}
	}
}

func TestGroupAllocatesAHotKeyOnce(t *testing.T) {
	const n, size = 4_000_000, 8
	in, e := withHotKeys(n, func(i int) int64 { return int64(i) }), storagetest.New(t).Add("a")
	allocated := func(f func(*spill.Space) error) int64 {
		var before, after runtime.MemStats
		space := newSpace(t, e, 16<<20)
		runtime.ReadMemStats(&before)
		storagetest.Must(t, f(space))
		runtime.ReadMemStats(&after)
		return int64(after.TotalAlloc - before.TotalAlloc)
	}
	streamed := allocated(func(space *spill.Space) error {
		return Stream(space, in, nil, func(int, func() (record.Batch, error)) error { return nil })
	})
	grouped := allocated(func(space *spill.Space) error {
		return Group(space, in, func([]Pair[int, []int64]) error { return nil })
	})
	if extra := grouped - streamed; extra > 2*n*size {
		t.Errorf("holding %d bytes of values allocated %d more than streaming them", n*size, extra)
	}
}

func TestPrecombinerStopsWhenItDoesNotReduce(t *testing.T) {
	const records = 500_000
	for keys, want := range map[int]bool{1000: true, records: false} {
		space, out := newSpace(t, storagetest.New(t).Add("a"), 1<<30), 0
		p, err := NewPrecombiner(space, summing, func(batch []Pair[int, int]) error { out += len(batch); return nil })
		storagetest.Must(t, err)
		storagetest.Must(t, input(records, func(i int) Pair[int, int] { return Pair[int, int]{i % keys, 1} }).Each(p.Add))
		if combining := out == 0; combining != want {
			t.Errorf("with %d keys, %d records came out before the end", keys, out)
		}
		if storagetest.Must(t, p.Flush()); out != keys {
			t.Errorf("with %d keys, %d records came out", keys, out)
		}
	}
}
