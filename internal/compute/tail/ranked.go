package tail

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/spill"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/stage/task"
)

// CollectRanked is [Collect] for records with ranks. It gives a list of them in order of rank,
// then a list of the runs that have one rank, and then the length of that list.
type CollectRanked struct{}

type run struct {
	Rank    uint64
	Records int
}

// Finish implements [pipeline.Tail].
func (CollectRanked) Finish(c *pipeline.Call) (task.Output, error) {
	word := record.TypeOf[uint64]()
	ranked := record.StructOf(word, c.InputType(0))
	rankOf, recordOf := ranked.Field(0), ranked.Field(1)
	sorter := spill.NewSorter(c.Space(), pipeline.Must(codec.Of(ranked)), spill.Order{Prefixes: func(dst []uint64, batch record.Batch) error {
		word.Column(record.Of(dst[:batch.Len()])).Copy(rankOf.Of(batch))
		return nil
	}})
	defer sorter.Close()
	in, room := record.Buffer{Type: ranked}, c.Task().Env.Conf.MaxResultSize
	var size int64
	var encoded []byte
	err := c.Read(0, func(records record.Batch) (err error) {
		if encoded, err = c.InputCodec(0).Append(encoded[:0], records); err != nil {
			return err
		}
		if size += int64(len(encoded)); room > 0 && size > room { // before the disk is filled with it
			return Collect{}.refusal(c)
		}
		batch := in.Reuse(records.Len())
		rankOf.Of(batch).Copy(word.Column(record.Of(c.Ranks())))
		recordOf.Of(batch).Copy(recordOf.Type.Column(records))
		return sorter.Add(batch, false)
	})
	if err != nil {
		return task.Output{}, err
	}
	next, err := sorter.Sorted()
	if err != nil {
		return task.Output{}, err
	}

	var runs []run
	out := record.Buffer{Type: recordOf.Type}
	result, err := Collect{}.collect(c, func(sink record.Sink) error {
		return spill.Drain(next, func(batch record.Batch) error {
			for i := range batch.Len() {
				if rank := *record.Ptr[uint64](batch.At(i)); len(runs) == 0 || runs[len(runs)-1].Rank != rank {
					runs = append(runs, run{Rank: rank})
				}
				runs[len(runs)-1].Records++
			}
			return sink(out.Load(recordOf.Of(batch)))
		})
	})
	if err != nil {
		return task.Output{}, err
	}
	list, err := codec.AppendList(nil, record.TypeOf[run](), record.Of(runs))
	result.Value = binary.LittleEndian.AppendUint64(append(result.Value, list...), uint64(len(list)))
	return result, err
}

// Merge gives the records of all the partitions' results in order of rank, and then of partition.
func (CollectRanked) Merge(t *record.Type, results [][]byte) (record.Batch, error) {
	type located struct {
		run
		start int
	}
	var all []located
	var total int
	for i, result := range results {
		end := len(result) - 8
		start := end - int(binary.LittleEndian.Uint64(result[end:]))
		runs, err := codec.DecodeLists(record.TypeOf[run](), result[start:end])
		if err != nil {
			return record.Batch{}, err
		}
		for _, r := range record.Slice[run](runs) {
			all = append(all, located{r, total})
			total += r.Records
		}
		results[i] = result[:start]
	}
	records, err := codec.DecodeLists(t, results...)
	if err != nil {
		return record.Batch{}, err
	}
	slices.SortStableFunc(all, func(a, b located) int { return cmp.Compare(a.Rank, b.Rank) })
	merged, at := t.Make(total), 0
	for _, r := range all {
		at += t.Copy(merged.From(at), records.Cut(r.start, r.start+r.Records))
	}
	return merged, nil
}
