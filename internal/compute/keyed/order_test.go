package keyed

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/testing/storagetest"
)

// An operation gives its results as text, in their order.
type operation func(space *spill.Space) ([]string, error)

// operations are all that can spill, on two inputs whose keys are made from numbers.
func operations[K comparable](seed uint64, n int, key func(rnd *rand.Rand, i int) K) map[string]operation {
	rnd := rand.New(rand.NewPCG(seed, 0))
	side := func(hot float64) Input {
		return input(n, func(i int) Pair[K, int] {
			if rnd.Float64() < hot {
				return Pair[K, int]{key(rnd, 0), i}
			}
			return Pair[K, int]{key(rnd, rnd.IntN(n)), i}
		})
	}
	left, right := side(3/float64(n)), side(0.2)
	// Like a sum of floats, this shows how its values were bracketed.
	fold := adding[K](func(a int64, v int) int64 { return 3*a + int64(v) })
	all := map[string]operation{
		"Combine": func(space *spill.Space) (got []string, err error) {
			err = Combine(space, right, fold, printTo[K, int64](&got))
			return got, err
		},
		"Group": func(space *spill.Space) (got []string, err error) {
			err = Group(space, right, record.TypeOf[Pair[K, []int]](), printTo[K, []int](&got))
			return got, err
		},
	}
	byRemainder := func(a, b record.Ref) int { return *record.Ptr[int](a)%3 - *record.Ptr[int](b)%3 }
	for name, cmp := range map[string]func(a, b record.Ref) int{"Stream": nil, "Stream with ties": byRemainder} {
		all[name] = func(space *spill.Space) (got []string, err error) {
			err = Stream(space, right, cmp, func(key record.Ref, next func() (record.Batch, error)) error {
				for {
					values, err := next()
					if err != nil || values.Len() == 0 {
						return err
					}
					for _, v := range record.Slice[int](values) {
						got = append(got, fmt.Sprint(*record.Ptr[K](key), v))
					}
				}
			})
			return got, err
		}
	}
	for kind := 1; kind < 8; kind++ {
		join := innerJoin[K, int, int]()
		join.Matches, join.LoneLeft, join.LoneRight = kind&1 != 0, kind&2 != 0, kind&4 != 0
		all[fmt.Sprintf("Join %03b", kind)] = func(space *spill.Space) (got []string, err error) {
			err = join.Run(space, left, right, printTo[K, both[int, int]](&got))
			return got, err
		}
	}
	return all
}

func printTo[K comparable, V any](lines *[]string) record.Sink {
	return sinkOf(func(batch []Pair[K, V]) error {
		for _, p := range batch {
			*lines = append(*lines, fmt.Sprint(p.Key, p.Value))
		}
		return nil
	})
}

func collidingKey(_ *rand.Rand, i int) string {
	if i%100 == 0 {
		return colliding(i % 1700)
	}
	return fmt.Sprint(i)
}

func TestSpilledCombineGivesKeysInTheirCanonicalForm(t *testing.T) {
	const n = 100_000
	in := input(n, func(i int) Pair[float64, int] { return Pair[float64, int]{-float64(n - 1 - i), 1} })
	space := newSpace(t, storagetest.New(t).Add("a"), 1<<20)
	var got []string
	storagetest.Must(t, Combine(space, in, adding[float64](plus), printTo[float64, int](&got)))
	if last := got[n-1]; last != "0 1" || space.Metrics.Spills == 0 {
		t.Errorf("after %d spills, minus zero came out as %q", space.Metrics.Spills, last)
	}
}

// zeroKey gives both zeros, which are one key.
func zeroKey(rnd *rand.Rand, i int) float64 {
	if i == 0 {
		return math.Copysign(0, rnd.Float64()-0.5)
	}
	return float64(i)
}

// zonedKey gives every third instant in either of two zones.
func zonedKey(rnd *rand.Rand, i int) time.Time {
	offset := 3600
	if i%3 == 0 {
		offset *= 1 + rnd.IntN(2)
	}
	return time.Unix(int64(i), 0).In(time.FixedZone("", offset))
}

func TestSpillingChangesNeitherResultsNorTheirOrder(t *testing.T) {
	const n = 20_000
	for keys, all := range map[string]map[string]operation{
		"strings": operations(1, n, collidingKey), "floats": operations(2, n, zeroKey), "times": operations(3, n, zonedKey),
	} {
		for name, run := range all {
			t.Run(name+" of "+keys, func(t *testing.T) {
				e := storagetest.New(t).Add("a")
				roomy, tight := newSpace(t, e, 1<<30), newSpace(t, e, 1<<20)
				want, err := run(roomy)
				storagetest.Must(t, err)
				got, err := run(tight)
				storagetest.Must(t, err)
				if roomy.Metrics.Spills > 0 || tight.Metrics.Spills == 0 || len(want) == 0 {
					t.Fatalf("%d results, after %d spills and %d", len(want), roomy.Metrics.Spills, tight.Metrics.Spills)
				}
				if !slices.Equal(got, want) {
					same := 0
					for same < min(len(got), len(want))-1 && got[same] == want[same] {
						same++
					}
					t.Errorf("result %d of %d is %.80s; in memory it is %.80s, of %d", same, len(got), got[same], want[same], len(want))
				}
			})
		}
	}
}

func TestEveryDiskErrorFailsAGroupOrAJoin(t *testing.T) {
	all := operations(4, 5000, collidingKey)
	for _, name := range []string{"Group", "Stream with ties", "Join 111"} {
		t.Run(name, func(t *testing.T) { failEachDiskCall(t, all[name]) })
	}
}

// failEachDiskCall runs an operation again and again, with one more of its calls to the disk succeeding each time.
func failEachDiskCall(t *testing.T, run operation) {
	e := storagetest.New(t).Add("a")
	space := newSpace(t, e, 1<<20)
	for failing := 1; ; failing++ {
		calls := 0
		e.Disk.Inject(func(string, string) error {
			calls++
			if calls == failing {
				return syscall.EIO
			}
			return nil
		})
		_, err := run(space)
		if left := e.Files("spill-*"); len(left) > 0 || e.Disk.Descriptors() > 0 || space.Memory.Held() > 0 {
			t.Fatalf("call %d left files %v, %d descriptors and %d bytes", failing, left, e.Disk.Descriptors(), space.Memory.Held())
		}
		if calls < failing {
			if err != nil || failing < 20 {
				t.Fatalf("with no fault: %v, after %d calls to the disk", err, calls)
			}
			return
		}
		if !errors.Is(err, syscall.EIO) {
			t.Fatalf("call %d to the disk failed, and the operation returned %v", failing, err)
		}
	}
}
