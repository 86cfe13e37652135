package chunk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/parquet-go/bitpack"
)

const (
	// padding is the spare capacity that a buffer needs, because unpacking loads whole vectors.
	padding = bitpack.PaddingInt64
	// block is how many values are handled at once where no caller says.
	block = 512
)

var errShort = errors.New("a page ends before its values do")

// hybrid decodes the encoding of levels and of indexes into a dictionary, which is a series of
// runs: one value repeated, or groups of eight that are bit-packed. It unpacks only what is asked
// for, so values are used while they are in the first-level cache, and a long run costs no memory.
type hybrid struct {
	data  []byte // after the current run, and padded
	width uint
	// limit is above every value that is valid.
	limit uint64

	// The current run has either repeats of value, or the unpacked values and then groups more.
	repeats  int
	value    uint32
	unpacked []uint32
	packed   []byte
	groups   int
	// doubtful says that some unpacked value may not be valid. That is no fault of the filler at the end of a run.
	doubtful bool

	buffer *[block]uint32
}

func (h *hybrid) reset(data []byte, width uint, limit int) error {
	if width > 32 {
		return fmt.Errorf("a page has numbers of %d bits", width)
	}
	*h = hybrid{data: data, width: width, limit: uint64(limit), buffer: h.buffer}
	if width == 0 { // some writers leave out the runs, which could say nothing
		return h.repeat(0, math.MaxInt)
	}
	return nil
}

func (h *hybrid) repeat(value uint32, n int) error {
	h.value = value
	h.repeats = n
	return h.check(value)
}

func (h *hybrid) check(value uint32) error {
	if uint64(value) >= h.limit {
		return fmt.Errorf("a page has the level or index %d where there are only %d", value, h.limit)
	}
	return nil
}

// advance makes sure that there are repeats or unpacked values.
func (h *hybrid) advance() error {
	for h.repeats == 0 && len(h.unpacked) == 0 {
		next := h.nextRun
		if h.groups > 0 {
			next = h.unpack
		}
		if err := next(); err != nil {
			return err
		}
	}
	return nil
}

func (h *hybrid) nextRun() error {
	header, n := binary.Uvarint(h.data)
	if n <= 0 || header > math.MaxUint32 {
		return errShort
	}
	h.data = h.data[n:]
	count := int(header >> 1)
	if count == 0 {
		return nil
	}
	if header&1 == 1 {
		// A last run may stop at its last value, short of a whole group.
		size := min(count*int(h.width), len(h.data))
		h.packed, h.data = h.data[:size], h.data[size:]
		h.groups = count
		return nil
	}
	size := bitpack.ByteCount(h.width)
	if size > len(h.data) {
		return errShort
	}
	var value [4]byte
	copy(value[:], h.data[:size])
	h.data = h.data[size:]
	return h.repeat(binary.LittleEndian.Uint32(value[:]), count)
}

func (h *hybrid) unpack() error {
	if h.buffer == nil {
		h.buffer = new([block]uint32)
	}
	groups := min(h.groups, block/8)
	size := min(groups*int(h.width), len(h.packed))
	if size == 0 {
		return errShort
	}
	h.unpacked = h.buffer[:8*size/int(h.width)]
	bitpack.Unpack(h.unpacked, h.packed, h.width)
	h.packed = h.packed[size:]
	h.groups -= groups
	h.doubtful = h.limit < 1<<h.width && (h.width == 32 || !allBelow(h.buffer[:8*groups], uint32(h.limit)))
	return nil
}

// allBelow tests groups of eight numbers of under 32 bits, two in each addition, which sets the top bit of one that is too large.
func allBelow(values []uint32, limit uint32) bool {
	const lanes = 1<<32 | 1
	lift := lanes * uint64(1<<31-limit)
	var sums uint64
	for ; len(values) >= 8; values = values[8:] {
		pairs := (*[4]uint64)(unsafe.Pointer(&values[0]))
		sums |= (pairs[0] + lift) | (pairs[1] + lift) | (pairs[2] + lift) | (pairs[3] + lift)
	}
	return sums&(lanes<<31) == 0
}

// take gives up to n of the unpacked values.
func (h *hybrid) take(n int) ([]uint32, error) {
	values := h.unpacked[:min(n, len(h.unpacked))]
	h.unpacked = h.unpacked[len(values):]
	if h.doubtful && len(values) > 0 {
		return values, h.check(slices.Max(values))
	}
	return values, nil
}

// skipRepeats passes over the next n values if the current run shows that all are value, and reports whether it did.
func (h *hybrid) skipRepeats(value uint32, n int) bool {
	if h.repeats < n || h.value != value {
		return false
	}
	h.repeats -= n
	return true
}

func (h *hybrid) readIndexes(dst []uint32) error {
	for len(dst) > 0 {
		if err := h.advance(); err != nil {
			return err
		}
		if n := min(h.repeats, len(dst)); n > 0 {
			fill(dst[:n], h.value)
			h.repeats -= n
			dst = dst[n:]
			continue
		}
		values, err := h.take(len(dst))
		if err != nil {
			return err
		}
		dst = dst[copy(dst, values):]
	}
	return nil
}

func (h *hybrid) readLevels(dst []uint8) error {
	for len(dst) > 0 {
		if err := h.advance(); err != nil {
			return err
		}
		if n := min(h.repeats, len(dst)); n > 0 {
			fill(dst[:n], uint8(h.value))
			h.repeats -= n
			dst = dst[n:]
			continue
		}
		values, err := h.take(len(dst))
		if err != nil {
			return err
		}
		for i, v := range values {
			dst[i] = uint8(v)
		}
		dst = dst[len(values):]
	}
	return nil
}

// fill sets all of s to v, by copies that double.
func fill[T any](s []T, v T) {
	done := min(len(s), 16)
	for i := range done {
		s[i] = v
	}
	for done < len(s) {
		done += copy(s[done:], s[:done])
	}
}

func count(levels []uint8, level uint8) int { return bytes.Count(levels, []byte{level}) }
