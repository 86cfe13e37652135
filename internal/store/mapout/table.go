package mapout

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/transfer/wire"
)

const tableFormat = 1

// Table holds every output of one shuffle. It never changes.
type Table struct {
	// Locations lists each holder once.
	Locations []ident.Location

	reducers int
	maps     []tableRow
	// A reducer looks up its block in each dense output. The sparse ones are turned around:
	// those of reducer r are listed in sparse, from start[r] up to start[r+1].
	dense  []int32
	start  []int
	sparse []int32
	codes  []byte
}

type tableRow struct {
	attempt  ident.Task
	tag      Tag
	location int
	sizes    sizes
}

// Source is one non-empty block, as its reader needs to know it.
type Source struct {
	Map     int
	Attempt ident.Task
	Tag     Tag
	// Location is an index into Table.Locations.
	Location int
	// Size is approximate.
	Size int64
}

func encodeTable(reducers int, outputs []output) []byte {
	var locations []*ident.Location
	index := make(map[ident.Executor]int64)
	size := 32
	for _, o := range outputs {
		size += len(o.status.sizes) + 24
		if _, ok := index[o.at.Executor]; !ok {
			index[o.at.Executor] = int64(len(locations))
			locations = append(locations, o.at)
		}
	}
	b := wire.AppendInts(nil, tableFormat, int64(reducers), int64(len(locations)))
	for _, l := range locations {
		b = wire.AppendLocation(b, *l)
	}
	b = wire.AppendInts(slices.Grow(b, size), int64(len(outputs)))
	for _, o := range outputs {
		b = wire.AppendInts(b, int64(o.status.Attempt))
		b = binary.LittleEndian.AppendUint64(b, uint64(o.status.Tag))
		b = wire.AppendInts(b, index[o.at.Executor])
		b = wire.AppendBytes(b, o.status.sizes)
	}
	return b
}

var errBadTable = errors.New("malformed table of map outputs")

// parseTable keeps b.
func parseTable(b []byte) (*Table, error) {
	r := wire.NewReader(b)
	if r.Int() != tableFormat {
		return nil, errBadTable
	}
	t := &Table{reducers: r.Index(math.MaxInt32)}
	t.Locations = make([]ident.Location, r.Count(5))
	for i := range t.Locations {
		t.Locations[i] = r.Location()
	}
	t.maps = make([]tableRow, r.Count(12))
	for i := range t.maps {
		t.maps[i] = tableRow{ident.Task(r.Int()), Tag(r.Word()), r.Index(len(t.Locations)), r.Bytes()}
		if !t.maps[i].sizes.valid(t.reducers) {
			return nil, errBadTable
		}
	}
	if r.Close() != nil {
		return nil, errBadTable
	}
	// With very few blocks for the reducers, scanning is cheaper than a slot for each reducer.
	t.transpose(t.reducers <= 1<<20+len(b))
	return t, nil
}

func (t *Table) transpose(worthwhile bool) {
	var sparse []int32
	for m, row := range t.maps {
		if worthwhile && row.sizes[0] == formSparse {
			sparse = append(sparse, int32(m))
		} else {
			t.dense = append(t.dense, int32(m))
		}
	}
	if sparse == nil {
		return
	}
	// This is a counting sort by reducer. The count of r goes in next[r+2], so the running sum leaves the start
	// of r in next[r+1]. Filling advances that to the start of r+1, and then next[r] is the start of r.
	next := make([]int, t.reducers+2)
	for _, m := range sparse {
		t.maps[m].sizes.each(t.reducers, func(r int, _ byte) { next[r+2]++ })
	}
	for r := 2; r < len(next); r++ {
		next[r] += next[r-1]
	}
	t.sparse, t.codes = make([]int32, next[t.reducers+1]), make([]byte, next[t.reducers+1])
	for _, m := range sparse {
		t.maps[m].sizes.each(t.reducers, func(r int, c byte) {
			t.sparse[next[r+1]], t.codes[next[r+1]] = m, c
			next[r+1]++
		})
	}
	t.start = next
}

// Maps is the number of outputs.
func (t *Table) Maps() int { return len(t.maps) }

// Reducers is the number of reduce partitions.
func (t *Table) Reducers() int { return t.reducers }

// Output gives the attempt that holds a map's output, and where.
func (t *Table) Output(m int) (ident.Task, ident.Location) {
	return t.maps[m].attempt, t.Locations[t.maps[m].location]
}

// Sources lists a reducer's non-empty blocks from the maps first up to end, in map order.
func (t *Table) Sources(reduce, first, end int) []Source {
	lo, hi := within(t.dense, first, end)
	dense := t.dense[lo:hi]
	var sparse []int32
	var codes []byte
	if t.start != nil {
		sparse, codes = t.sparse[t.start[reduce]:t.start[reduce+1]], t.codes[t.start[reduce]:]
		lo, hi = within(sparse, first, end)
		sparse, codes = sparse[lo:hi], codes[lo:hi]
	}
	out := make([]Source, 0, len(dense)+len(sparse))
	size := codeSizes()
	for len(dense)+len(sparse) > 0 {
		var m int32
		var c byte
		if len(sparse) == 0 || len(dense) > 0 && dense[0] < sparse[0] {
			m, dense = dense[0], dense[1:]
			c = t.maps[m].sizes.at(reduce)
		} else {
			m, c = sparse[0], codes[0]
			sparse, codes = sparse[1:], codes[1:]
		}
		if c != 0 {
			row := &t.maps[m]
			out = append(out, Source{int(m), row.attempt, row.tag, row.location, size[c]})
		}
	}
	return out
}

func within(sorted []int32, first, end int) (lo, hi int) {
	lo, _ = slices.BinarySearch(sorted, int32(first))
	hi, _ = slices.BinarySearch(sorted, int32(end))
	return lo, max(lo, hi)
}
