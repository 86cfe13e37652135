package spill

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/store/memory"
	"github.com/iskra-go/iskra/internal/testing/storagetest"
)

func TestRadixSortIsStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, mask := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), rapid.Uint64().Draw(t, "mask")
		entries := make([]entry, rapid.IntRange(0, 5000).Draw(t, "length"))
		for i := range entries {
			entries[i] = entry{r.Uint64() >> r.IntN(64) & mask, uint32(i)}
		}
		want := slices.SortedStableFunc(slices.Values(entries), func(a, b entry) int { return cmp.Compare(a.prefix, b.prefix) })
		radixSort(entries, make([]entry, len(entries)), false)
		if !slices.Equal(entries, want) {
			t.Fatal("the order differs from that of a stable sort")
		}
	})
}

type item struct {
	key     int
	arrival string
}

func TestSorterMergesInPassesWithFewFilesOpen(t *testing.T) {
	e := storagetest.New(t).Add("a")
	m := memory.New(1<<20, 0.5, 1)
	defer m.Close()
	space := &Space{Ctx: t.Context(), Memory: m.Task(), Disk: e.Shuffles, Metrics: new(metrics.Task)}
	var mostOpen int64
	e.Disk.Inject(func(string, string) error { mostOpen = max(mostOpen, e.Disk.Descriptors()); return nil })
	items, err := codec.Of(record.TypeOf[item]())
	storagetest.Must(t, err)
	s := NewSorter(space, items, Order{
		Prefixes: func(dst []uint64, batch record.Batch) error {
			for i, v := range record.Slice[item](batch) {
				dst[i] = uint64(v.key / 10)
			}
			return nil
		},
		Tie: func(a, b record.Ref) int { return record.Ptr[item](a).key - record.Ptr[item](b).key },
	})

	r := rand.New(rand.NewPCG(1, 2))
	want, got := make([]item, 200_000), []item(nil)
	for i := range want {
		want[i] = item{r.IntN(5000), strconv.Itoa(i)}
	}
	for batch := range slices.Chunk(want, 300) {
		storagetest.Must(t, s.Add(record.Of(batch), false))
	}
	runs := space.Metrics.Spills
	next, err := s.Sorted()
	storagetest.Must(t, err)
	storagetest.Must(t, Drain(next, func(batch record.Batch) error {
		got = append(got, record.Slice[item](batch)...)
		return nil
	}))
	slices.SortStableFunc(want, func(a, b item) int { return a.key - b.key })
	if !slices.Equal(got, want) {
		t.Error("the order differs from that of a stable sort")
	}
	if runs < 20 || mostOpen > 5 {
		t.Errorf("%d runs were merged with %d files open; want many, with at most 5", runs, mostOpen)
	}
	s.Close()
	if len(e.Files("spill-*")) > 0 || e.Disk.Descriptors() > 0 || space.Memory.Held() > 0 {
		t.Errorf("left: files %v, %d descriptors, %d bytes", e.Files("spill-*"), e.Disk.Descriptors(), space.Memory.Held())
	}
}

func byValue() Order {
	return Order{Prefixes: func(dst []uint64, batch record.Batch) error {
		copy(dst, record.Slice[uint64](batch))
		return nil
	}}
}

func TestMergeTakesAnyNumberOfRuns(t *testing.T) {
	e := storagetest.New(t).Add("a")
	m := memory.New(64<<20, 0.5, 1)
	defer m.Close()
	words, err := codec.Of(record.TypeOf[uint64]())
	storagetest.Must(t, err)
	rapid.Check(t, func(r *rapid.T) {
		s := NewSorter(&Space{Ctx: t.Context(), Memory: m.Task(), Disk: e.Shuffles, Metrics: new(metrics.Task)}, words, byValue())
		defer s.Close()
		var want, got []uint64
		// The largest value is also the prefix of a run that has ended.
		value := rapid.OneOf(rapid.Uint64(), rapid.Just[uint64](math.MaxUint64))
		for _, run := range rapid.SliceOf(rapid.SliceOf(value)).Draw(r, "runs") {
			slices.Sort(run)
			want = append(want, run...)
			storagetest.Must(t, s.AddSorted(func(out record.Sink) error { return out(record.Of(run)) }))
		}
		next, err := s.Sorted()
		storagetest.Must(t, err)
		storagetest.Must(t, Drain(next, func(batch record.Batch) error {
			got = append(got, record.Slice[uint64](batch)...)
			return nil
		}))
		slices.Sort(want)
		if !slices.Equal(got, want) {
			r.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestSorterGivesBackItsLoanWhileItIsRead(t *testing.T) {
	const n, slots = 60_000, 8
	m := memory.New(16<<20, 0.5, slots)
	defer m.Close()
	m.Lend()
	space := &Space{Ctx: t.Context(), Memory: m.Task(), Disk: storagetest.New(t).Add("a").Shuffles, Metrics: new(metrics.Task)}
	words, err := codec.Of(record.TypeOf[uint64]())
	storagetest.Must(t, err)
	s := NewSorter(space, words, byValue())
	defer s.Close()
	for _, v := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
		storagetest.Must(t, s.Add(record.Of([]uint64{uint64(v)}), true))
	}
	next, err := s.Sorted()
	storagetest.Must(t, err)
	if space.Metrics.Spills > 0 || space.Memory.Borrowed() == 0 {
		t.Fatalf("alone, it spilled %d times and borrowed %d bytes", space.Metrics.Spills, space.Memory.Borrowed())
	}
	var read uint64
	storagetest.Must(t, Drain(next, func(batch record.Batch) error {
		if read == 0 {
			for range slots - 1 {
				m.Task()
			}
		} else if held := space.Memory.Held(); held > space.Memory.Share() {
			return fmt.Errorf("it still holds %d bytes after %d records", held, read)
		}
		for _, v := range record.Slice[uint64](batch) {
			if v != read {
				return fmt.Errorf("record %d is %d", read, v)
			}
			read++
		}
		return nil
	}))
	if read != n {
		t.Errorf("%d records of %d came out", read, n)
	}
}
