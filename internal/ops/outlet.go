package ops

import (
	"iter"
	"slices"

	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/spill"
)

// outlet gathers what the user's function makes into batches. They start short, so that a tiny task
// allocates little, and they stay short if the records are large.
type outlet[T any] struct {
	out   func([]T) error
	batch []T // its capacity is the length of the next batch
	err   error

	most      int   // records in a batch
	unweighed int64 // records to pass before weighing one again
}

func newOutlet[T any](out func([]T) error) *outlet[T] {
	return &outlet[T]{out: out, most: spill.BatchLen[T]()}
}

// room gives space for up to n more records, and for at least one.
func (o *outlet[T]) room(n int) []T {
	if o.batch == nil {
		o.batch = make([]T, 0, min(o.most, 8))
	}
	return o.batch[len(o.batch):min(len(o.batch)+n, cap(o.batch))]
}

// advance takes the first n records of the room.
func (o *outlet[T]) advance(n int) error {
	if o.batch = o.batch[:len(o.batch)+n]; len(o.batch) < cap(o.batch) {
		return nil
	}
	return o.flush()
}

// yielder gives the function by which the user adds a record and learns whether more are wanted.
func (o *outlet[T]) yielder() func(T) bool {
	return func(v T) bool {
		if n := len(o.batch); n+1 < cap(o.batch) {
			o.batch = o.batch[:n+1]
			o.batch[n] = v
			return true
		}
		return o.addLast(v)
	}
}

// emitter gives the function by which the user adds a record, and which unwinds if no more are wanted.
func (o *outlet[T]) emitter() func(T) {
	return func(v T) {
		if n := len(o.batch); n+1 < cap(o.batch) {
			o.batch = o.batch[:n+1]
			o.batch[n] = v
		} else if !o.addLast(v) {
			panic(unwind{o.err})
		}
	}
}

func (o *outlet[T]) addLast(v T) bool {
	if o.err != nil {
		return false
	}
	o.room(1)[0] = v
	return o.advance(1) == nil
}

func (o *outlet[T]) addAll(records []T) error {
	for len(records) > 0 {
		n := copy(o.room(len(records)), records)
		if err := o.advance(n); err != nil {
			return err
		}
		records = records[n:]
	}
	return nil
}

// flush passes on what is gathered. Its first error is also that of every later call.
func (o *outlet[T]) flush() error {
	batch := o.batch
	if o.err != nil || len(batch) == 0 {
		return o.err
	}
	if o.unweighed -= int64(len(batch)); o.unweighed < 0 && len(batch) >= min(o.most, 8) {
		o.weigh(batch)
	}
	if o.err = o.out(batch); o.err != nil {
		o.batch = nil
	} else if o.batch = batch[:0]; cap(batch) > o.most || len(batch) == cap(batch) && cap(batch) < o.most {
		o.batch = make([]T, 0, min(8*cap(batch), o.most))
	}
	return o.err
}

// weigh sets the batch's length from the size of a few records. Weighing walks them,
// so the more they point to, the longer it is until the next time.
func (o *outlet[T]) weigh(batch []T) {
	c, err := codec.For[T]()
	if err != nil || c.Flat() { // records that never leave a stage need not have a codec
		o.unweighed = 1 << 62
		return
	}
	sample := batch[len(batch)-min(len(batch), 4):]
	each := c.Size(sample)/int64(len(sample)) + 1
	o.most = int(min(max(batchBytes/each, 1), int64(spill.BatchLen[T]())))
	o.unweighed = 2048 + each/8
}

// end flushes, after the user's function has returned err. What went wrong
// around the function comes first, whatever it made of that.
func (o *outlet[T]) end(err error, inputs ...*error) error {
	if o.err != nil {
		return o.err
	}
	if err := firstOf(err, inputs...); err != nil {
		return err
	}
	return o.flush()
}

func firstOf(last error, before ...*error) error {
	if i := slices.IndexFunc(before, func(err *error) bool { return *err != nil }); i >= 0 {
		return *before[i]
	}
	return last
}

// sequence presents pushed batches as a sequence for the user. If each fails, the loop over the
// sequence does not end but unwinds, and the error is stored in failed.
func sequence[T any](c *Call, failed *error, each func(sink func([]T) error) error) iter.Seq[T] {
	used := false
	return func(yield func(T) bool) {
		if used {
			*failed = c.refuse("the function ranged over its input twice; the records are not kept, so collect them in a slice first")
			panic(unwind{*failed})
		}
		used = true
		stop := c.stop
		*failed = ignoreEnough(each(func(batch []T) error {
			for i := range batch {
				if stop.Load() {
					return c.Ctx.Err()
				}
				if !yield(batch[i]) {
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

// inputSequence is the sequence of one of the call's inputs.
func inputSequence[T any](c *Call, input int, failed *error) iter.Seq[T] {
	return sequence(c, failed, func(sink func([]T) error) error { return read(c, input, sink) })
}
