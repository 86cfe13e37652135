package textio_test

import (
	"strings"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
	"github.com/iskra-go/iskra/textio"
)

func manyLines(b *testing.B) iskra.RDD[string] {
	text := strings.Repeat("123456,654321,12,99999\n", 1<<21)
	b.SetBytes(int64(len(text)))
	return textio.Read(iskratest.Start(b, iskra.WithMaster("local[1]")), filetest.File(b, text))
}

func BenchmarkRead(b *testing.B) {
	lines := manyLines(b)
	for b.Loop() {
		filetest.Must(lines.Count(b.Context()))
	}
}

func BenchmarkWrite(b *testing.B) {
	lines := manyLines(b).Cache()
	filetest.Must(lines.Count(b.Context()))
	for b.Loop() {
		if err := textio.Write(b.Context(), lines, b.TempDir()); err != nil {
			b.Fatal(err)
		}
	}
}
