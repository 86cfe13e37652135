package fileio_test

import (
	"io"
	"iter"
	"sync"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
)

func TestDecodeYieldsFromSeveralGoroutines(t *testing.T) {
	const goroutines, each = 4, 5000
	dir := Put(t, t.TempDir(), map[string]string{"a": "x", "b": "x"})
	r := fileio.Read(iskratest.Start(t, iskra.WithMaster("local[1]")), dir, func(_ *iskra.Task, _ string, _ io.Reader, yield func(int) bool) error {
		var wg sync.WaitGroup
		for range goroutines {
			wg.Go(func() {
				for i := 0; i < each && yield(i); i++ {
				}
			})
		}
		wg.Wait()
		return nil
	})
	if n, err := r.Count(t.Context()); n != 2*goroutines*each || err != nil {
		t.Errorf("Count() = %d, %v", n, err)
	}
	if first, err := r.Take(t.Context(), 3); len(first) != 3 || err != nil {
		t.Errorf("Take(3) = %v, %v", first, err)
	}
}

func TestEncodeRangesOnAnotherGoroutine(t *testing.T) {
	dir := t.TempDir() + "/out"
	err := fileio.Write(t.Context(), iskra.Range(iskratest.Start(t), 0, 5000, 2), dir, "", func(w io.Writer, records iter.Seq[int]) error {
		done := make(chan error)
		go func() { done <- encodeInts(w, records) }()
		return <-done
	})
	if err != nil {
		t.Fatal(err)
	}
	wantNumbers(t, dir, 5000, 2)
}
