package spill

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/net/transfer/wire"
	"github.com/iskra-go/iskra/internal/store/scratch/frames"
)

// GroupSorter sorts groups of records by the positions at which they are placed. A group has a key,
// if its user gives one, and any number of values. It may be placed many times.
//
// Only a short slip goes through the sort for each placing. A small group is on its slip. One that is
// large, or placed too often for its size, is written once to a [shelf], and its slips say where.
// So the disk needed grows with the values plus the placings, and not with their product.
//
// It is filled by Append, Seal and Place, and read by Sort, Next and Read. It must be closed.
type GroupSorter struct {
	space        *Space
	keys, values *codec.Codec
	sorter       *Sorter
	shelf        *shelf // nil until a group needs it

	// The group that is being filled and placed.
	count    int
	inline   []byte
	start    *frames.Mark // nil while it is inline
	key      []byte
	slip     string
	placings int
	placed   []slip
	repeats  bool // some group has been placed twice

	// The group that is being read.
	next    func() (record.Batch, error)
	unread  []slip
	current Group
	left    int
	rest    []byte // of the slip or frame
	batch   record.Batch
}

// A slip is a group at one of its positions.
type slip struct {
	position uint64
	// group is the number of values; the offset on the shelf plus one, or 0; the position
	// of the frame there; the key; and the values, unless they are on the shelf.
	group string
}

// Group describes the group that is being read.
type Group struct {
	Position uint64
	Len      int
}

const (
	// maxInline is the size of the largest group that goes on its slip.
	maxInline = 1 << 10
	// A group of more than tiny bytes goes on no more than maxCopies slips.
	tiny, maxCopies = 128, 2
)

var errBadSlip = errors.New("reading spilled records: a group is malformed")

// NewGroupSorter makes an empty sorter for keys and values of the given types.
func NewGroupSorter(space *Space, keys, values *codec.Codec) *GroupSorter {
	slips, _ := codec.Of(record.TypeOf[slip]()) // numbers and strings have a codec
	byPosition := Order{Prefixes: func(dst []uint64, batch record.Batch) error {
		for i, s := range record.Slice[slip](batch) {
			dst[i] = s.position
		}
		return nil
	}}
	return &GroupSorter{space: space, keys: keys, values: values, sorter: NewSorter(space, slips, byPosition)}
}

// Append adds values to the open group.
func (g *GroupSorter) Append(values record.Batch) (err error) {
	g.reopen()
	g.count += values.Len()
	if g.start == nil {
		if g.values.Prefix(values, int64(maxInline-len(g.inline))).Len() == values.Len() {
			g.inline, err = g.values.Append(g.inline, values)
			if err != nil || len(g.inline) <= maxInline {
				return err
			}
			values = record.Batch{}
		}
		if err := g.shelve(); err != nil {
			return err
		}
	}
	return g.shelf.write(values)
}

// reopen starts a new group if the last one has been sealed.
func (g *GroupSorter) reopen() {
	if g.slip != "" {
		g.count, g.inline, g.start, g.slip, g.placings = 0, g.inline[:0], nil, "", 0
	}
}

// shelve moves the group's values to the shelf.
func (g *GroupSorter) shelve() (err error) {
	if g.shelf == nil {
		if g.shelf, err = newShelf(g.space, g.values); err != nil {
			return err
		}
	}
	g.start = new(g.shelf.file.Mark())
	g.shelf.frame, g.inline = append(g.shelf.frame, g.inline...), g.inline[:0]
	return nil
}

// Seal ends the open group, and gives it a key, which is one record or none.
func (g *GroupSorter) Seal(key record.Batch) (err error) {
	g.reopen()
	if g.key, err = g.keys.Append(g.key[:0], key); err != nil {
		return err
	}
	return g.writeSlip()
}

func (g *GroupSorter) writeSlip() error {
	at := frames.Mark{Offset: -1}
	if g.start != nil {
		at = *g.start
		if err := g.shelf.flush(); err != nil { // so that the next group starts a frame
			return err
		}
	}
	var header [32]byte
	g.slip = string(wire.AppendInts(header[:0], int64(g.count), at.Offset+1, at.Position)) + string(g.key) + string(g.inline)
	return nil
}

// Place puts the group that was sealed last at a position. Groups at one position keep their order.
func (g *GroupSorter) Place(position uint64) error {
	g.placings++
	if g.placings > maxCopies && len(g.inline) > tiny {
		if err := g.shelve(); err != nil {
			return err
		}
		if err := g.writeSlip(); err != nil {
			return err
		}
	}
	if g.placings == 2 {
		g.repeats = true
	}
	g.placed = append(g.placed, slip{position, g.slip})
	if len(g.placed) < 64 {
		return nil
	}
	return g.flush()
}

func (g *GroupSorter) flush() error {
	placed := g.placed
	g.placed = placed[:0]
	return g.sorter.Add(record.Of(placed), true)
}

// Sort ends the filling.
func (g *GroupSorter) Sort() (err error) {
	if err := g.flush(); err != nil {
		return err
	}
	if g.shelf != nil {
		if err := g.shelf.open(g.repeats); err != nil {
			return err
		}
	}
	g.batch = g.values.Type.Make(g.values.Type.BatchLen())
	g.next, err = g.sorter.Sorted()
	return err
}

// Next moves to the next group, past any unread values, and stores its key, if it has one.
// It returns nil at the end. The result is valid until the next call.
func (g *GroupSorter) Next(key record.Batch) (*Group, error) {
	if len(g.unread) == 0 {
		batch, err := g.next()
		if err != nil || batch.Len() == 0 {
			return nil, err
		}
		g.unread = record.Slice[slip](batch)
	}
	s := g.unread[0]
	g.unread = g.unread[1:]

	b := g.inline[:0]
	if g.keys.Aliases() || g.values.Aliases() {
		b = nil
	}
	b = append(b, s.group...)
	g.inline = b
	var header [3]int64
	for i := range header {
		v, n := binary.Uvarint(b)
		if n <= 0 {
			return nil, errBadSlip
		}
		header[i], b = int64(v), b[n:]
	}
	count, offset, position := header[0], header[1]-1, header[2]
	_, b, err := g.keys.Decode(key, b)
	if err != nil {
		return nil, fmt.Errorf("reading spilled records: %w", err)
	}
	if offset >= 0 && g.shelf != nil {
		g.shelf.next = frames.Mark{Offset: offset, Position: position}
	}
	g.current, g.left, g.rest = Group{Position: s.position, Len: int(count)}, int(count), b
	return &g.current, nil
}

// Read gives more values of the current group, which are valid until the next call, or none.
func (g *GroupSorter) Read() (_ record.Batch, err error) {
	if g.left == 0 {
		return record.Batch{}, nil
	}
	if len(g.rest) == 0 && g.shelf != nil {
		if g.rest, err = g.shelf.read(); err != nil {
			return record.Batch{}, fmt.Errorf("reading spilled records: %w", err)
		}
	}
	var n int
	n, g.rest, err = g.values.Decode(g.batch.Cut(0, min(g.left, g.batch.Len())), g.rest)
	if err == nil && n == 0 {
		err = errBadSlip
	}
	g.left -= n
	return g.batch.Cut(0, n), err
}

// Close frees the sorter's memory and files.
func (g *GroupSorter) Close() {
	g.sorter.Close()
	if g.shelf != nil {
		g.shelf.close()
	}
}
