package ops

import (
	"iter"

	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/record"
)

// outlet gathers what the user's function makes into batches. They start short, so that a tiny task
// allocates little, and they stay short if the records are large.
type outlet struct {
	batch record.Batch // the first n are filled
	n     int
	kind  record.Type
	out   record.Sink
	err   error

	most      int   // records in a batch
	unweighed int64 // records to pass before weighing one again
}

const firstBatch = 8

func (c *Call) outlet(out record.Sink) *outlet {
	return &outlet{kind: c.link.Type, out: out, most: record.BatchLen(c.link.Type)}
}

// room gives space for up to n more records, and for at least one.
func (o *outlet) room(n int) record.Batch {
	if o.batch.Len() == 0 {
		o.batch = o.kind.Make(min(o.most, firstBatch))
	}
	return o.batch.Cut(o.n, min(o.n+n, o.batch.Len()))
}

// advance takes the first n records of the room.
func (o *outlet) advance(n int) error {
	if o.n += n; o.n < o.batch.Len() {
		return nil
	}
	return o.flush()
}

// yielder gives the function by which the user adds a record and learns whether more are wanted.
func yielder[T any](o *outlet) func(T) bool {
	return func(v T) bool {
		if n := o.n; n+1 < o.batch.Len() {
			*record.Elem[T](o.batch, n), o.n = v, n+1
			return true
		}
		if o.err != nil {
			return false
		}
		record.Slice[T](o.room(1))[0] = v
		return o.advance(1) == nil
	}
}

// emitter gives the function by which the user adds a record, and which unwinds if no more are wanted.
func emitter[T any](o *outlet) func(T) {
	yield := yielder[T](o)
	return func(v T) {
		if n := o.n; n+1 < o.batch.Len() {
			*record.Elem[T](o.batch, n), o.n = v, n+1
		} else if !yield(v) {
			panic(unwind{o.err})
		}
	}
}

func (o *outlet) addAll(records record.Batch) error {
	for records.Len() > 0 {
		n := o.kind.Copy(o.room(records.Len()), records)
		if err := o.advance(n); err != nil {
			return err
		}
		records = records.From(n)
	}
	return nil
}

// flush passes on what is gathered. Its first error is also that of every later call.
func (o *outlet) flush() error {
	batch, length := o.batch.Cut(0, o.n), o.batch.Len()
	if o.n = 0; o.err != nil || batch.Len() == 0 {
		return o.err
	}
	if o.unweighed -= int64(batch.Len()); o.unweighed < 0 && batch.Len() >= min(o.most, firstBatch) {
		o.weigh(batch)
	}
	if o.err = o.out(batch); o.err != nil {
		o.batch = record.Batch{}
	} else if length > o.most || batch.Len() == length && length < o.most {
		o.batch = o.kind.Make(min(8*length, o.most))
	}
	return o.err
}

// weigh sets the batch's length from the size of a few records. Weighing walks them,
// so the more they point to, the longer it is until the next time.
func (o *outlet) weigh(batch record.Batch) {
	c, err := codec.Of(o.kind)
	if err != nil || c.Flat() { // records that never leave a stage need not have a codec
		o.unweighed = 1 << 62
		return
	}
	sample := batch.From(max(batch.Len()-4, 0))
	each := c.Size(sample)/int64(sample.Len()) + 1
	o.most = int(min(max(batchBytes/each, 1), int64(record.BatchLen(o.kind))))
	o.unweighed = 2048 + each/8
}

// end flushes, after the user's function has returned err. What went wrong
// around the function comes first, whatever it made of that.
func (o *outlet) end(err error, inputs ...*error) error {
	if o.err != nil {
		return o.err
	}
	if err := firstOf(err, inputs...); err != nil {
		return err
	}
	return o.flush()
}

func firstOf(last error, before ...*error) error {
	for _, err := range before {
		if *err != nil {
			return *err
		}
	}
	return last
}

// sequence presents pushed batches as a sequence for the user. If each fails, the loop over the
// sequence does not end but unwinds, and the error is stored in failed.
func sequence[T any](c *Call, failed *error, each func(record.Sink) error) iter.Seq[T] {
	used := false
	return func(yield func(T) bool) {
		if used {
			*failed = c.refuse("the function ranged over its input twice; the records are not kept, so collect them in a slice first")
			panic(unwind{*failed})
		}
		used = true
		stop := c.stop
		*failed = ignoreEnough(each(func(batch record.Batch) error {
			records := record.Slice[T](batch)
			for i := range records {
				if stop.Load() {
					return c.Ctx.Err()
				}
				if !yield(records[i]) {
					return errEnough
				}
			}
			return nil
		}))
		if *failed != nil {
			panic(unwind{*failed})
		}
	}
}

// source gives the function that pushes one of the call's inputs.
func (c *Call) source(input int) func(record.Sink) error {
	return func(sink record.Sink) error { return c.read(input, sink) }
}
