package keyed

import (
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Join pairs the records of two inputs that have the same key. It holds the right
// input, and streams the left one past it.
type Join struct {
	// Matches, LoneLeft and LoneRight choose what comes out: the pairs, and each side's records without one.
	Matches, LoneLeft, LoneRight bool
	// Type is that of a result, which starts with its key. Left and Right are the rest of it.
	Type        *record.Type
	Left, Right Side
}

// Side says where the value from one input goes in a join's result. Without one, the field is zero.
type Side struct {
	// Value is the zero Field if the value is dropped.
	Value record.Field
	// Present, unless it is the zero Field, is a bool that says whether there was a value.
	Present record.Field
}

// fill sets the side of each result to a value, or to nothing where its index is [record.None].
func (s Side) fill(results record.Batch, values record.Column, indexes []uint32) {
	if s.Value.Type != nil {
		s.Value.Of(results).Pick(values, indexes)
	}
	if s.Present.Type != nil {
		for i, index := range indexes {
			*record.Ptr[bool](s.Present.In(results.At(i))) = index != record.None
		}
	}
}

// Mirror is the same join with its inputs exchanged.
func (j Join) Mirror() Join {
	return Join{Matches: j.Matches, LoneLeft: j.LoneRight, LoneRight: j.LoneLeft, Type: j.Type, Left: j.Right, Right: j.Left}
}

// Streaming gives the join that has one of j's inputs, 0 or 1, as its left one.
func (j Join) Streaming(input int) Join {
	if input == 1 {
		return j.Mirror()
	}
	return j
}

// Run joins two inputs of any size.
func (j Join) Run(space *spill.Space, left, right Input, out record.Sink) error {
	held := newBag(space)
	defer held.close()
	if err := held.fill(right); err != nil {
		return err
	}
	if held.groups != nil {
		return j.Probe(left, held.groups, out)
	}
	return j.runSpilled(left, held, out)
}

// Probe joins an input to groups in memory. The results are in the order of that input.
func (j Join) Probe(left Input, right *Groups, out record.Sink) error {
	keys, err := table.NewKeys(right.key)
	if err != nil {
		return err
	}
	p := prober{Join: j, right: right, keys: keys, leftValue: left.Type.Field(1), out: out, results: record.Buffer{Type: j.Type}}
	if j.LoneRight {
		p.matched = make([]bool, right.index.Len())
	}
	if err := left.Each(p.probe); err != nil || !j.LoneRight {
		return err
	}
	return p.giveUnmatched()
}

// prober first lists the indexes of the records that make a batch of results, and then copies their fields.
type prober struct {
	Join
	right     *Groups
	keys      *table.Keys
	leftValue record.Field
	matched   []bool // for each key of right, if its lone records are wanted
	out       record.Sink

	ids           []uint32
	lefts, rights []uint32
	results       record.Buffer
}

// probe gives all the results of a batch, so that they keep no more than one batch of the input alive.
func (p *prober) probe(batch record.Batch) error {
	if err := p.keys.Load(batch); err != nil {
		return err
	}
	right := p.right
	p.ids = right.index.Find(p.keys, p.ids)
	if right.starts == nil {
		table.Prefetch(right.value, right.values, p.ids)
	} else {
		table.Prefetch(idType, record.Of(right.starts), p.ids)
	}
	if right.starts == nil && p.matched == nil && p.Matches && !p.LoneLeft && batch.Len() <= p.Type.BatchLen() {
		return p.giveSingles(batch)
	}
	lefts, rights, limit := p.lefts[:0], p.rights[:0], p.Type.BatchLen()
	for i, id := range p.ids {
		// The range wraps around for a lone record, to hold just None.
		var from, to uint32
		if id != table.Missing && p.Matches {
			from, to = right.span(id)
		} else if id == table.Missing && p.LoneLeft {
			from = record.None
		}
		if p.matched != nil && id != table.Missing {
			p.matched[id] = true
		}
		for r := from; r != to; r++ {
			lefts, rights = append(lefts, uint32(i)), append(rights, r)
			if len(lefts) < limit {
				continue
			}
			if err := p.give(batch, lefts, rights); err != nil {
				return err
			}
			lefts, rights = lefts[:0], rights[:0]
		}
	}
	p.lefts, p.rights = lefts, rights
	return p.give(batch, lefts, rights)
}

// giveSingles is the rest of probe for the commonest join: an inner one, whose right keys each have one value.
// Its loop has no branch, since whether a record matches is often beyond prediction.
func (p *prober) giveSingles(batch record.Batch) error {
	p.lefts = table.Resize(p.lefts, len(p.ids))
	lefts, ids, n := p.lefts, p.ids, 0
	for i, id := range ids {
		lefts[n], ids[n] = uint32(i), id
		if id != table.Missing {
			n++
		}
	}
	return p.give(batch, lefts[:n], ids[:n])
}

// scattered is the number of right values from which what they point to is unlikely to be in the cache.
// Whoever takes the results would then wait for each string in turn.
const scattered = 16 << 10

// give makes a result of each of some records of a batch and the right value beside it.
func (p *prober) give(batch record.Batch, lefts, rights []uint32) error {
	if len(lefts) == 0 {
		return nil
	}
	results, key := p.results.Reuse(len(lefts)), p.right.key
	key.Column(results).Pick(key.Column(batch), lefts)
	p.Left.fill(results, p.leftValue.Of(batch), lefts)
	p.Right.fill(results, p.right.value.Column(p.right.values), rights)
	if p.Right.Value.Type != nil && p.right.values.Len() > scattered {
		table.PrefetchTargets(p.Right.Value.Of(results))
	}
	if p.keys.Zoned() {
		for i, r := range rights {
			if r != record.None {
				p.keys.Unite(results.At(i), p.right.zoned.At(int(r)))
			}
		}
	}
	return p.out(results)
}

// giveUnmatched gives the right records whose keys no left record had.
func (p *prober) giveUnmatched() error {
	ids, rights, limit := p.ids[:0], p.rights[:0], p.Type.BatchLen()
	absent := repeated{index: record.None}
	give := func() error {
		results, key := p.results.Reuse(len(ids)), p.right.key
		if p.keys.Zoned() {
			key.Column(results).Pick(key.Column(p.right.zoned), rights)
		} else if err := p.right.index.Restore(p.keys, results, ids); err != nil {
			return err
		}
		p.Left.fill(results, p.leftValue.Of(record.Batch{}), absent.times(len(ids)))
		p.Right.fill(results, p.right.value.Column(p.right.values), rights)
		ids, rights = ids[:0], rights[:0]
		return p.out(results)
	}
	for id, matched := range p.matched {
		for r, end := p.right.span(uint32(id)); !matched && r < end; r++ {
			ids, rights = append(ids, uint32(id)), append(rights, r)
			if len(ids) < limit {
				continue
			}
			if err := give(); err != nil {
				return err
			}
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return give()
}
