package keyed

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/testing/storagetest"
)

// mixedKey has both a canonical form that differs from it, and a zone.
type mixedKey struct {
	Ratio float64
	At    time.Time
	Name  string
}

func TestKeysOfAnyTypeComeOutAsFromATable(t *testing.T) {
	const n = 12_000
	long := func(_ *rand.Rand, i int) string {
		if i == 0 {
			return ""
		}
		return strings.Repeat("k", i%40) + fmt.Sprint(i)
	}
	for keys, all := range map[string]map[string]operation{
		"long strings": operations(1, n, long),
		"structs": operations(2, n, func(rnd *rand.Rand, i int) mixedKey {
			return mixedKey{zeroKey(rnd, i%2), zonedKey(rnd, i), long(rnd, i)}
		}),
		"NaNs": operations(3, n, func(rnd *rand.Rand, i int) [2]float64 {
			return [2]float64{math.Float64frombits(math.Float64bits(math.NaN()) + rnd.Uint64N(9)), zeroKey(rnd, i)}
		}),
		"interfaces": operations(4, n, func(_ *rand.Rand, i int) any {
			if i == 0 {
				return nil
			}
			return []any{i / 3, fmt.Sprint(i / 3), int32(i / 3)}[i%3]
		}),
	} {
		for _, name := range []string{"Combine", "Group", "Join 110", "Join 111"} {
			t.Run(name+" of "+keys, func(t *testing.T) {
				e, run := storagetest.New(t).Add("a"), all[name]
				want, err := run(newSpace(t, e, 1<<30))
				storagetest.Must(t, err)
				tight := newSpace(t, e, 1<<20)
				got, err := run(tight)
				storagetest.Must(t, err)
				if !slices.Equal(got, want) || tight.Metrics.Spills == 0 {
					t.Errorf("after %d spills, the %d results differ from the %d in memory", tight.Metrics.Spills, len(got), len(want))
				}
			})
		}
	}
}

func TestCancellingASpilledOperationLeavesNothing(t *testing.T) {
	all := operations(5, 12_000, collidingKey)
	for _, name := range []string{"Combine", "Stream with ties", "Join 111"} {
		t.Run(name, func(t *testing.T) {
			e := storagetest.New(t).Add("a")
			for last := 1; ; last += 1 + last/4 {
				space := newSpace(t, e, 1<<20)
				ctx, cancel := context.WithCancel(t.Context())
				space.Ctx = ctx
				calls := 0
				e.Disk.Inject(func(string, string) error {
					calls++
					if calls == last {
						cancel()
					}
					return nil
				})
				_, err := all[name](space)
				cancel()
				if left := e.Files("spill-*"); len(left) > 0 || e.Disk.Descriptors() > 0 || space.Memory.Held() > 0 {
					t.Fatalf("call %d left files %v, %d descriptors and %d bytes", last, left, e.Disk.Descriptors(), space.Memory.Held())
				}
				if err == nil && last > 20 {
					return
				}
				if !errors.Is(err, context.Canceled) {
					t.Fatalf("cancelled at call %d to the disk, the operation returned %v", last, err)
				}
			}
		})
	}
}
