package ahead

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/iskra-go/iskra/internal/files/vfs"
)

func TestCloseSpansShareABlock(t *testing.T) {
	const mib = 1 << 20
	blocks := cover([]Span{{mib, 2 * mib}, {0, mib - 100}, {3 * mib, 8 * mib}}, 4*mib)
	for i, want := range []Span{{0, 2 * mib}, {3 * mib, 7 * mib}, {7 * mib, 8 * mib}} {
		if len(blocks) != 3 || blocks[i].Span != want {
			t.Fatalf("block %d of %d is %v, want %v", i, len(blocks), blocks[i].Span, want)
		}
	}
}

func TestStreamsGiveTheirBytesWithinTheBudget(t *testing.T) {
	data := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	file := vfs.Info{Path: filepath.Join(t.TempDir(), "file")}
	if err := os.WriteFile(file.Path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		f := New(t.Context(), rapid.Int64Range(1, 4<<20).Draw(t, "budget"))
		spans := make([]Span, rapid.IntRange(1, 6).Draw(t, "spans"))
		overlap := rapid.Bool().Draw(t, "overlap") // as only the spans of a damaged footer do
		for i := range spans {
			from, to := int64(i*len(data)/len(spans)), int64((i+1)*len(data)/len(spans))
			if overlap {
				from, to = 0, int64(len(data))
			}
			spans[i].Start = rapid.Int64Range(from, to).Draw(t, "start")
			spans[i].End = rapid.Int64Range(spans[i].Start, to).Draw(t, "end")
		}
		// Beyond the budget, a stream keeps the block that it is in, and a last one that its neighbour started.
		most := f.budget + int64(2*len(spans))*f.blockSize(spans)
		streams := f.Plan(file, spans)
		for range 30 {
			i := rapid.IntRange(0, len(spans)-1).Draw(t, "stream")
			s := &spans[i]
			s.Start += rapid.Int64Range(0, s.len()/4).Draw(t, "skipped")
			got := make([]byte, rapid.Int64Range(0, s.len()).Draw(t, "length"))
			if err := streams[i].ReadAt(got, s.Start); err != nil || !bytes.HasPrefix(data[s.Start:], got) {
				t.Fatalf("other bytes at %d (%v)", s.Start, err)
			}
			s.Start += int64(len(got))
			f.mu.Lock()
			held := f.held
			f.mu.Unlock()
			if held > most && !overlap {
				t.Fatalf("%d bytes are held", held)
			}
		}
		for _, s := range streams {
			s.Close()
		}
		f.Close()
		if f.held != 0 {
			t.Fatalf("%d bytes are still held", f.held)
		}
	})
}
