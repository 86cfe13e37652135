package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// replayer ends a [Join.sortMerge]: it pairs the left records with the groups at their positions.
//
// A group's records are valid only until more are read, so it keeps copies of those that the next batch of results needs.
type replayer struct {
	Join
	left, right *pairType
	groups      *spill.GroupSorter
	group       *spill.Group // the next to be paired, or nil at the end
	out         record.Sink

	// The next results are of lefts[leftIndexes[i]] and rights[rightIndexes[i]].
	lefts                     record.Batch // empty while the lone right records are given
	rights                    record.Buffer
	leftIndexes, rightIndexes []uint32
	held                      int64 // bytes that rights point to
	results                   record.Buffer
}

func (r *replayer) run(lefts *spill.Buffer) (err error) {
	r.rights.Type = r.right.Type
	if r.group, err = r.groups.Next(record.Batch{}); err != nil {
		return err
	}
	var position uint64
	err = lefts.Each(func(batch record.Batch) (err error) {
		r.lefts = batch
		for i := range uint32(batch.Len()) {
			if r.group != nil && r.group.Position == position {
				err = r.pair(i)
			} else if r.LoneLeft {
				err = r.add(i, record.None)
			}
			if err != nil {
				return err
			}
			position++
		}
		return r.flush()
	})
	r.lefts = record.Batch{}
	for err == nil && r.group != nil {
		err = r.pair(record.None)
	}
	if err != nil {
		return err
	}
	return r.flush()
}

// pair adds the results of a left record, or of none, and the current group. Then it moves to the next group.
func (r *replayer) pair(left uint32) error {
	err := spill.Drain(r.groups.Read, func(batch record.Batch) error {
		for i := range batch.Len() {
			r.rights.Append(batch.Cut(i, i+1))
			if err := r.add(left, uint32(r.rights.Len()-1)); err != nil {
				return err
			}
		}
		r.held += r.right.codec.Size(batch)
		if r.held < batchBytes {
			return nil
		}
		return r.flush()
	})
	if err != nil {
		return err
	}
	r.group, err = r.groups.Next(record.Batch{})
	return err
}

func (r *replayer) add(left, right uint32) error {
	r.leftIndexes, r.rightIndexes = append(r.leftIndexes, left), append(r.rightIndexes, right)
	if len(r.leftIndexes) < r.Type.BatchLen() {
		return nil
	}
	return r.flush()
}

func (r *replayer) flush() error {
	if len(r.leftIndexes) == 0 {
		return nil
	}
	results, rights, key := r.results.Reuse(len(r.leftIndexes)), r.rights.Records(), r.left.key
	r.Left.fill(results, r.left.value.Of(r.lefts), r.leftIndexes)
	r.Right.fill(results, r.right.value.Of(rights), r.rightIndexes)
	if r.lefts.Len() == 0 {
		key.Of(results).Pick(key.Of(rights), r.rightIndexes)
	} else {
		key.Of(results).Pick(key.Of(r.lefts), r.leftIndexes)
	}
	for i, right := range r.rightIndexes {
		if r.left.keys.Zoned() && right != record.None {
			r.left.keys.Unite(results.At(i), rights.At(int(right)))
		}
	}
	r.leftIndexes, r.rightIndexes = r.leftIndexes[:0], r.rightIndexes[:0]
	r.rights.Truncate(0)
	r.held = 0
	return r.out(results)
}
