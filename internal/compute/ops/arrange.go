package ops

import (
	"cmp"
	"iter"
	"sort"

	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Concat gives the partition of each of its inputs in turn.
type Concat struct{}

// Compute implements Operator.
func (Concat) Compute(c *Call, out record.Sink) error {
	for i := range c.link.Inputs {
		if err := c.read(i, out); err != nil {
			return err
		}
	}
	return nil
}

// Union has the partitions of all its inputs. Those of input i begin at Starts[i].
type Union struct{ Starts []int }

// Compute implements Operator.
func (u Union) Compute(c *Call, out record.Sink) error {
	i := sort.SearchInts(u.Starts, c.Partition+1) - 1
	return c.readPartition(i, c.Partition-u.Starts[i], out)
}

// Coalesce joins neighbouring partitions.
type Coalesce struct{}

// CoalesceSpan gives the partitions, out of from, that become partition p out of to.
func CoalesceSpan(from, to, p int) (first, end int) {
	return int(Cut(uint64(from), p, to)), int(Cut(uint64(from), p+1, to))
}

// Compute implements Operator.
func (Coalesce) Compute(c *Call, out record.Sink) error {
	for p, end := CoalesceSpan(c.partitions(0), c.link.Partitions, c.Partition); p < end; p++ {
		if err := c.readPartition(0, p, out); err != nil {
			return err
		}
	}
	return nil
}

// Glom makes each partition one record.
type Glom[T any] struct{}

// Compute implements Operator.
func (*Glom[T]) Compute(c *Call, out record.Sink) error {
	all := []T{}
	err := readAs(c, 0, func(batch []T) error {
		all = append(all, batch...)
		return nil
	})
	if err != nil {
		return err
	}
	return out(record.Of([][]T{all}))
}

// Maker builds a record from two others. In an outer join, either may be nil.
type Maker[L, R, U any] = Func[func(result *U, left *L, right *R)]

// Zip pairs records by their position.
type Zip[L, R, U any] struct{ Make Maker[L, R, U] }

// Compute implements Operator.
func (z *Zip[L, R, U]) Compute(c *Call, out record.Sink) error {
	// Both inputs push, so one runs as a coroutine, which is switched to once for each batch.
	var failed error
	next, stop := iter.Pull(func(yield func([]R) bool) {
		failed = readAs(c, 1, func(batch []R) error {
			if !yield(batch) {
				return errEnough
			}
			return nil
		})
	})
	defer stop()
	unequal := func(shorter string) error {
		return cmp.Or(failed, c.refuse("partition %d of the %s RDD has fewer records than that of the other; "+
			"zip RDDs made from one by Map, or join the results of ZipWithIndex", c.Partition, shorter))
	}
	build, o := z.Make.Open(&c.Scope), c.outlet(out)
	var rights []R
	err := readAs(c, 0, func(lefts []L) error {
		for len(lefts) > 0 {
			if len(rights) == 0 {
				if rights, _ = next(); rights == nil {
					return unequal("second")
				}
			}
			dst := record.Slice[U](o.room(min(len(lefts), len(rights))))
			for i := range dst {
				build(&dst[i], &lefts[i], &rights[i])
			}
			if err := o.advance(len(dst)); err != nil {
				return err
			}
			lefts, rights = lefts[len(dst):], rights[len(dst):]
		}
		return o.flush()
	})
	if err != nil {
		return err
	}
	if len(rights) == 0 {
		rights, _ = next()
	}
	if len(rights) > 0 {
		return unequal("first")
	}
	return failed
}

// Cartesian pairs each record with each.
type Cartesian[L, R, U any] struct{ Make Maker[L, R, U] }

// Compute implements Operator.
func (x *Cartesian[L, R, U]) Compute(c *Call, out record.Sink) error {
	rights := spill.NewBuffer(&c.space, c.inputCodec(1))
	defer rights.Reset()
	if err := c.readPartition(1, c.Partition%c.partitions(1), rights.Append); err != nil {
		return err
	}
	build, o := x.Make.Open(&c.Scope), c.outlet(out)
	var left *L
	pair := func(batch record.Batch) error {
		for i := range batch.Len() {
			build(record.Ptr[U](o.room(1).At(0)), left, record.Ptr[R](batch.At(i)))
			if err := o.advance(1); err != nil {
				return err
			}
		}
		return nil
	}
	return c.readPartition(0, c.Partition/c.partitions(1), func(lefts record.Batch) error {
		for i := range lefts.Len() {
			left = record.Ptr[L](lefts.At(i))
			if err := rights.Each(pair); err != nil {
				return err
			}
		}
		return o.flush()
	})
}

// ZipWithIndex numbers records. Partition p has those from Starts[p] up to Starts[p+1].
type ZipWithIndex[T any] struct{ Starts []int64 }

// Compute implements Operator.
func (z *ZipWithIndex[T]) Compute(c *Call, out record.Sink) error {
	start, end := z.Starts[c.Partition], z.Starts[c.Partition+1]
	changed := func() error {
		return c.refuse("partition %d had %d records when they were counted, and has another number now, so the indexes "+
			"would be wrong; make the input deterministic, or Checkpoint it first", c.Partition, end-start)
	}
	at, o := start, c.outlet(out)
	err := readAs(c, 0, func(batch []T) error {
		if at+int64(len(batch)) > end {
			return changed()
		}
		for len(batch) > 0 {
			dst := record.Slice[keyed.Pair[int64, T]](o.room(len(batch)))
			for i := range dst {
				dst[i].Key, dst[i].Value = at+int64(i), batch[i]
			}
			if err := o.advance(len(dst)); err != nil {
				return err
			}
			batch, at = batch[len(dst):], at+int64(len(dst))
		}
		return o.flush()
	})
	if err == nil && at != end {
		return changed()
	}
	return err
}
