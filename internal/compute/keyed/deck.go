package keyed

import (
	"github.com/zeebo/xxh3"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// A deck has from minBuckets to maxBuckets, and those of its hot keys. Each is a file, open while the deck is dealt.
const minBuckets, maxBuckets = 8, 32

// A deck is records that did not fit a table, numbered and dealt by key into buckets on disk.
//
// It has two piles, whose buckets go together: a key has the same bucket in both. The first is what a table
// is built from, and the second, which may stay empty, is what is then looked up in it.
// Within a bucket, records are in the order of their positions.
type deck struct {
	space *spill.Space
	piles [2]pile
	// hashed is the number of buckets that keys share. After those, each hot key has one to itself.
	hashed int
	hot    table.Index
	// depth is how many times the records have been dealt before.
	depth uint64

	keys    *table.Keys
	to, ids []uint32
}

// A pile is the records of one type in a deck.
type pile struct {
	*spill.Buckets
	deck     *deck
	numbered *numberedType
	next     uint64 // the position that add gives next
	scratch  record.Buffer
}

// newDeck makes an empty deck for records whose keys are like those of like. It must be closed.
// The records of its piles are the keys, or start with theirs.
func newDeck(space *spill.Space, like *table.Keys, first, second *numberedType, hot table.Index) *deck {
	d := &deck{space: space, hashed: mostBuckets(space), hot: hot, keys: like.Another()}
	d.makePiles(first, second)
	return d
}

// mostBuckets is no more than one merge can put together again, unless memory is very short.
func mostBuckets(space *spill.Space) int { return min(max(space.FanIn(), minBuckets), maxBuckets) }

// below makes an empty deck for one of d's buckets, which filled a table when so many of its records had been read.
func (d *deck) below(read, of int64, hot table.Index) *deck {
	hashed := int(min(max(2*of/read, minBuckets), int64(mostBuckets(d.space))))
	below := &deck{space: d.space, hashed: hashed, hot: hot, depth: d.depth + 1, keys: d.keys}
	below.makePiles(d.piles[0].numbered, d.piles[1].numbered)
	return below
}

func (d *deck) makePiles(types ...*numberedType) {
	for i, t := range types {
		d.piles[i] = pile{Buckets: spill.NewBuckets(d.space, t.codec, d.buckets()), deck: d, numbered: t, scratch: record.Buffer{Type: t.Type}}
	}
}

func (d *deck) buckets() int { return d.hashed + d.hot.Len() }

func (d *deck) isHot(bucket int) bool { return bucket >= d.hashed }

// add numbers records and deals them.
func (p *pile) add(batch record.Batch) error {
	records := p.scratch.Reuse(batch.Len())
	p.numbered.record.Of(records).Copy(p.numbered.record.Of(batch))
	for i := range records.Len() {
		*p.numbered.positionOf(records, i) = p.next + uint64(i)
	}
	p.next += uint64(records.Len())
	defer p.numbered.release(records)
	return p.deal(records)
}

// deal puts numbered records in their buckets.
func (p *pile) deal(records record.Batch) error {
	to, err := p.deck.bucketsOf(records)
	if err != nil {
		return err
	}
	return p.Add(records, to)
}

// bucketsOf hashes again at each depth, since the keys of a partition or a bucket have a part of their hashes in common.
func (d *deck) bucketsOf(records record.Batch) ([]uint32, error) {
	if err := d.keys.Load(records); err != nil {
		return nil, err
	}
	d.to = table.Resize(d.to, records.Len())
	if d.depth == 0 || d.keys.HashIsKey() {
		for i, hash := range d.keys.Hashes() {
			d.to[i] = hashing.Partition(hashing.Word(hash+d.depth), d.hashed)
		}
	} else { // keys with the very same hash must part too
		for i, form := range d.keys.Forms() {
			d.to[i] = hashing.Partition(xxh3.HashStringSeed(form, d.depth), d.hashed)
		}
	}
	if d.hot.Len() == 0 {
		return d.to, nil
	}
	d.ids = d.hot.Find(d.keys, d.ids)
	for i, id := range d.ids {
		if id != table.Missing {
			d.to[i] = uint32(d.hashed) + id
		}
	}
	return d.to, nil
}

// each ends the dealing, and calls f for each bucket that has any records. It deletes a bucket once f has had it.
func (d *deck) each(f func(bucket int) error) error {
	for i := range d.piles {
		if err := d.piles[i].Finish(); err != nil {
			return err
		}
	}
	for bucket := range d.buckets() {
		if d.len(bucket) == 0 {
			continue
		}
		if err := f(bucket); err != nil {
			return err
		}
		d.drop(bucket)
	}
	return nil
}

func (d *deck) len(bucket int) int64 { return d.piles[0].Len(bucket) + d.piles[1].Len(bucket) }

func (d *deck) drop(bucket int) {
	d.piles[0].Drop(bucket)
	d.piles[1].Drop(bucket)
}

// close may be called on a nil deck.
func (d *deck) close() {
	if d != nil {
		d.piles[0].Close()
		d.piles[1].Close()
	}
}
