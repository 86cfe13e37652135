package shuffle_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/store"
	"github.com/iskra-go/iskra/internal/store/shuffle"
	. "github.com/iskra-go/iskra/internal/testing/storagetest"
)

type shape struct{ maps, reducers, frames, frameSize int }

// run writes a shuffle, reads it and removes it.
func (s shape) run(b *testing.B, keep bool, settings ...string) {
	c := New(b, append(settings, "executor.memory=3GiB", "shuffle.compress=false")...)
	plain := func(o *store.ExecutorOptions) { o.FS = nil }
	from, to := c.Add("a", plain), c.Add("b", plain, OnHost("a"))
	frame := Noise(1, s.frameSize)
	b.SetBytes(int64(s.maps * s.frames * s.frameSize))
	b.ReportAllocs()
	for id := ident.Shuffle(1); b.Loop(); id++ {
		c.Outputs.Register(id, s.maps, s.reducers)
		for m := range s.maps {
			w, err := from.Shuffles.Create(id, m, ident.Task(m+1), s.reducers)
			for i := 0; i < s.frames && err == nil; i++ {
				err = w.Append((m+i*19)%s.reducers, frame)
			}
			Must(b, err)
			status, err := w.Commit(0)
			Must(b, err)
			Must(b, c.Outputs.Add(status, from.Location))
		}
		for r := range s.reducers {
			Must(b, to.Shuffles.Read(b.Context(), shuffle.Request{Shuffle: id, Reduce: r, Keep: keep}, func([]byte) error { return nil }))
		}
		c.RemoveShuffle(id)
	}
}

var bulk = shape{maps: 8, reducers: 8, frames: 1150, frameSize: 65_200}

func BenchmarkBulk(b *testing.B)       { bulk.run(b, false) }
func BenchmarkBulkKeep(b *testing.B)   { bulk.run(b, true) }
func BenchmarkBulkRemote(b *testing.B) { bulk.run(b, true, "shuffle.host-local=false") }
func BenchmarkWide(b *testing.B)       { shape{2000, 2000, 100, 16}.run(b, false) }
func BenchmarkWideRemote(b *testing.B) {
	shape{2000, 2000, 100, 16}.run(b, false, "shuffle.host-local=false")
}
func BenchmarkTiny(b *testing.B) { shape{2, 2, 2, 16}.run(b, false) }

// BenchmarkBulkFloor makes only the system calls that BenchmarkBulk could not do without.
func BenchmarkBulkFloor(b *testing.B) {
	dir, frame := b.TempDir(), Noise(1, bulk.frameSize)
	b.SetBytes(int64(bulk.maps * bulk.frames * bulk.frameSize))
	for b.Loop() {
		var files []*os.File
		for m := range bulk.maps {
			f, err := os.Create(filepath.Join(dir, fmt.Sprint(m)))
			for i := 0; i < bulk.frames && err == nil; i++ {
				_, err = f.Write(frame)
			}
			Must(b, err)
			files = append(files, f)
		}
		for _, f := range files {
			for i := range bulk.frames {
				_, err := f.ReadAt(frame, int64(i*len(frame)))
				Must(b, err)
			}
			Must(b, f.Close())
			Must(b, os.Remove(f.Name()))
		}
	}
}
