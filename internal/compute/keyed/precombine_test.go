package keyed

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/testing/storagetest"
)

// A keyShape gives the key of each record in turn.
type keyShape func(rnd *rand.Rand) func(i int) int

func uniform(keys int) keyShape {
	return func(rnd *rand.Rand) func(int) int { return func(int) int { return rnd.IntN(keys) } }
}

func zipf(keys uint64) keyShape {
	return func(rnd *rand.Rand) func(int) int {
		z := rand.NewZipf(rnd, 1.05, 1, keys)
		return func(int) int { return int(z.Uint64()) }
	}
}

func byPlace(key func(i int) int) keyShape { return func(*rand.Rand) func(int) int { return key } }

// then changes from one shape to another at a record.
func (first keyShape) then(at int, second keyShape) keyShape {
	return func(rnd *rand.Rand) func(int) int {
		before, after := first(rnd), second(rnd)
		return func(i int) int {
			if i < at {
				return before(i)
			}
			return after(i)
		}
	}
}

// ones gives each record the value 1.
func (shape keyShape) ones(n int) Input {
	key := shape(rand.New(rand.NewPCG(1, 0)))
	return input(n, func(i int) Pair[int, int] { return Pair[int, int]{key(i), 1} })
}

// totals sums the values of each key, in the order of the keys' first records.
type totals struct {
	place   map[int]int
	sums    []Pair[int, int]
	records int
}

func (t *totals) add(batch record.Batch) error {
	for _, p := range record.Slice[Pair[int, int]](batch) {
		at, ok := t.place[p.Key]
		if !ok {
			at = len(t.sums)
			t.place[p.Key] = at
			t.sums = append(t.sums, Pair[int, int]{Key: p.Key})
		}
		t.sums[at].Value += p.Value
	}
	t.records += batch.Len()
	return nil
}

// precombined is what became of an input.
type precombined struct {
	metrics.Task
	keys, written int
}

// precombine also checks the sums, and the order of the keys.
func precombine(t *testing.T, in Input, memory int64, adaptive bool) precombined {
	space := newSpace(t, storagetest.New(t).Add("a"), memory)
	want, got := totals{place: map[int]int{}}, totals{place: map[int]int{}}
	storagetest.Must(t, in.Each(want.add))
	p, err := NewPrecombiner(space, in.Type, adding[int](plus), adaptive, got.add)
	storagetest.Must(t, err)
	storagetest.Must(t, in.Each(p.Add))
	storagetest.Must(t, p.Flush())
	if !slices.Equal(got.sums, want.sums) {
		t.Error("the sums, or the order of their keys, differ from the input's")
	}
	if space.Metrics.CombinerRecords != int64(want.records) || space.Memory.Held() != 0 {
		t.Errorf("%d of %d records were counted, and %d bytes are still held", space.Metrics.CombinerRecords, want.records, space.Memory.Held())
	}
	space.Metrics.PeakMemory = space.Memory.Peak()
	return precombined{*space.Metrics, len(want.sums), got.records}
}

func TestPrecombinerChoosesByHowKeysRepeat(t *testing.T) {
	const records, ample, small = 1 << 20, 1 << 30, 4 << 20
	distinct := byPlace(func(i int) int { return i })
	whole := func(p precombined) bool { return p.written == p.keys && p.UncombinedRecords == 0 }
	passed := func(p precombined) bool { return p.UncombinedRecords > records*9/10 && p.PeakMemory < small }
	for _, c := range []struct {
		name   string
		shape  keyShape
		memory int64
		ok     func(precombined) bool
	}{
		{"a handful are combined whole", uniform(4), ample, whole},
		{"keys that will come again are combined whole", uniform(200_000), ample, whole},
		{"words are combined whole", zipf(1 << 20), ample, whole},
		{"a short cycle is combined whole", byPlace(func(i int) int { return i % 30_000 }), ample, whole},
		{"distinct keys pass", distinct, ample, passed},
		{"too many keys pass", uniform(5_000_000), ample, passed},
		{"keys that do not fit pass", uniform(200_000), 1 << 20, passed},
		{"clustered keys need only a window", byPlace(func(i int) int { return i / 3 }), ample, func(p precombined) bool {
			return p.written < p.keys+p.keys/100 && p.PeakMemory < small
		}},
		{"a common key among distinct ones needs only a window", byPlace(func(i int) int { return i % 2 * i }), ample, func(p precombined) bool {
			return p.written < p.keys+p.keys/100 && p.PeakMemory < small
		}},
		{"words that do not fit are still combined", zipf(1 << 20), 16 << 20, func(p precombined) bool {
			return p.written > p.keys && p.written < records/2
		}},
		{"combining resumes", distinct.then(records/4, uniform(100)), ample, func(p precombined) bool { return p.written < records/3 }},
		{"combining stops late", uniform(100).then(records/2, distinct), ample, func(p precombined) bool {
			return p.UncombinedRecords > records/3
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if p := precombine(t, c.shape.ones(records), c.memory, true); !c.ok(p) {
				t.Errorf("%d keys came out in %d records, %d of them uncombined, with %d bytes", p.keys, p.written, p.UncombinedRecords, p.PeakMemory)
			}
		})
	}
}

