package sim

import (
	"cmp"
	"slices"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/base/ident"
)

// value stands for the records of a partition. It never changes.
type value struct {
	hash uint64
	// from lists the versions that went into it, in order. Two for one piece are a wrong answer.
	from []version
}

// piece is a map output, or else a persisted partition.
type piece struct {
	shuffle ident.Shuffle
	rdd     ident.RDD
	index   int
}

type version struct {
	piece
	hash uint64
}

func seedValue(r ident.RDD, partition int) value {
	return value{hash: hashing.Mix(uint64(r), uint64(partition))}
}

// with is the value computed from v and then input.
func (v value) with(inputs ...value) value {
	v.from = slices.Clone(v.from)
	for _, in := range inputs {
		v.hash = hashing.Mix(v.hash, in.hash)
		v.from = append(v.from, in.from...)
	}
	return v.sorted()
}

// storedAs is v once it has become a piece that others read.
func (v value) storedAs(p piece) value {
	v.from = append(slices.Clip(v.from), version{p, v.hash})
	return v.sorted()
}

func (v value) sorted() value {
	slices.SortFunc(v.from, func(a, b version) int {
		return cmp.Or(cmp.Compare(a.shuffle, b.shuffle), cmp.Compare(a.rdd, b.rdd), cmp.Compare(a.index, b.index), cmp.Compare(a.hash, b.hash))
	})
	v.from = slices.Compact(v.from)
	return v
}

// mixed finds a piece of which two versions went into v.
func (v value) mixed() (piece, bool) {
	for i := 1; i < len(v.from); i++ {
		if v.from[i].piece == v.from[i-1].piece {
			return v.from[i].piece, true
		}
	}
	return piece{}, false
}

// serial computes partitions of deterministic RDDs, with no scheduler, cache or fault.
type serial map[ident.Block]value

func (memo serial) compute(r *RDD, partition int) value {
	key := ident.Block{RDD: r.ID, Partition: partition}
	if v, ok := memo[key]; ok {
		return v
	}
	v := seedValue(r.ID, partition)
	for _, n := range r.Narrow {
		for p, end := span(n.Span, partition); p < end; p++ {
			v = v.with(memo.compute(n.Parent, p))
		}
	}
	for _, s := range r.Shuffles {
		for m := range s.Parent.Partitions {
			v = v.with(memo.compute(s.Parent, m))
		}
	}
	if k := r.Kept; k != nil && k.From != r {
		for p := range k.From.Partitions {
			v = v.with(memo.compute(k.From, p))
		}
	}
	memo[key] = v
	return v
}

func span(f func(int) (int, int), partition int) (first, end int) {
	if f == nil {
		return partition, partition + 1
	}
	return f(partition)
}
