package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// replayer ends a spilled join: it pairs the left records with the right ones that were placed at their positions.
type replayer struct {
	Join
	left, right *pairType
	numbered    *numberedType // of a right record
	next        func() (record.Batch, error)
	out         record.Sink

	lefts  record.Batch // empty while the lone right records are given
	start  uint64       // the position of the first of lefts
	rights record.Batch // empty at their end
	at     int          // the first of rights that has not been paired

	// The next results are of lefts[leftIndexes[i]] and rights[rightIndexes[i]].
	leftIndexes, rightIndexes []uint32
	results                   record.Buffer
}

func (r *replayer) run(lefts *spill.Buffer) (err error) {
	r.results.Type = r.Type
	if r.rights, err = r.next(); err != nil {
		return err
	}
	if err := lefts.Each(r.pair); err != nil {
		return err
	}
	r.lefts = record.Batch{}
	for r.rights.Len() > 0 {
		r.add(record.None, uint32(r.at))
		if err := r.advance(); err != nil {
			return err
		}
	}
	return nil
}

// pair gives all the results of a batch of left records.
func (r *replayer) pair(lefts record.Batch) error {
	r.lefts = lefts
	end := r.start + uint64(lefts.Len())
	var seen uint32 // how many of lefts have been paired or found lone
	for r.rights.Len() > 0 {
		position := *r.numbered.positionOf(r.rights, r.at)
		if position >= end {
			break
		}
		left := uint32(position - r.start)
		r.addLone(seen, left)
		seen = left + 1
		if r.Matches {
			r.add(left, uint32(r.at))
		}
		if err := r.advance(); err != nil {
			return err
		}
	}
	r.addLone(seen, uint32(lefts.Len()))
	r.start = end
	return r.flush()
}

func (r *replayer) add(left, right uint32) {
	r.leftIndexes, r.rightIndexes = append(r.leftIndexes, left), append(r.rightIndexes, right)
}

func (r *replayer) addLone(from, to uint32) {
	for left := from; r.LoneLeft && left < to; left++ {
		r.add(left, record.None)
	}
}

// advance moves to the next right record. The results that need a batch are given before it is replaced.
func (r *replayer) advance() (err error) {
	r.at++
	if r.at < r.rights.Len() {
		return nil
	}
	if err := r.flush(); err != nil {
		return err
	}
	r.at = 0
	r.rights, err = r.next()
	return err
}

func (r *replayer) flush() error {
	lefts, rights := r.leftIndexes, r.rightIndexes
	r.leftIndexes, r.rightIndexes = lefts[:0], rights[:0]
	for len(lefts) > 0 {
		n := min(len(lefts), r.Type.BatchLen())
		if err := r.give(lefts[:n], rights[:n]); err != nil {
			return err
		}
		lefts, rights = lefts[n:], rights[n:]
	}
	return nil
}

func (r *replayer) give(lefts, rights []uint32) error {
	results, key := r.results.Reuse(len(lefts)), r.left.key
	r.Left.fill(results, r.left.value.Of(r.lefts), lefts)
	r.Right.fill(results, r.right.value.Of(r.rights), rights)
	if r.lefts.Len() == 0 {
		key.Of(results).Pick(key.Of(r.rights), rights)
	} else {
		key.Of(results).Pick(key.Of(r.lefts), lefts)
	}
	if r.left.keys.Zoned() {
		for i, right := range rights {
			if right != record.None {
				r.left.keys.Unite(results.At(i), r.rights.At(int(right)))
			}
		}
	}
	return r.out(results)
}
