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

type Pair[K, V any] struct {
	Key   K
	Value V
}

// both is the value of a join's result.
type both[L, R any] struct {
	Left              L
	Right             R
	HasLeft, HasRight bool
}

func input[K comparable, V any](n int, at func(i int) Pair[K, V]) Input {
	records := make([]Pair[K, V], n)
	for i := range records {
		records[i] = at(i)
	}
	return Input{Type: record.TypeOf[Pair[K, V]](), Each: func(sink record.Sink) error {
		for batch := range slices.Chunk(records, 256) {
			if err := sink(record.Of(batch)); err != nil {
				return err
			}
		}
		return nil
	}}
}

func sinkOf[T any](f func([]T) error) record.Sink {
	return func(batch record.Batch) error { return f(record.Slice[T](batch)) }
}

func discard(record.Batch) error { return nil }

// adding is the combiner that adds each value to a state which starts at zero.
func adding[K, V, A any](add func(A, V) A) Combiner {
	return Combiner{Type: record.TypeOf[Pair[K, A]](), Fold: func(states record.Column, started int, ids []uint32, values record.Column) error {
		for i := started; i < states.Len(); i++ {
			*record.Ptr[A](states.At(i)) = *new(A)
		}
		for i, id := range ids {
			state := record.Ptr[A](states.At(int(id)))
			*state = add(*state, *record.Ptr[V](values.At(i)))
		}
		return nil
	}}
}

func plus(a, b int) int { return a + b }

// innerJoin has results of type Pair[K, both[L, R]].
func innerJoin[K, L, R any]() Join {
	t := record.TypeOf[Pair[K, both[L, R]]]()
	value := t.Field(1)
	return Join{Matches: true, Type: t, Left: Side{value.Field(0), value.Field(2)}, Right: Side{value.Field(1), value.Field(3)}}
}

// colliding gives different keys with one hash: their first eight bytes make its product zero.
func colliding(i int) string { return fmt.Sprint("\x15\x7c\x4a\x7f\xb9\x79\x37\x9e", i) }

func sums(space *spill.Space, in Input) (map[string]int, error) {
	got := map[string]int{}
	return got, Combine(space, in, adding[string](plus), sinkOf(func(batch []Pair[string, int]) error {
		for _, p := range batch {
			if _, ok := got[p.Key]; ok {
				return fmt.Errorf("key %q came out twice", p.Key)
			}
			got[p.Key] = p.Value
		}
		return nil
	}))
}

func withCollisions(n int) Input {
	return input(n, func(i int) Pair[string, int] {
		if i%10 == 0 {
			return Pair[string, int]{colliding(i % 170), i}
		}
		return Pair[string, int]{fmt.Sprint(i % 50_021), i}
	})
}

func TestSpilledCombineEqualsTheOneInMemory(t *testing.T) {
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

func TestEveryDiskErrorFailsTheCombine(t *testing.T) {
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
	join := innerJoin[int, int, int]()
	sum := 0
	storagetest.Must(t, join.Run(space, input(lefts, hot), input(rights, hot), sinkOf(func(batch []Pair[int, both[int, int]]) error {
		for _, p := range batch {
			sum += p.Value.Left * p.Value.Right
		}
		return nil
	})))
	if want := lefts * (lefts - 1) / 2 * (rights * (rights - 1) / 2); sum != want || space.Memory.Peak() > 2*space.Memory.Share() {
		t.Errorf("got %d with %d bytes held; want %d within %d", sum, space.Memory.Peak(), want, 2*space.Memory.Share())
	}
}

func TestSpilledJoinWritesAValueOnceForAllItsMatches(t *testing.T) {
	const keys, width, each = 3000, 900, 50
	value := func(key int) string { return fmt.Sprintf("%0*d", width, key) }
	left := input(keys*each, func(i int) Pair[int, int] { return Pair[int, int]{i * 7 % keys, i} })
	right := input(keys, func(i int) Pair[int, string] { return Pair[int, string]{i, value(i)} })
	join := innerJoin[int, int, string]()
	space, n := newSpace(t, storagetest.New(t).Add("a"), 8<<20), 0
	storagetest.Must(t, join.Run(space, left, right, sinkOf(func(batch []Pair[int, both[int, string]]) error {
		for _, p := range batch {
			if p.Value.Left != n || p.Value.Right != value(p.Key) {
				return fmt.Errorf("result %d is %v", n, p)
			}
			n++
		}
		return nil
	})))
	if spilled := space.Metrics.SpillBytes; n != keys*each || spilled == 0 || spilled > 10*keys*width {
		t.Errorf("%d results, after spilling %d bytes for %d of values", n, spilled, keys*width)
	}
}

// withHotKeys gives keys 0 and 1 nearly half of the values each, and every other key one.
func withHotKeys[V any](n int, value func(i int) V) Input {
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
	storagetest.Must(t, in.Each(sinkOf(func(batch []Pair[int, []string]) error {
		for _, p := range batch {
			want[p.Key] = append(want[p.Key], p.Value)
		}
		return nil
	})))
	// The values of a hot key wait on disk with the first size, and in memory with the last.
	for _, bytes := range []int64{4 << 20, 64 << 20, 96 << 20} {
		e, got := storagetest.New(t).Add("a"), map[int][][]string{}
		space := newSpace(t, e, bytes)
		storagetest.Must(t, Group(space, in, record.TypeOf[Pair[int, [][]string]](), sinkOf(func(batch []Pair[int, [][]string]) error {
			for _, p := range batch {
				got[p.Key] = p.Value
			}
			return nil
		})))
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
		return Stream(space, in, nil, func(record.Ref, func() (record.Batch, error)) error { return nil })
	})
	grouped := allocated(func(space *spill.Space) error {
		return Group(space, in, record.TypeOf[Pair[int, []int64]](), discard)
	})
	if extra := grouped - streamed; extra > 2*n*size {
		t.Errorf("holding %d bytes of values allocated %d more than streaming them", n*size, extra)
	}
}

func TestPrecombinerStopsWhenItDoesNotReduce(t *testing.T) {
	const records = 500_000
	for keys, want := range map[int]bool{1000: true, records: false} {
		space, out := newSpace(t, storagetest.New(t).Add("a"), 1<<30), 0
		p, err := NewPrecombiner(space, record.TypeOf[Pair[int, int]](), adding[int](plus), true, func(batch record.Batch) error { out += batch.Len(); return nil })
		storagetest.Must(t, err)
		storagetest.Must(t, input(records, func(i int) Pair[int, int] { return Pair[int, int]{i % keys, 1} }).Each(p.Add))
		if combining := out == 0; combining != want {
			t.Errorf("with %d keys, %d records came out before the end", keys, out)
		}
		storagetest.Must(t, p.Flush())
		if out != keys {
			t.Errorf("with %d keys, %d records came out", keys, out)
		}
	}
}
