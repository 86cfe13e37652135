package keyed

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/store/memory"
	"github.com/iskra-go/iskra/internal/testing/storagetest"
)

// shaped gives records with up to so many keys. Values are mostly short, and a few keys
// that start anywhere in the input may have a large part of them.
func shaped(rnd *rand.Rand, n, keys int, hot float64) Input {
	padding := strings.Repeat("x", 40_000)
	width, hotKeys, hotFrom := 1<<rnd.IntN(9), 1+rnd.IntN(12), rnd.IntN(n)*rnd.IntN(2)
	return input(n, func(i int) Pair[string, string] {
		key, size := rnd.IntN(keys), rnd.IntN(width)
		if i >= hotFrom && rnd.Float64() < hot {
			key = rnd.IntN(hotKeys)
		}
		if rnd.IntN(1000) == 0 {
			size = rnd.IntN(len(padding))
		}
		return Pair[string, string]{collidingKey(nil, key), strconv.Itoa(i) + padding[:size]}
	})
}

// A trace is a hash of results and their order.
type trace uint64

func (t *trace) add(texts ...string) {
	for _, text := range texts {
		*t = trace(hashing.Mix(uint64(*t), hashing.String(text)))
	}
}

func traceOf[V any](t *trace, texts func(V) []string) record.Sink {
	return sinkOf(func(batch []Pair[string, V]) error {
		for _, p := range batch {
			t.add(p.Key)
			t.add(texts(p.Value)...)
		}
		return nil
	})
}

// traces runs each operation that can spill.
func traces(t *testing.T, space *spill.Space, left, right Input, join Join) (all [4]trace) {
	itself := func(list []string) []string { return list }
	collect := adding[string](func(list []string, v string) []string { return append(list, v) })
	storagetest.Must(t, Combine(space, right, collect, traceOf(&all[0], itself)))
	storagetest.Must(t, Group(space, right, collect.Type, traceOf(&all[1], itself)))
	byLength := func(a, b record.Ref) int { return len(*record.Ptr[string](a)) - len(*record.Ptr[string](b)) }
	storagetest.Must(t, Stream(space, right, byLength, func(key record.Ref, next func() (record.Batch, error)) error {
		all[2].add(*record.Ptr[string](key))
		if all[2]%8 == 0 {
			return nil // the values need not be read
		}
		return spill.Drain(next, sinkOf(func(values []string) error {
			all[2].add(values...)
			return nil
		}))
	}))
	storagetest.Must(t, join.Run(space, left, right, traceOf(&all[3], func(b both[string, string]) []string {
		return []string{b.Left, b.Right, strconv.FormatBool(b.HasLeft), strconv.FormatBool(b.HasRight)}
	})))
	return all
}

func TestInputsOfAnyShapeComeOutAsFromATable(t *testing.T) {
	for seed := range uint64(21) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rnd := rand.New(rand.NewPCG(seed, 0))
			keys, kind := 100<<rnd.IntN(9), 1+seed%7
			left := shaped(rnd, 1+rnd.IntN(min(10*keys, 5000)), keys, 0.003*float64(rnd.IntN(2)))
			right := shaped(rnd, 8000+rnd.IntN(8000), keys, 0.45*float64(rnd.IntN(3)))
			join := innerJoin[string, string, string]()
			join.Matches, join.LoneLeft, join.LoneRight = kind&1 != 0, kind&2 != 0, kind&4 != 0

			e := storagetest.New(t).Add("a")
			roomy, tight := newSpace(t, e, 1<<30), newSpace(t, e, 1<<20)
			want, got := traces(t, roomy, left, right, join), traces(t, tight, left, right, join)
			if got != want || roomy.Metrics.Spills > 0 || tight.Metrics.Spills == 0 {
				t.Errorf("the results are %x after %d spills, and %x after %d", got, tight.Metrics.Spills, want, roomy.Metrics.Spills)
			}
			if files := e.Files("spill-*"); len(files) > 0 || e.Disk.Descriptors() > 0 || tight.Memory.Held() > 0 {
				t.Errorf("left: files %v, %d descriptors, %d bytes", files, e.Disk.Descriptors(), tight.Memory.Held())
			}
		})
	}
}

func TestSpilledCombineFoldsEachValueOnce(t *testing.T) {
	const n = 200_000
	calls := 0
	counting := adding[int](func(a, _ int) int {
		calls++
		return a
	})
	space := newSpace(t, storagetest.New(t).Add("a"), 1<<20)
	storagetest.Must(t, Combine(space, input(n, func(i int) Pair[int, int] { return Pair[int, int]{i % (n / 2), 0} }), counting, discard))
	if calls != n || space.Metrics.Spills <= 3*minBuckets {
		t.Errorf("%d calls for %d values, with %d files; want buckets to be dealt again", calls, n, space.Metrics.Spills)
	}
}

