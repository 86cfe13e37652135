package codec

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/encoding/record"
)

const batchSize = 1024

// An operation handles one batch. slabs is how many allocations that may take.
type operation struct {
	name  string
	slabs float64
	run   func()
}

func operationsOn[T any](shape string, slabs float64, record func(r *rand.Rand) T) []operation {
	c, r := must(For[T]()), rand.New(rand.NewPCG(1, 2))
	records, decoded, to, bufs := make([]T, batchSize), make([]T, batchSize), make([]uint32, batchSize), make([][]byte, 16)
	for i := range records {
		records[i], to[i] = record(r), r.Uint32N(16)
	}
	src := must(c.Append(nil, records))
	buf := make([]byte, 0, 2*len(src))
	return []operation{
		{shape + "/Append", 0, func() { must(c.Append(buf, records)) }},
		{shape + "/Scatter", 0, func() {
			for i := range bufs {
				bufs[i] = bufs[i][:0]
			}
			must(0, c.Scatter(bufs, records, to))
		}},
		{shape + "/Decode", slabs, func() {
			n, _, err := c.Decode(decoded, src)
			must(n, err)
		}},
		{shape + "/Digest", 0, func() { c.Digest(records, to) }},
		{shape + "/Size", 0, func() { c.Size(records) }},
	}
}

func word(r *rand.Rand) string { return "abcdefghijklmnopqrstuvwxyz"[:2+r.IntN(5)+r.IntN(5)] }

func hotOperations() (all []operation) {
	all = append(all, operationsOn("int,float", 0, func(r *rand.Rand) pair[int, float64] { return pair[int, float64]{r.Int(), 1} })...)
	all = append(all, operationsOn("100 bytes", 0, func(r *rand.Rand) [100]byte { return [100]byte{byte(r.Int())} })...)
	all = append(all, operationsOn("string", 0, word)...)
	all = append(all, operationsOn("string,int", 0, func(r *rand.Rand) pair[string, int] { return pair[string, int]{word(r), 1} })...)
	all = append(all, operationsOn("int,string", 0, func(r *rand.Rand) pair[int, string] { return pair[int, string]{1, word(r)} })...)
	all = append(all, operationsOn("string,string", 0, func(r *rand.Rand) pair[string, string] { return pair[string, string]{word(r), word(r)} })...)
	all = append(all, operationsOn("int,[]int32", 8, func(r *rand.Rand) pair[int, []int32] { return pair[int, []int32]{1, make([]int32, r.IntN(12))} })...)
	all = append(all, operationsOn("[]float", 8, func(*rand.Rand) []float64 { return make([]float64, 10) })...)

	ints, words := make([]pair[int, int], batchSize), make([]pair[pair[string, int], int], batchSize)
	hashes, forms, scratch := make([]uint64, batchSize), make([]string, batchSize), new([]byte)
	intKey, pairKey, order := must(KeyOf(record.TypeOf[int]())), must(KeyOf(record.TypeOf[pair[string, int]]())), must(OrderOf(record.TypeOf[int]()))
	return append(all,
		operation{"Words", 0, func() { intKey.Words(hashes, record.Of(ints)) }},
		operation{"Strings", 0, func() { must(0, pairKey.Strings(forms, record.Of(words), scratch)) }},
		operation{"Prefixes", 0, func() { order.Prefixes(hashes, record.Of(ints)) }},
		operation{"For", 0, func() {
			for range batchSize {
				must(For[pair[string, int]]())
			}
		}},
	)
}

func TestHotShapesDoNotAllocate(t *testing.T) {
	for _, op := range hotOperations() {
		if got := testing.AllocsPerRun(3, op.run); got > op.slabs {
			t.Errorf("%s: %v allocations for %d records, want at most %v", op.name, got, batchSize, op.slabs)
		}
	}
}

func BenchmarkRecords(b *testing.B) {
	type visit struct {
		When  time.Time
		Page  string
		Tags  []string
		Score *float64
	}
	all := append(hotOperations(), operationsOn("visit", 0, func(r *rand.Rand) visit {
		return visit{time.Unix(r.Int64N(1e9), 0), word(r), []string{word(r), word(r)}, new(1.5)}
	})...)
	all = append(all, operationsOn("map of any", 0, func(r *rand.Rand) map[string]any {
		return map[string]any{"id": r.Float64(), "name": word(r), "tags": []any{fmt.Sprint(r.Int())}}
	})...)
	for _, op := range all {
		b.Run(op.name, func(b *testing.B) {
			for b.Loop() {
				op.run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/batchSize, "ns/record")
		})
	}
}
