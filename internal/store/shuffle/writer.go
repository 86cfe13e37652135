package shuffle

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/store/mapout"
	"github.com/iskra-go/iskra/internal/store/scratch/disk"
	"github.com/iskra-go/iskra/internal/store/scratch/frames"
)

const (
	// writeSize is the unit in which files are written.
	writeSize = 256 << 10

	// Frames outside these sizes are not compressed.
	minCompressed, maxCompressed = 256, 16 << 20
	// compressPause is how many frames go uncompressed after one that did not shrink by an eighth.
	compressPause = 15
)

var errFinished = errors.New("the map output is already committed or aborted")

// Writer writes the output of one map attempt. It belongs to one goroutine. After an error it
// only repeats that error.
type Writer struct {
	s        *Service
	id       outputID
	tag      mapout.Tag
	reducers int
	held     *held
	*writerBuffers

	data    io.WriteCloser // opened by the first write
	created bool
	size    int64
	err     error

	compress bool
	pause    int
	// saved is what compression has taken off each reduce partition. The status gives sizes without
	// it, because joins are planned by them, and must come out alike wherever their maps have run.
	saved map[int]int64
}

type writerBuffers struct {
	pending, packed []byte
	// Until Commit, an entry's key holds only the partition, and its sum only the hash.
	entries []entry
	blocks  []mapout.Block
}

var writerPool = sync.Pool{New: func() any { return &writerBuffers{pending: make([]byte, 0, writeSize)} }}

// Create starts the output of a map attempt. The caller must Commit or Abort.
func (s *Service) Create(id ident.Shuffle, mapIndex int, attempt ident.Task, reducers int) (*Writer, error) {
	if reducers < 0 || reducers >= math.MaxInt32 {
		return nil, fmt.Errorf("a shuffle cannot have %d partitions", reducers)
	}
	return &Writer{
		s: s, id: outputID{id, mapIndex, attempt}, tag: mapout.Tag(rand.Uint64()), reducers: reducers, held: s.holding(id),
		writerBuffers: writerPool.Get().(*writerBuffers), compress: s.compress.Load(),
	}, nil
}

// Append adds a frame to a reduce partition, and does not keep it. Partitions may come in any order.
func (w *Writer) Append(reduce int, frame []byte) error {
	if w.err == nil && (reduce < 0 || reduce >= w.reducers) {
		w.err = fmt.Errorf("partition %d is outside the shuffle's %d", reduce, w.reducers)
	}
	if w.err == nil {
		w.err = frames.CheckSize(frame)
	}
	if w.err != nil || len(frame) == 0 {
		return w.err
	}
	offset := uint64(w.size)
	if w.compress && w.pack(frame) {
		if w.saved == nil {
			w.saved = map[int]int64{}
		}
		w.saved[reduce] += int64(len(frame) - len(w.packed))
		frame = w.packed
		offset |= flagCompressed
	}
	w.entries = append(w.entries, entry{frameKey(reduce, 0), offset, uint32(len(frame)), frames.Hash(frame)})
	w.size += int64(len(frame))
	for len(w.pending)+len(frame) >= writeSize {
		if len(w.pending) == 0 {
			n := len(frame) / writeSize * writeSize
			w.write(frame[:n])
			frame = frame[n:]
			break
		}
		n := writeSize - len(w.pending)
		w.write(append(w.pending, frame[:n]...))
		w.pending = w.pending[:0]
		frame = frame[n:]
	}
	w.pending = append(w.pending, frame...)
	return w.err
}

// pack compresses frame into w.packed, and reports whether that paid.
func (w *Writer) pack(frame []byte) bool {
	if len(frame) < minCompressed || len(frame) > maxCompressed {
		return false
	}
	if w.pause > 0 {
		w.pause--
		return false
	}
	//nolint:staticcheck // S2 comes with a module that the engine needs anyway, and scratch files outlive no binary
	if w.packed = s2.Encode(w.packed[:cap(w.packed)], frame); len(w.packed) > len(frame)-len(frame)/8 {
		w.pause = compressPause
	}
	return w.pause == 0
}

func (w *Writer) fail(err error) {
	if w.err == nil && err != nil {
		w.err = disk.WriteError(fmt.Sprintf("the output of map %d of shuffle %d", w.id.mapIndex, w.id.shuffle), err)
	}
}

func (w *Writer) create(suffix string) io.WriteCloser {
	if w.err != nil {
		return nil
	}
	w.created = true
	f, err := w.s.fs.Create(w.id.path(w.s.self.Dir, suffix))
	w.fail(err)
	return f
}

func (w *Writer) write(b []byte) {
	if w.data == nil {
		w.data = w.create(dataSuffix)
	}
	w.writeTo(w.data, b)
}

func (w *Writer) writeTo(f io.Writer, b []byte) {
	if w.err == nil && len(b) > 0 {
		_, err := f.Write(b)
		w.fail(err)
	}
}

// Commit finishes both files. They need no rename: their names hold the attempt, and nobody
// looks for them before the driver has the status. If it fails, it leaves nothing behind.
func (w *Writer) Commit(d ident.Digest) (*mapout.Status, error) {
	defer w.Abort()
	if w.err != nil {
		return nil, w.err
	}
	w.write(w.pending)
	if w.data != nil {
		w.fail(w.data.Close())
		w.data = nil
	}
	index := w.create(indexSuffix)
	if w.err == nil {
		w.writeIndex(index)
		w.fail(index.Close())
	}
	if w.err == nil {
		w.err = w.s.commit(w.held, w.id)
	}
	if w.err != nil {
		return nil, w.err
	}
	w.created = false
	status := &mapout.Status{
		Shuffle: w.id.shuffle, Map: w.id.mapIndex, Attempt: w.id.attempt, Tag: w.tag, Reducers: w.reducers, Digest: d, Bytes: w.size,
	}
	status.SetBlocks(w.blocks)
	return status, nil
}

func (w *Writer) writeIndex(index io.Writer) {
	slices.SortFunc(w.entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.start(), b.start()))
	})
	b := appendIndexHeader(w.pending[:0], w.reducers)
	var position uint64
	var size int64
	for i, e := range w.entries {
		last := i+1 == len(w.entries) || w.entries[i+1].key != e.key
		e.key |= position
		position++
		size += int64(e.length)
		if last {
			w.blocks = append(w.blocks, mapout.Block{Reduce: e.reduce(), Size: size + w.saved[e.reduce()]})
			e.offset |= flagLast
			position, size = 0, 0
		}
		e.sum ^= seal(w.tag, e.key, e.offset&flagMask)
		if b = e.append(b); len(b)+entrySize > writeSize {
			w.writeTo(index, b)
			b = b[:0]
		}
	}
	w.writeTo(index, b)
}

// Abort removes what has been written. After Commit it does nothing.
func (w *Writer) Abort() {
	b := w.writerBuffers
	if b == nil {
		return
	}
	if w.data != nil {
		w.data.Close()
	}
	if w.created {
		w.s.unlink(w.id)
	}
	if cap(b.entries) <= writeSize/entrySize && cap(b.packed) <= 2*writeSize {
		*b = writerBuffers{b.pending[:0], b.packed, b.entries[:0], b.blocks[:0]}
		writerPool.Put(b)
	}
	w.writerBuffers = nil
	w.err = cmp.Or(w.err, errFinished)
}
