package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/read/input"
	"github.com/iskra-go/iskra/internal/files/vfs"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
)

const latency = 30 * time.Millisecond

// far is a store at a distance, for a test with a fake clock.
type far struct {
	vfs.FS
	files    map[string][]byte
	requests atomic.Int64
	failFrom int64 // the first request to fail, if any
}

var errUnreachable = errors.New("the store is unreachable")

func (f *far) Open(ctx context.Context, file vfs.Info, offset, length int64) (io.ReadCloser, error) {
	number := f.requests.Add(1)
	select {
	case <-time.After(latency):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if f.failFrom > 0 && number >= f.failFrom {
		return nil, errUnreachable
	}
	return io.NopCloser(strings.NewReader(string(f.files[file.Path][offset:][:length]))), nil
}

// newFar keeps n copies of a file, and gives them as one partition.
func newFar(data []byte, n int) (*far, input.Partition) {
	f := &far{files: map[string][]byte{}}
	vfs.Register("far", func() (vfs.FS, error) { return f, nil })
	var pieces input.Partition
	for i := range n {
		path := fmt.Sprint("far://bucket/", i)
		f.files[path] = data
		pieces = append(pieces, format.Piece{File: format.File{Info: vfs.Info{Path: path, Size: int64(len(data))}}, End: format.Whole})
	}
	return f, pieces
}

type noise struct{ A, B, C, D int64 }

func noises(n int) []noise {
	r, rows := rand.New(rand.NewPCG(3, 4)), make([]noise, n)
	for i := range rows {
		rows[i] = noise{r.Int64(), r.Int64(), r.Int64(), r.Int64()}
	}
	return rows
}

func TestRemoteFilesAreFetchedAhead(t *testing.T) {
	large, small := noises(400_000), noises(100)
	for name, test := range map[string]struct {
		rows          []noise
		files         int
		writer, share int64
		// The most requests, and the most of them that are waited for one after another.
		requests, waits int64
	}{
		"many row groups":              {large, 1, 1 << 20, 256 << 20, 14, 2},
		"many files":                   {small, 160, 1 << 20, 256 << 20, 160, 30},
		"a row group above the budget": {large, 1, 1 << 30, 8 << 20, 150, 25},
		"several files, little memory": {large, 3, 1 << 20, 1, 400, 60},
	} {
		data := encodeWithin(t, test.writer, test.rows)
		synctest.Test(t, func(t *testing.T) {
			store, pieces := newFar(data, test.files)
			task, memory, began := Task(), &Memory{Limit: test.share}, time.Now()
			task.Memory = memory
			var got []noise
			if err := input.Read(task, Must(NewReader[noise](Format{})).Reader, pieces, NewOutlet(func(n noise) { got = append(got, n) })); err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(got, slices.Repeat(test.rows, test.files)) {
				t.Errorf("%s: the rows changed", name)
			}
			if requests, waits := store.requests.Load(), int64(time.Since(began)/latency); requests > test.requests || waits > test.waits {
				t.Errorf("%s: %d requests, and %d in a row", name, requests, waits)
			}
			if memory.Held != 0 || memory.Peak > max(test.share, 3<<20) {
				t.Errorf("%s: memory %+v", name, memory)
			}
		})
	}
}

// synctest fails a test that leaves a goroutine behind.
func TestRemoteFailureEndsTheScan(t *testing.T) {
	data := encodeWithin(t, 1<<20, noises(200_000))
	for _, failFrom := range []int64{1, 3, 25} {
		synctest.Test(t, func(t *testing.T) {
			store, pieces := newFar(data, 20)
			store.failFrom = failFrom
			err := input.Read(Task(), Must(NewReader[noise](Format{})).Reader, pieces, NewOutlet(func(noise) {}))
			if !errors.Is(err, errUnreachable) || strings.Contains(err.Error(), "damaged") {
				t.Errorf("from request %d: %v", failFrom, err)
			}
		})
	}
}
