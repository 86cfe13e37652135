package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Join pairs the records of two inputs that have the same key. It holds the right
// input, and streams the left one past it.
type Join[K comparable, L, R, U any] struct {
	// Matches, LoneLeft and LoneRight choose what comes out: the pairs, and each side's records without one.
	Matches, LoneLeft, LoneRight bool
	// Make builds a result. The absent side is nil.
	Make func(result *U, left *L, right *R)
}

// Mirror is the same join with its sides exchanged.
func (j Join[K, L, R, U]) Mirror() Join[K, R, L, U] {
	return Join[K, R, L, U]{j.Matches, j.LoneRight, j.LoneLeft, func(u *U, r *R, l *L) { j.Make(u, l, r) }}
}

// Run joins two inputs of any size.
func (j Join[K, L, R, U]) Run(space *spill.Space, left Input[K, L], right Input[K, R], out func([]Pair[K, U]) error) error {
	var held bag[K, R]
	defer held.close()
	if err := held.fill(space, right, nil); err != nil {
		return err
	}
	if held.groups != nil {
		return j.Probe(left, held.groups, out)
	}
	if err := held.sorter.Spill(); err != nil {
		return err
	}
	return j.sortMerge(space, left, &held, out)
}

// Probe joins an input to groups in memory. The results are in the order of that input.
func (j Join[K, L, R, U]) Probe(left Input[K, L], right *Groups[K, R], out func([]Pair[K, U]) error) error {
	keys, err := table.NewKeys[K]()
	if err != nil {
		return err
	}
	results := j.results(out)
	var matched []bool
	if j.LoneRight {
		matched = make([]bool, right.index.Len())
	}
	var ids []uint32
	err = left.Each(func(batch []Pair[K, L]) error {
		if err := table.Load(keys, batch); err != nil {
			return err
		}
		ids = right.index.Find(keys, ids)
		if right.starts == nil {
			table.Prefetch(right.values, ids)
		} else {
			table.Prefetch(right.starts, ids)
		}
		if err := j.probeBatch(batch, ids, keys, right, matched, results); err != nil {
			return err
		}
		return results.flush() // so that results keep no more than one batch of the input alive
	})
	if err != nil || !j.LoneRight {
		return err
	}
	var id uint32
	return right.each(keys, func(batch []Pair[K, []R]) error {
		for _, group := range batch {
			for r, end := right.span(id); !matched[id] && r < end; r++ {
				if right.keys != nil {
					group.Key = right.keys[r]
				}
				if err := results.add(group.Key, nil, &right.values[r]); err != nil {
					return err
				}
			}
			id++
		}
		return results.flush()
	})
}

func (j Join[K, L, R, U]) probeBatch(batch []Pair[K, L], ids []uint32, keys *table.Keys[K], right *Groups[K, R], matched []bool, results *results[K, L, R, U]) error {
	for i, id := range ids {
		l := &batch[i]
		if id == table.Missing {
			if j.LoneLeft {
				if err := results.add(l.Key, &l.Value, nil); err != nil {
					return err
				}
			}
			continue
		}
		if matched != nil {
			matched[id] = true
		}
		for r, end := right.span(id); j.Matches && r < end; r++ {
			key := l.Key
			if right.keys != nil {
				key = keys.Common(key, right.keys[r])
			}
			if err := results.add(key, &l.Value, &right.values[r]); err != nil {
				return err
			}
		}
	}
	return nil
}

// results gathers the output of a join.
type results[K comparable, L, R, U any] struct {
	make  func(*U, *L, *R)
	out   func([]Pair[K, U]) error
	batch []Pair[K, U]
	limit int
}

func (j Join[K, L, R, U]) results(out func([]Pair[K, U]) error) *results[K, L, R, U] {
	return &results[K, L, R, U]{make: j.Make, out: out, limit: record.BatchLen(record.TypeOf[Pair[K, U]]())}
}

func (r *results[K, L, R, U]) add(key K, left *L, right *R) error {
	r.batch = append(r.batch, Pair[K, U]{Key: key})
	if r.make(&r.batch[len(r.batch)-1].Value, left, right); len(r.batch) < r.limit {
		return nil
	}
	return r.flush()
}

func (r *results[K, L, R, U]) flush() error {
	batch := r.batch
	if r.batch = batch[:0]; len(batch) == 0 {
		return nil
	}
	return r.out(batch)
}
