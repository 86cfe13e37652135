package ops

import (
	"errors"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/rank"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/store/broadcast"
)

// Probe is a [BroadcastJoin] that the engine chose, so it may not fail for want of memory. Its second input
// is the small side's shuffle, which an executor reads if it has no room for the table.
type Probe struct {
	BroadcastJoin
	// TableSize is about the memory that the small side takes, and Partitions is how many its shuffle has.
	TableSize  int64
	Partitions int
	// Ranks is how many ranks the input's records can have. It is 1 if they have none.
	Ranks uint64
	// AddsRank says that each result's partition is to be the first digit of its rank.
	AddsRank bool
	// Reports says that the [Flow] of the first input is wanted.
	Reports bool
}

// Compute implements [pipeline.Operator].
func (p *Probe) Compute(c *pipeline.Call, out record.Sink) error {
	if !p.Reports {
		return p.probe(c, func(sink record.Sink) error { return c.Read(0, sink) }, out)
	}
	flow := newMeter(c, p.Partitions)
	measured := func(sink record.Sink) error {
		return c.Read(0, func(batch record.Batch) error {
			if err := flow.see(batch); err != nil {
				return err
			}
			return sink(batch)
		})
	}
	if err := p.probe(c, measured, out); err != nil {
		return err
	}
	flow.report(c, 0)
	return nil
}

// probe joins the records that each gives, and keeps track of their ranks.
func (p *Probe) probe(c *pipeline.Call, each func(record.Sink) error, out record.Sink) error {
	join, large := p.Join, keyed.Input{Type: c.InputType(0), Each: each}
	if p.AddsRank {
		out = p.addRanks(c, out)
	}
	if p.Ranks > 1 {
		join, large, out = carryRanks(c, join, large, out)
	}
	return p.join(c, join, large, out)
}

// join gives the same results in the same order, whether the small side fits or not.
func (p *Probe) join(c *pipeline.Call, join keyed.Join, large keyed.Input, out record.Sink) error {
	if p.TableSize <= c.Task().Env.Memory.Budget()/2 {
		small, err := p.table(c)
		if err == nil {
			return join.Probe(large, small, out)
		}
		if !errors.Is(err, broadcast.ErrTooLarge) {
			return err
		}
	}
	small := keyed.Input{Type: p.SmallType, Dense: true, Each: func(sink record.Sink) error {
		for reduce := range p.Partitions {
			c.Restrict(&pipeline.Piece{Reduce: reduce})
			if err := c.Read(1, sink); err != nil {
				return err
			}
		}
		return nil
	}}
	return join.Run(c.Space(), large, small, out)
}

func (p *Probe) addRanks(c *pipeline.Call, out record.Sink) record.Sink {
	keys := pipeline.Must(table.NewKeys(c.Type().Field(0).Type))
	var ranks []uint64
	return func(results record.Batch) error {
		if err := keys.Load(results); err != nil {
			return err
		}
		ranks = table.Resize(ranks, results.Len())
		for i, hash := range keys.Hashes() {
			ranks[i] = uint64(hashing.Partition(hash, p.Partitions)) * p.Ranks
		}
		if p.Ranks > 1 {
			for i, earlier := range c.Ranks() {
				ranks[i] += earlier
			}
		}
		c.SetRanks(ranks)
		return out(results)
	}
}

// carryRanks makes the input's ranks part of its values for the length of a join, which knows nothing of them.
// The join leaves each value and its rank behind the result, from where they are moved to their places.
func carryRanks(c *pipeline.Call, join keyed.Join, in keyed.Input, out record.Sink) (keyed.Join, keyed.Input, record.Sink) {
	word := record.TypeOf[uint64]()
	tagged := rank.Tag(in.Type, word)
	wrapped := keyed.Input{Type: tagged.Type, Each: func(sink record.Sink) error {
		return in.Each(func(pairs record.Batch) error {
			batch := tagged.Wrap(pairs)
			tagged.Tag.Of(batch).Copy(word.Column(record.Of(c.Ranks())))
			return sink(batch)
		})
	}}

	wide := join
	wide.Type = record.StructOf(join.Type, tagged.Field(1).Type)
	wide.Left = keyed.Side{Value: wide.Type.Field(1)}
	value, tag := wide.Left.Value.Field(0), wide.Left.Value.Field(1)
	results, ranks := record.Buffer{Type: join.Type}, record.Buffer{Type: word}
	return wide, wrapped, func(batch record.Batch) error {
		narrow := results.Load(join.Type.Column(batch))
		if join.Left.Value.Type != nil {
			join.Left.Value.Of(narrow).Copy(value.Of(batch))
		}
		c.SetRanks(record.Slice[uint64](ranks.Load(tag.Of(batch))))
		return out(narrow)
	}
}
