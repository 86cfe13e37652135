package keyed

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/testing/storagetest"
)

func TestSteadyBatchesDependOnTheRecordsAlone(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 0))
	records := make([]string, 5000)
	for i := range records {
		records[i] = strings.Repeat("x", []int{0, 10, 3000}[rnd.IntN(2+i/2500)])
	}
	texts, err := codec.Of(record.TypeOf[string]())
	storagetest.Must(t, err)
	regroup := func(longest int) (batches [][]string) {
		s := NewSteady(texts, func(batch record.Batch) error {
			batches = append(batches, slices.Clone(record.Slice[string](batch)))
			return nil
		})
		for rest := records; len(rest) > 0; {
			n := min(1+rnd.IntN(longest), len(rest))
			storagetest.Must(t, s.Add(record.Of(rest[:n])))
			rest = rest[n:]
		}
		storagetest.Must(t, s.Flush())
		return batches
	}
	want := regroup(1)
	if !slices.Equal(slices.Concat(want...), records) {
		t.Fatal("the records have changed")
	}
	for _, longest := range []int{7, 300, 2000} {
		if !slices.EqualFunc(regroup(longest), want, slices.Equal) {
			t.Errorf("batches of up to %d records are regrouped otherwise than single ones", longest)
		}
	}
}
