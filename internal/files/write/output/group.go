package output

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/read/listing"
	"github.com/iskra-go/iskra/internal/store/scratch/disk"
)

const (
	// MaxDirectories bounds the column=value directories that one task writes to.
	MaxDirectories = 100_000
	// maxName is the longest name that common file systems allow.
	maxName = 255

	// frameSize is where a group's encoded records are cut, so that none needs one large allocation.
	frameSize = 128 << 10
	// reserveStep is how much memory is asked for at a time. The first step is never refused.
	reserveStep = 1 << 20
	// mostHeld leaves the rest of a large share to the operators upstream, and to the format.
	mostHeld = 128 << 20
)

func checkGroupable[T any]() error {
	if _, err := codec.For[T](); err != nil {
		return fmt.Errorf("fileio.PartitionBy may have to spill records: %w", err)
	}
	return nil
}

// group holds the records of one directory, in order: spilled, then full, then open.
type group struct {
	dir     string
	spilled []extent
	full    [][]byte
	open    []byte
}

type extent struct {
	offset int64
	length int
	sum    uint64
}

// grouper gathers encoded records by directory.
type grouper[T any] struct {
	t      *Task
	codec  codec.Codec[T]
	byDir  map[string]*group
	groups []*group

	held, reserved int64
	spill          *os.File
	spillSize      int64
}

func (w *writer[T]) grouped(records iter.Seq[T]) error {
	c, err := codec.For[T]()
	if err != nil {
		return err
	}
	g := &grouper[T]{t: w.t, codec: c, byDir: map[string]*group{}}
	defer g.close()
	if err := g.gather(w.Writer.(format.Partitioner[T]), w.columns, records); err != nil {
		return err
	}
	slices.SortFunc(g.groups, func(a, b *group) int { return strings.Compare(a.dir, b.dir) })
	for _, group := range g.groups {
		var replayErr error
		err := w.file(group.dir, func(yield func(T) bool) { replayErr = g.replay(group, yield) })
		if err := cmp.Or(err, replayErr); err != nil {
			return err
		}
	}
	return nil
}

func (g *grouper[T]) gather(p format.Partitioner[T], names []string, records iter.Seq[T]) error {
	columns, previous := make([]format.Column, len(names)), make([]format.Column, len(names))
	for i, name := range names {
		columns[i].Name = name
	}
	var (
		one     = make([]T, 1)
		dir     []byte
		current *group
		err     error
	)
	for one[0] = range records {
		if err = p.Partition(&one[0], columns); err != nil {
			return err
		}
		if !slices.Equal(columns, previous) {
			copy(previous, columns)
			dir = listing.AppendDir(dir[:0], columns)
			if current, err = g.find(dir); err != nil {
				return err
			}
		}
		if err = g.add(current, one); err != nil {
			return err
		}
	}
	return nil
}

func (g *grouper[T]) find(dir []byte) (*group, error) {
	if found := g.byDir[string(dir)]; found != nil {
		return found, nil
	}
	if len(g.groups) == MaxDirectories {
		return nil, fmt.Errorf("fileio.PartitionBy: one task would write to more than %d directories; partition by columns with fewer values", MaxDirectories)
	}
	made := &group{dir: string(dir)}
	for name := range strings.SplitSeq(made.dir, "/") {
		if len(name) > maxName {
			return nil, fmt.Errorf("fileio.PartitionBy: the directory name %.60q... has %d bytes, and the limit is %d; partition by columns with shorter values", name, len(name), maxName)
		}
	}
	g.byDir[made.dir], g.groups = made, append(g.groups, made)
	return made, nil
}

func (g *grouper[T]) add(to *group, record []T) (err error) {
	before := cap(to.open)
	if to.open, err = g.codec.Append(to.open, record); err != nil {
		return err
	}
	g.held += int64(cap(to.open) - before)
	if len(to.open) >= frameSize {
		to.full, to.open = append(to.full, to.open), nil
	}
	if g.held <= g.reserved {
		return nil
	}
	step := max(reserveStep, g.held-g.reserved)
	if g.reserved == 0 {
		g.t.Memory.Force(step)
	} else if g.held > mostHeld || !g.t.Memory.Reserve(step) {
		return g.spillAll()
	}
	g.reserved += step
	return nil
}

// spillAll appends every group's frames to one file. Each group notes where its own went, so nothing is merged.
func (g *grouper[T]) spillAll() (err error) {
	if g.spill == nil {
		if g.spill, err = os.CreateTemp(g.t.Scratch, "groups-"); err != nil {
			return disk.WriteError("a spill file", err)
		}
	}
	start := g.spillSize
	for _, group := range g.groups {
		for _, frame := range append(group.full, group.open) {
			if len(frame) == 0 {
				continue
			}
			if _, err := g.spill.Write(frame); err != nil {
				return disk.WriteError("a spill file", err)
			}
			group.spilled = append(group.spilled, extent{g.spillSize, len(frame), xxh3.Hash(frame)})
			g.spillSize += int64(len(frame))
		}
		group.full, group.open = nil, nil
	}
	g.held = 0
	g.t.Metrics.Spills++
	g.t.Metrics.SpillBytes += g.spillSize - start
	return nil
}

// errStopped ends a replay whose records are no longer wanted.
var errStopped = errors.New("the format stopped before the last record")

func (g *grouper[T]) replay(from *group, yield func(T) bool) error {
	batch := make([]T, 32)
	decode := func(frame []byte) error {
		for len(frame) > 0 {
			n, rest, err := g.codec.Decode(batch, frame)
			if err != nil {
				return err
			}
			for _, record := range batch[:n] {
				if !yield(record) {
					return errStopped
				}
			}
			frame = rest
		}
		return g.t.Ctx.Err()
	}
	for _, e := range from.spilled {
		frame := make([]byte, e.length) // decoded strings keep it
		if _, err := g.spill.ReadAt(frame, e.offset); err != nil {
			return fmt.Errorf("reading the spill file %s: %w", g.spill.Name(), err)
		}
		if xxh3.Hash(frame) != e.sum {
			return fmt.Errorf("the spill file %s is damaged; check the disk under local.dir", g.spill.Name())
		}
		if err := decode(frame); err != nil {
			return err
		}
	}
	for _, frame := range append(from.full, from.open) {
		if err := decode(frame); err != nil {
			return err
		}
	}
	from.full, from.open = nil, nil
	return nil
}

func (g *grouper[T]) close() {
	g.t.Memory.Release(g.reserved)
	if g.spill != nil {
		g.spill.Close()
		os.Remove(g.spill.Name())
	}
}
