// Package mapout tells reduce tasks where the blocks of a shuffle are.
//
// A map task ends with a [Status]. The driver's [Master] gathers them, and each executor's
// [Tracker] fetches a shuffle's [Table] once. Sizes are approximate, but a block that holds data
// is never given as empty, and a table is never served while an output is missing.
// A small table comes with the task and saves the request, and a large one comes by broadcast.
//
// Which outputs count, and when the epoch rises, is the scheduler's decision. It must tell the
// Master of a change before it launches a task of the new epoch.
package mapout

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/transfer/wire"
)

// Tag is a random number that a map attempt mixes into the checksums of its output. It is in no
// file, and reaches readers only through the driver. The numbers of shuffles, maps and attempts
// could not do its job, since every application uses the same ones.
type Tag uint64

// Status describes the committed output of one map attempt. It never changes.
type Status struct {
	Shuffle  ident.Shuffle
	Map      int
	Attempt  ident.Task
	Tag      Tag
	Reducers int
	Digest   ident.Digest
	// Bytes is the exact size of the data file.
	Bytes int64
	// Records is how many were written.
	Records int64

	sizes sizes
}

// SetBlocks records the non-empty blocks, which must be in order of reducer.
func (s *Status) SetBlocks(blocks []Block) { s.sizes = encodeSizes(s.Reducers, blocks) }

// Size is the approximate size of one block, before compression.
func (s *Status) Size(reduce int) int64 { return codeSizes()[s.sizes.at(reduce)] }

// Append encodes s.
func (s *Status) Append(dst []byte) []byte {
	dst = wire.AppendInts(dst, int64(s.Shuffle), int64(s.Map), int64(s.Attempt), int64(s.Reducers), s.Bytes, s.Records)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(s.Digest))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(s.Tag))
	return wire.AppendBytes(dst, s.sizes)
}

// ParseStatus decodes what Append wrote. The result does not alias b.
func ParseStatus(b []byte) (*Status, error) {
	r := wire.NewReader(b)
	s := &Status{
		Shuffle:  ident.Shuffle(r.Int()),
		Map:      r.Index(math.MaxInt32),
		Attempt:  ident.Task(r.Int()),
		Reducers: r.Index(math.MaxInt32),
		Bytes:    r.Int(),
		Records:  r.Int(),
		Digest:   ident.Digest(r.Word()),
		Tag:      Tag(r.Word()),
		sizes:    append(sizes(nil), r.Bytes()...),
	}
	if r.Close() != nil || !s.sizes.valid(s.Reducers) {
		return nil, errors.New("malformed map status")
	}
	return s, nil
}
