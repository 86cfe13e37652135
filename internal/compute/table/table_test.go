package table

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/iskra-go/iskra/internal/encoding/record"
)

type row[K comparable] struct {
	key   K
	other int
}

func checkAgainstMap[K comparable](t *rapid.T, key *rapid.Generator[K]) {
	keys, err := NewKeys(record.TypeOf[K]())
	if err != nil {
		t.Fatal(err)
	}
	var x Index
	want := map[K]uint32{}
	for _, batch := range rapid.SliceOf(rapid.SliceOfN(key, 0, 200)).Draw(t, "batches") {
		if err := keys.Load(record.Of(batch)); err != nil {
			t.Fatal(err)
		}
		for i, id := range x.Find(keys, nil) {
			if known, ok := want[batch[i]]; ok && id != known || !ok && id != Missing {
				t.Fatalf("Find(%v) = %d, want %d (known: %t)", batch[i], id, known, ok)
			}
		}
		ids := x.Insert(keys, nil)
		rows := make([]row[K], len(ids))
		if err := x.Restore(keys, record.Of(rows), ids); err != nil {
			t.Fatal(err)
		}
		for i, k := range batch {
			if _, ok := want[k]; !ok {
				want[k] = uint32(len(want))
			}
			if ids[i] != want[k] || rows[i].key != k {
				t.Fatalf("%v got number %d, which restores as %v; want %d", k, ids[i], rows[i].key, want[k])
			}
		}
	}
	if x.Len() != len(want) {
		t.Fatalf("Len() = %d, want %d", x.Len(), len(want))
	}
}

func TestIndexNumbersKeysLikeAMap(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		length := rapid.OneOf(rapid.IntRange(0, 20), rapid.Just(maxPage+1)).Draw(t, "length")
		return strings.Repeat("\x00", length) + rapid.StringOfN(rapid.RuneFrom([]rune("\x00aÿ")), 0, 2, -1).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		checkAgainstMap(t, rapid.Int64())
		checkAgainstMap(t, text)
		checkAgainstMap(t, rapid.Custom(func(t *rapid.T) row[string] {
			return row[string]{rapid.StringN(0, 9, -1).Draw(t, "key"), rapid.IntRange(0, 3).Draw(t, "other")}
		}))
	})
}

// checkLargeIndex goes through every size of table, with stretches of new keys and of known ones, singly and in runs.
func checkLargeIndex[K comparable](t *testing.T, key func(n int) K) {
	keys, err := NewKeys(record.TypeOf[K]())
	if err != nil {
		t.Fatal(err)
	}
	var x Index
	rnd, batch := rand.New(rand.NewPCG(1, 0)), make([]K, 500)
	for _, batches := range []int{800, 100} {
		want := map[K]uint32{}
		for b := range batches {
			span := []int{1 << 30, 300, 20_000}[b/40%3]
			for i := range batch {
				batch[i] = key(rnd.IntN(span))
				if b%2 == 0 && rnd.IntN(2) == 0 {
					batch[i] = batch[max(i-1, 0)]
				}
			}
			if err := keys.Load(record.Of(batch)); err != nil {
				t.Fatal(err)
			}
			for i, id := range x.Find(keys, nil) {
				if known, ok := want[batch[i]]; ok && id != known || !ok && id != Missing {
					t.Fatalf("Find(%v) = %d, want %d (known: %t)", batch[i], id, known, ok)
				}
			}
			for i, id := range x.Insert(keys, nil) {
				if _, ok := want[batch[i]]; !ok {
					want[batch[i]] = uint32(len(want))
				}
				if id != want[batch[i]] {
					t.Fatalf("%v got number %d, want %d", batch[i], id, want[batch[i]])
				}
			}
		}
		x.Clear()
	}
}

func TestLargeIndexNumbersKeysLikeAMapBeforeAndAfterClear(t *testing.T) {
	checkLargeIndex(t, func(n int) int { return n })
	checkLargeIndex(t, func(n int) string { return fmt.Sprint(strings.Repeat("x", n%16), n) })
}
