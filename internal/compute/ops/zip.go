package ops

import (
	"cmp"
	"iter"

	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Zip pairs records by their position, in a struct of the two.
type Zip struct{}

// Compute implements [pipeline.Operator].
func (Zip) Compute(c *pipeline.Call, out record.Sink) error {
	// Both inputs push, so one runs as a coroutine, which is switched to once for each batch.
	var failed error
	next, stop := iter.Pull(func(yield func(record.Batch) bool) {
		failed = c.Read(1, func(batch record.Batch) error {
			if !yield(batch) {
				return pipeline.ErrEnough
			}
			return nil
		})
	})
	defer stop()
	var rights record.Batch
	moreRights := func() bool {
		if rights.Len() == 0 {
			rights, _ = next()
		}
		return rights.Len() > 0
	}
	unequal := func(shorter string) error {
		return cmp.Or(failed, c.Refuse("partition %d of the %s RDD has fewer records than that of the other; "+
			"zip RDDs made from one by Map, or join the results of ZipWithIndex", c.Partition, shorter))
	}
	left, right, o := c.Type().Field(0), c.Type().Field(1), c.Outlet(out)
	err := c.Read(0, func(lefts record.Batch) error {
		for lefts.Len() > 0 {
			if !moreRights() {
				return unequal("second")
			}
			dst := o.Room(min(lefts.Len(), rights.Len()))
			left.Of(dst).Copy(left.Type.Column(lefts))
			right.Of(dst).Copy(right.Type.Column(rights))
			if err := o.Advance(dst.Len()); err != nil {
				return err
			}
			lefts, rights = lefts.From(dst.Len()), rights.From(dst.Len())
		}
		return o.Flush()
	})
	if err != nil {
		return err
	}
	if moreRights() {
		return unequal("first")
	}
	return failed
}

// Cartesian pairs each record with each, in a struct of the two.
type Cartesian struct{}

// Compute implements [pipeline.Operator].
func (Cartesian) Compute(c *pipeline.Call, out record.Sink) error {
	held, width := spill.NewBuffer(c.Space(), c.InputCodec(1)), c.InputPartitions(1)
	defer held.Reset()
	if err := c.ReadPartition(1, c.Partition%width, held.Append); err != nil {
		return err
	}
	left, right, o := c.Type().Field(0), c.Type().Field(1), c.Outlet(out)
	var current record.Ref
	pair := func(rights record.Batch) error {
		for rights.Len() > 0 {
			dst := o.Room(rights.Len())
			left.Of(dst).Copy(left.Type.Repeat(current, dst.Len()))
			right.Of(dst).Copy(right.Type.Column(rights))
			if err := o.Advance(dst.Len()); err != nil {
				return err
			}
			rights = rights.From(dst.Len())
		}
		return nil
	}
	return c.ReadPartition(0, c.Partition/width, func(lefts record.Batch) error {
		for i := range lefts.Len() {
			current = lefts.At(i)
			if err := held.Each(pair); err != nil {
				return err
			}
		}
		return o.Flush()
	})
}

// ZipWithIndex keys records by their numbers. Partition p has those from Starts[p] up to Starts[p+1].
type ZipWithIndex struct{ Starts []int64 }

// Compute implements [pipeline.Operator].
func (z ZipWithIndex) Compute(c *pipeline.Call, out record.Sink) error {
	start, end := z.Starts[c.Partition], z.Starts[c.Partition+1]
	changed := func() error {
		return c.Refuse("partition %d had %d records when they were counted, and has another number now, so the indexes "+
			"would be wrong; make the input deterministic, or Checkpoint it first", c.Partition, end-start)
	}
	next, value := start, c.Type().Field(1)
	err := recordwise(c, c.Sieve(out), func(to, from record.Batch) (int, error) {
		if next+int64(from.Len()) > end {
			return 0, changed()
		}
		for i := range to.Len() {
			*record.Ptr[int64](to.At(i)) = next
			next++
		}
		value.Of(to).Copy(value.Type.Column(from))
		return to.Len(), nil
	})
	if err == nil && next != end {
		return changed()
	}
	return err
}
