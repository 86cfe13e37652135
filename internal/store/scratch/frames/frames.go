// Package frames is the format of spill files and of cached blocks, on disk and on the wire.
//
// A stream is a run of frames and then an end mark. Each has a 16-byte header: the length in
// 40 bits, 24 bits that check the length, and a checksum of the payload. Both checks also cover
// the format's version, the stream's tag and the frame's position. So a reader finds frames that
// are damaged, repeated, dropped or from another stream, and it never takes a cut for the end.
package frames

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/iskra-go/iskra/internal/base/hashing"
)

const (
	version    = 1
	headerSize = 16
	lengthBits = 40
	endMark    = 1<<lengthBits - 1

	// MaxSize is the largest frame, here and in a shuffle.
	MaxSize = 1<<32 - 1
	// gatherSize is the size below which frames share a write.
	gatherSize = 16 << 10
)

// ErrDamaged is the error for bytes that are not what was written.
var ErrDamaged = errors.New("the data is damaged")

// CheckSize refuses a frame that is too large.
func CheckSize(frame []byte) error {
	if int64(len(frame)) > MaxSize {
		return fmt.Errorf("a record takes %d bytes, and the limit is 4 GiB; split it into smaller records", len(frame))
	}
	return nil
}

// Hash is the checksum of a payload.
func Hash(payload []byte) uint64 { return xxh3.Hash(payload) }

func lengthWord(tag uint64, position int64, length uint64) (word, seal uint64) {
	seal = hashing.Mix(hashing.Mix(tag^version, uint64(position)), length)
	return length | seal>>lengthBits<<lengthBits, seal
}

// Writer writes a stream. After an error it only repeats that error.
type Writer struct {
	w        io.Writer
	tag      uint64
	position int64
	size     int64
	buf      []byte
	err      error
}

// NewWriter starts the stream that tag names.
func NewWriter(w io.Writer, tag uint64) *Writer {
	return &Writer{w: w, tag: tag}
}

// Append adds a frame, and does not keep it.
func (w *Writer) Append(frame []byte) error {
	if w.err == nil {
		w.err = CheckSize(frame)
	}
	if w.err != nil {
		return w.err
	}
	w.header(uint64(len(frame)), Hash(frame))
	if len(frame) < gatherSize {
		w.buf = append(w.buf, frame...)
		frame = nil
		if len(w.buf) < gatherSize {
			return nil
		}
	}
	w.write(w.buf)
	w.write(frame)
	w.buf = w.buf[:0]
	return w.err
}

func (w *Writer) header(length, hash uint64) {
	word, seal := lengthWord(w.tag, w.position, length)
	w.buf = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(w.buf, word), hash^seal)
	w.position++
}

func (w *Writer) write(b []byte) {
	if w.err == nil && len(b) > 0 {
		_, w.err = w.w.Write(b)
		w.size += int64(len(b))
	}
}

// End ends the stream, and returns its size.
func (w *Writer) End() (int64, error) {
	w.header(endMark, 0)
	w.write(w.buf)
	w.buf = nil
	return w.size, w.err
}

// Reader reads a stream. After an error it only repeats that error.
type Reader struct {
	r        io.Reader
	tag      uint64
	position int64
	// The next frame's header is read along with this frame, which makes one read for each frame.
	header  [headerSize]byte
	started bool
	buf     []byte
	err     error
}

// NewReader reads the stream that tag names.
func NewReader(r io.Reader, tag uint64) *Reader {
	return &Reader{r: r, tag: tag}
}

// Next returns a verified frame, or io.EOF at the end mark. Without keep, the next call overwrites it.
func (r *Reader) Next(keep bool) ([]byte, error) {
	if !r.started {
		r.started = true
		r.read(r.header[:])
	}
	if r.err != nil {
		return nil, r.err
	}
	word, sum := binary.LittleEndian.Uint64(r.header[:]), binary.LittleEndian.Uint64(r.header[8:])
	length := word & endMark
	want, seal := lengthWord(r.tag, r.position, length)
	if word == want && length == endMark && sum == seal {
		r.err = io.EOF
	} else if word != want || length > MaxSize {
		r.err = fmt.Errorf("%w: frame %d has a bad header", ErrDamaged, r.position)
	}
	if r.err != nil {
		return nil, r.err
	}
	var b []byte
	n := int(length) + headerSize
	if keep {
		b = make([]byte, n)
	} else {
		r.buf = slices.Grow(r.buf[:0], n)
		b = r.buf[:n]
	}
	r.read(b)
	if r.err == nil && Hash(b[:length])^seal != sum {
		r.err = fmt.Errorf("%w: frame %d fails its checksum", ErrDamaged, r.position)
	}
	if r.err != nil {
		return nil, r.err
	}
	copy(r.header[:], b[length:])
	r.position++
	return b[:length:length], nil
}

func (r *Reader) read(b []byte) {
	if _, r.err = io.ReadFull(r.r, b); errors.Is(r.err, io.EOF) || errors.Is(r.err, io.ErrUnexpectedEOF) {
		r.err = fmt.Errorf("%w: it is cut short at frame %d", ErrDamaged, r.position)
	}
}
