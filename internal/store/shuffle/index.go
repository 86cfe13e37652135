package shuffle

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/store/mapout"
	"github.com/iskra-go/iskra/internal/store/scratch/frames"
)

// A data file holds frames end to end, as they were appended, and nothing else. Its index is a
// header (magic, version, number of reducers) and an entry for each frame, in order of key:
//
//	key     uint64  the reduce partition, then the frame's position in it, 32 bits each
//	offset  uint64  in the data file; the top bits are flags
//	length  uint32
//	sum     uint64  of the frame's bytes, the flags, the key and the output's tag
//
// Readers ask for one key after another, until a frame is flagged as its block's last. So the
// index needs no checksum of its own: damage to it yields no frame, or one that fails.
//
// A worker's shuffle service of another release reads the index too. It passes the sums on as they
// are, so the version covers the layout and not how they are computed.
const (
	indexMagic   = "iskrash"
	indexVersion = 1
	indexHeader  = len(indexMagic) + 1 + 4
	entrySize    = 28

	flagLast       = 1 << 63
	flagCompressed = 1 << 62
	flagMask       = flagLast | flagCompressed

	dataSuffix  = ".data"
	indexSuffix = ".index"
)

// outputID names the output of one map attempt.
type outputID struct {
	shuffle  ident.Shuffle
	mapIndex int
	attempt  ident.Task
}

// IsOutputFile reports whether a file in an executor's directory belongs to a map output.
func IsOutputFile(name string) bool { return strings.HasPrefix(name, "shuffle-") }

func filePrefix(id ident.Shuffle) string { return "shuffle-" + strconv.FormatInt(int64(id), 10) + "-" }

func (o outputID) path(dir, suffix string) string {
	return dir + string(filepath.Separator) + filePrefix(o.shuffle) +
		strconv.Itoa(o.mapIndex) + "-" + strconv.FormatInt(int64(o.attempt), 10) + suffix
}

type entry struct {
	key    uint64
	offset uint64
	length uint32
	sum    uint64
}

func frameKey(reduce int, position uint32) uint64 { return uint64(reduce)<<32 | uint64(position) }

func (e entry) reduce() int  { return int(e.key >> 32) }
func (e entry) start() int64 { return int64(e.offset &^ flagMask) }
func (e entry) last() bool   { return e.offset&flagLast != 0 }

func (e entry) append(b []byte) []byte {
	le := binary.LittleEndian
	return le.AppendUint64(le.AppendUint32(le.AppendUint64(le.AppendUint64(b, e.key), e.offset), e.length), e.sum)
}

func parseEntry(b []byte) entry {
	le := binary.LittleEndian
	return entry{le.Uint64(b), le.Uint64(b[8:]), le.Uint32(b[16:]), le.Uint64(b[20:])}
}

// seal ties the hash of a frame to its output, and to its place there.
func seal(tag mapout.Tag, key, flags uint64) uint64 { return hashing.Mix(uint64(tag)^flags, key) }

// verify checks that stored, which e describes, is the frame that belongs at key in the output with that tag.
func (e entry) verify(tag mapout.Tag, key uint64, stored []byte) error {
	if frames.Hash(stored)^seal(tag, key, e.offset&flagMask) != e.sum {
		return fmt.Errorf("%w: frame %d of partition %d fails its checksum", frames.ErrDamaged, uint32(key), key>>32)
	}
	return nil
}

// expand gives the frame that was appended, from verified bytes. It uses *buf unless buf is nil.
func (e entry) expand(stored []byte, buf *[]byte) ([]byte, error) {
	if e.offset&flagCompressed == 0 {
		return stored, nil
	}
	if buf == nil {
		buf = new([]byte)
	}
	frame, err := s2.Decode((*buf)[:cap(*buf)], stored)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", frames.ErrDamaged, err)
	}
	*buf = frame
	return frame, nil
}

func appendIndexHeader(b []byte, reducers int) []byte {
	return binary.LittleEndian.AppendUint32(append(append(b, indexMagic...), indexVersion), uint32(reducers))
}

func parseIndexHeader(b []byte) (reducers int, err error) {
	if string(b[:len(indexMagic)]) != indexMagic {
		return 0, fmt.Errorf("%w: the index has a bad header", frames.ErrDamaged)
	}
	if v := b[len(indexMagic)]; v != indexVersion {
		return 0, fmt.Errorf("the index has format %d and this program reads %d; it is damaged, or the worker needs the application's version of iskra", v, indexVersion)
	}
	return int(binary.LittleEndian.Uint32(b[len(indexMagic)+1:])), nil
}
