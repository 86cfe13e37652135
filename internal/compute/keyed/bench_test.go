package keyed

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/testing/storagetest"
)

// BenchmarkSpilledJoin joins a million records to 16 MB that do not fit, in groups of several shapes.
func BenchmarkSpilledJoin(b *testing.B) {
	for _, shape := range []struct{ width, each int }{{8, 1}, {100, 1}, {900, 1}, {4000, 1}, {8, 40}} {
		b.Run(fmt.Sprintf("%dx%dB", shape.each, shape.width), func(b *testing.B) {
			rnd, value := rand.New(rand.NewPCG(1, 0)), strings.Repeat("x", shape.width)
			keys := 16 << 20 / (shape.width + 24) / shape.each
			left := input(1<<20, func(i int) Pair[int, int] { return Pair[int, int]{rnd.IntN(keys), i} })
			right := input(keys*shape.each, func(i int) Pair[int, string] { return Pair[int, string]{i % keys, value} })
			join := innerJoin[int, int, string]()
			space := newSpace(b, storagetest.New(b).Add("a"), 64<<20)
			for b.Loop() {
				storagetest.Must(b, join.Run(space, left, right, discard))
			}
			b.ReportMetric(float64(space.Metrics.SpillBytes>>20)/float64(b.N), "MiB-spilled/op")
		})
	}
}

// BenchmarkOverflow runs each operation on two million keys with two records each, in a table and spilled.
func BenchmarkOverflow(b *testing.B) {
	const n = 4 << 20
	rnd := rand.New(rand.NewPCG(1, 0))
	in := input(n, func(i int) Pair[int, int] { return Pair[int, int]{rnd.IntN(n / 2), i} })
	for _, op := range []struct {
		name string
		run  func(*spill.Space) error
	}{
		{"Combine", func(s *spill.Space) error { return Combine(s, in, adding[int](plus), discard) }},
		{"Group", func(s *spill.Space) error { return Group(s, in, record.TypeOf[Pair[int, []int]](), discard) }},
		{"Join", func(s *spill.Space) error { return innerJoin[int, int, int]().Run(s, in, in, discard) }},
	} {
		for _, mib := range []int64{2048, 64} {
			b.Run(fmt.Sprintf("%s/%dMiB", op.name, mib), func(b *testing.B) {
				space := newSpace(b, storagetest.New(b).Add("a"), mib<<20)
				for b.Loop() {
					storagetest.Must(b, op.run(space))
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/n, "ns/record")
			})
		}
	}
}
