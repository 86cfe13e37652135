package input_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/read/input"
	"github.com/iskra-go/iskra/internal/files/vfs"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
)

type anywhere struct{}

func (anywhere) Split(_ context.Context, f format.File, cuts []int64) ([]format.Piece, error) {
	return format.Cut(f, cuts, nil), nil
}

// claim gives files of these sizes. They are all one empty file, since only its head is read.
func claim(path string, sizes ...int64) (files []format.File) {
	for i, size := range sizes {
		files = append(files, format.File{Info: vfs.Info{Path: path, Size: size}, Columns: []format.Column{{Name: fmt.Sprint(i)}}})
	}
	return files
}

func emptyFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "file")
	Must(os.Create(path)).Close()
	return path
}

func bytesOf(p input.Partition) (n int64) {
	for _, piece := range p {
		n += min(piece.End, piece.File.Size) - piece.Start
	}
	return n
}

func repeat(n int, size int64) (sizes []int64) {
	for i := range int64(n) {
		sizes = append(sizes, size+i%7*size/100)
	}
	return sizes
}

func TestDefaultPartitionsAreFewAndEven(t *testing.T) {
	path := emptyFile(t)
	for _, c := range []struct {
		sizes       []int64
		slots, want int
	}{
		{[]int64{100}, 8, 1},
		{repeat(1, 10<<20), 8, 8},
		{repeat(3, 30<<20), 2, 2},
		{repeat(8, 25<<20), 2, 2},
		{repeat(8, 75<<20), 2, 6},
		{repeat(5000, 1000), 4, 4},
	} {
		partitions := Must(input.Planner{Splitter: anywhere{}, Slots: c.slots}.Plan(t.Context(), claim(path, c.sizes...)))
		if len(partitions) != c.want {
			t.Errorf("%d files on %d slots: %d partitions, want %d", len(c.sizes), c.slots, len(partitions), c.want)
		}
		for _, p := range partitions {
			if ratio := float64(bytesOf(p)) / float64(bytesOf(partitions[0])); ratio < 0.9 || ratio > 1.1 {
				t.Errorf("%d files on %d slots: partitions of %d and %d bytes", len(c.sizes), c.slots, bytesOf(p), bytesOf(partitions[0]))
			}
		}
	}
}

func TestPiecesCoverEveryByteOnceInOrder(t *testing.T) {
	path := emptyFile(t)
	rapid.Check(t, func(t *rapid.T) {
		files := claim(path, rapid.SliceOfN(rapid.Int64Range(0, 1<<29), 0, 12).Draw(t, "sizes")...)
		planner := input.Planner{
			Splitter:  anywhere{},
			Slots:     rapid.IntRange(1, 64).Draw(t, "slots"),
			SplitSize: rapid.SampledFrom([]int64{0, 1 << 22, 1<<28 + 1, 1<<63 - 1}).Draw(t, "size"),
		}
		file, at := 0, int64(0)
		for _, p := range Must(planner.Plan(context.Background(), files)) {
			if len(p) == 0 || planner.SplitSize > 0 && bytesOf(p) > planner.SplitSize {
				t.Fatalf("a partition of %d pieces has %d bytes", len(p), bytesOf(p))
			}
			for _, piece := range p {
				if piece.File.Columns[0].Name != fmt.Sprint(file) || piece.Start != at {
					t.Fatalf("got %+v, want file %d from %d", piece, file, at)
				}
				at = piece.End
				if at >= piece.File.Size {
					file, at = file+1, 0
				}
			}
		}
		if file != len(files) {
			t.Fatalf("only %d of %d files are covered", file, len(files))
		}
	})
}

func TestTooManyPartitionsAreRefused(t *testing.T) {
	_, err := input.Planner{Splitter: anywhere{}, SplitSize: 1}.Plan(t.Context(), claim(emptyFile(t), 1<<40))
	WantError(t, err, "fileio.SplitSize", "1000000")
}