func TestKeysWithOneHashAreDealtApart(t *testing.T) {
	const n = 3000
	in := input(n, func(i int) Pair[string, [64]int] { return Pair[string, [64]int]{Key: colliding(i)} })
	space, got := newSpace(t, storagetest.New(t).Add("a"), 1<<20), 0
	storagetest.Must(t, Group(space, in, record.TypeOf[Pair[string, [][64]int]](), func(batch record.Batch) error {
		got += batch.Len()
		return nil
	}))
	if got != n || space.Metrics.Spills == 0 {
		t.Errorf("%d keys of %d, after %d spills", got, n, space.Metrics.Spills)
	}
}

func TestSpilledGroupCountsValuesOfNoSize(t *testing.T) {
	const n, keys = 100_000, 10_000
	in := input(n, func(i int) Pair[int, struct{}] { return Pair[int, struct{}]{Key: i % 2 * (i % keys)} })
	var want, got []string
	e, result := storagetest.New(t).Add("a"), record.TypeOf[Pair[int, []struct{}]]()
	storagetest.Must(t, Group(newSpace(t, e, 1<<30), in, result, printTo[int, []struct{}](&want)))
	space := newSpace(t, e, 1<<20)
	storagetest.Must(t, Group(space, in, result, printTo[int, []struct{}](&got)))
	if !slices.Equal(got, want) || space.Metrics.Spills == 0 {
		t.Errorf("after %d spills, the groups differ from those in memory", space.Metrics.Spills)
	}
}

// lent gives the space of a task that is alone on an executor of 8 slots, and the way to start 7 more.
func lent(t *testing.T) (space *spill.Space, crowd func()) {
	m := memory.New(16<<20, 0.5, 8)
	t.Cleanup(m.Close)
	m.Lend()
	space = &spill.Space{Ctx: t.Context(), Memory: m.Task(), Disk: storagetest.New(t).Add("a").Shuffles, Metrics: new(metrics.Task)}
	return space, func() {
		for range 7 {
			m.Task()
		}
	}
}

func TestATableGivesBackItsLoanAndKeepsItsOrder(t *testing.T) {
	const n = 30_000
	in := input(n, func(i int) Pair[int, int] { return Pair[int, int]{int(hashing.Word(uint64(i))), i} })
	result := record.TypeOf[Pair[int, []int]]()
	var want, got []string
	alone, _ := lent(t)
	storagetest.Must(t, Group(alone, in, result, printTo[int, []int](&want)))

	space, crowd := lent(t)
	read := 0
	crowded := Input{Type: in.Type, Each: func(sink record.Sink) error {
		return in.Each(func(batch record.Batch) error {
			read++
			if read == 100 {
				crowd()
			}
			err := sink(batch)
			if held := space.Memory.Held(); read >= 100 && held > space.Memory.Share() {
				return fmt.Errorf("after batch %d the task holds %d bytes, with a share of %d", read, held, space.Memory.Share())
			}
			return err
		})
	}}
	storagetest.Must(t, Group(space, crowded, result, printTo[int, []int](&got)))
	if !slices.Equal(got, want) || alone.Metrics.Spills > 0 || space.Memory.Borrowed() == 0 {
		t.Errorf("same groups: %t; %d spills alone; %d bytes borrowed", slices.Equal(got, want), alone.Metrics.Spills, space.Memory.Borrowed())
	}
}

func TestCombiningBeforeAShuffleDoesNotDependOnLoans(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 0))
	in := input(100_000, func(i int) Pair[int, int] { return Pair[int, int]{rnd.IntN(20_000), i} })
	combined := func(space *spill.Space) (got []string) {
		p, err := NewPrecombiner(space, in.Type, adding[int](plus), false, printTo[int, int](&got))
		storagetest.Must(t, err)
		storagetest.Must(t, in.Each(p.Add))
		storagetest.Must(t, p.Flush())
		return got
	}
	alone, _ := lent(t)
	crowded, crowd := lent(t)
	crowd()
	if a, b := combined(alone), combined(crowded); !slices.Equal(a, b) || len(a) <= 20_000 {
		t.Errorf("%d sums alone and %d among others; want the same, from a table that filled", len(a), len(b))
	}
}