func TestPrecombinerFindsALongCycleInALaterTrial(t *testing.T) {
	const records = 3 << 20
	p := precombine(t, byPlace(func(i int) int { return i % 50_000 }).ones(records), 1<<30, true)
	if p.written > records/2 {
		t.Errorf("%d of %d records came out", p.written, records)
	}
}

func TestPrecombinerThatDoesNotAdaptCombinesAsFarAsMemoryAllows(t *testing.T) {
	in := uniform(5_000_000).ones(500_000)
	if p := precombine(t, in, 1<<30, false); p.written != p.keys {
		t.Errorf("%d keys came out in %d records", p.keys, p.written)
	}
	if p := precombine(t, in, 8<<20, false); p.UncombinedRecords > 0 || p.PeakMemory > 4<<20 {
		t.Errorf("%d records passed uncombined, and the table took %d bytes", p.UncombinedRecords, p.PeakMemory)
	}
}

// opaquePlus is hidden from the inliner.
var opaquePlus = plus

// replayed gives an input so many times over.
func replayed(in Input, times int) Input {
	return Input{Type: in.Type, Each: func(sink record.Sink) error {
		for range times {
			if err := in.Each(sink); err != nil {
				return err
			}
		}
		return nil
	}}
}

// BenchmarkPrecombine sums by key, through a function value as a user's would be called.
// The "array" cases are the plain loop that a program could use if it knew its keys to be small integers.
func BenchmarkPrecombine(b *testing.B) {
	const records = 1 << 21
	const cached = 1 << 15 // records: in a task, a batch has just been made
	add := opaquePlus
	fold := func(states record.Column, started int, ids []uint32, values record.Column) error {
		for i, id := range ids {
			state, value := (*int)(states.Addr(int(id))), *(*int)(values.Addr(i))
			if int(id) < started {
				*state = add(*state, value)
			} else {
				*state = value
				started++
			}
		}
		return nil
	}
	measure := func(name string, run func(b *testing.B)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run(b)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/records, "ns/record")
		})
	}
	space := newSpace(b, storagetest.New(b).Add("a"), 1<<30)
	combine := func(name string, in Input) {
		measure(name, func(b *testing.B) {
			p, err := NewPrecombiner(space, in.Type, Combiner{Type: in.Type, Fold: fold}, true, discard)
			storagetest.Must(b, err)
			storagetest.Must(b, in.Each(p.Add))
			storagetest.Must(b, p.Flush())
		})
	}
	for _, keys := range []int{4, 1000} {
		in, sums := replayed(uniform(keys).ones(cached), records/cached), make([]int, keys)
		measure(fmt.Sprint("array/", keys), func(b *testing.B) {
			storagetest.Must(b, in.Each(sinkOf(func(batch []Pair[int, int]) error {
				for _, p := range batch {
					sums[p.Key] = add(sums[p.Key], p.Value)
				}
				return nil
			})))
		})
		combine(fmt.Sprint("ints/", keys), in)
	}
	combine("ints/200000", uniform(200_000).ones(records))
	combine("ints/5000000", uniform(5_000_000).ones(records))
	combine("ints/clustered", byPlace(func(i int) int { return i / 4 }).ones(records))
	named := func(shape keyShape, n int) Input {
		key := shape(rand.New(rand.NewPCG(1, 0)))
		return input(n, func(i int) Pair[string, int] { return Pair[string, int]{fmt.Sprint("k", key(i)), 1} })
	}
	combine("strings/4", replayed(named(uniform(4), cached), records/cached))
	combine("strings/1000", replayed(named(uniform(1000), cached), records/cached))
	combine("strings/zipf", named(zipf(1<<20), records))
}
