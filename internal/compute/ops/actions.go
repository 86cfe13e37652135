package ops

import (
	"cmp"
	"iter"

	"github.com/iskra-go/iskra/internal/base/human"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/stage/task"
)

// Collect gives a partition's records, or its first Limit if that is positive.
type Collect struct {
	Limit int
	// Room is how many bytes of records the driver can take, and TooLarge what to tell the user of more.
	// If Room is 0, that is driver.max-result-size.
	Room     int64
	TooLarge string
}

// mostHeld is the most of a result that a task keeps to itself. The rest goes to the block manager, which may put it on disk.
const mostHeld = 16 << 20

// Finish implements Tail.
func (t Collect) Finish(c *Call) (task.Output, error) {
	records, room := c.inputCodec(0), cmp.Or(t.Room, c.task.Env.Conf.MaxResultSize)
	held := int(min(c.task.Memory.Share()/4, mostHeld))
	list, n, passed := make([]byte, 0, 32), 0, int64(0)
	err := c.read(0, func(batch record.Batch) (err error) {
		if t.Limit > 0 {
			batch = batch.Cut(0, min(batch.Len(), t.Limit-n))
		}
		if list, err = records.Append(list, batch); err != nil {
			return err
		}
		if room > 0 && passed+int64(len(list)) > room {
			return t.refusal(c)
		}
		if len(list) >= held || passed > 0 && len(list) >= batchBytes {
			if err := c.task.WriteResult(list); err != nil {
				return err
			}
			list, passed = list[:0], passed+int64(len(list))
		}
		n += batch.Len()
		if n == t.Limit {
			return errEnough
		}
		return nil
	})
	if err := ignoreEnough(err); err != nil {
		return task.Output{}, err
	}
	return task.Output{Value: endList(list, n)}, nil
}

func (t Collect) refusal(c *Call) error {
	if t.Room > 0 {
		return c.refuse("%s", t.TooLarge)
	}
	return c.refuse("the records of partition %d alone are larger than driver.max-result-size (%s); "+
		"write them to files, use more partitions with All, or raise the setting", c.Partition, human.Bytes(c.task.Env.Conf.MaxResultSize))
}

// Count gives the number of records in a partition, as an int64.
type Count struct{}

// Finish implements Tail.
func (Count) Finish(c *Call) (task.Output, error) {
	var n int64
	err := c.read(0, func(batch record.Batch) error {
		n += int64(batch.Len())
		return nil
	})
	return resultOf(n, err)
}

// Step adds a batch to a state.
type Step = func(state record.Ref, batch record.Batch) error

// Adding is the step that calls a function for each record.
type Adding[T, A any] struct{ F Snapshot[func(A, T) A] }

// Open implements Func.
func (a *Adding[T, A]) Open(s *Scope) Step {
	add, stop := Open(s, a.F), s.stop
	return func(state record.Ref, batch record.Batch) error {
		sum, in := record.Ptr[A](state), record.Slice[T](batch)
		for i := range in {
			if stop.Load() {
				return s.Ctx.Err()
			}
			*sum = add(*sum, in[i])
		}
		return nil
	}
}

// Fold gives the state that a step makes of a partition.
type Fold struct {
	State record.Type
	// Zero is the list of the first state. If it is nil, that is the first record, and an empty partition has none.
	Zero []byte
	Step Func[Step]
}

// Finish implements Tail.
func (f Fold) Finish(c *Call) (task.Output, error) {
	step, states := f.Step.Open(&c.Scope), must(codec.Of(f.State))
	// As in a table of states: any record may become part of the state, and be changed there.
	records, err := codec.Of(c.link.Inputs[0].Type)
	mutable := err == nil && records.Mutable() && states.Mutable()
	owned := record.Buffer{Type: c.link.Inputs[0].Type}
	var state record.Batch
	if f.Zero != nil {
		state = must(Decode(f.State, f.Zero))
	}
	err = c.read(0, func(batch record.Batch) error {
		if mutable {
			owned.Truncate(0)
			batch = owned.Append(batch)
			records.Clone(batch, nil)
		}
		if state.Len() == 0 {
			state = f.State.Make(1)
			batch = batch.From(f.State.Copy(state, batch))
		}
		return step(state.At(0), batch)
	})
	return result(states, state, err)
}

// Run gives what a function makes of a partition.
type Run[H, T, U any] struct {
	Task Handle[H]
	F    Snapshot[func(H, iter.Seq[T]) (U, error)]
}

// Finish implements Tail.
func (r *Run[H, T, U]) Finish(c *Call) (task.Output, error) {
	f, in := Open(&c.Scope, r.F), c.input(0)
	var u U
	err := in.consume(func() (err error) {
		u, err = f(r.Task(c), sequence[T](in))
		return err
	})
	return resultOf(u, err)
}

// ForeachPartition calls a function with a partition.
type ForeachPartition[H, T any] struct {
	Task Handle[H]
	F    Snapshot[func(H, iter.Seq[T]) error]
}

// Finish implements Tail.
func (f *ForeachPartition[H, T]) Finish(c *Call) (task.Output, error) {
	each, in := Open(&c.Scope, f.F), c.input(0)
	return task.Output{}, in.consume(func() error { return each(f.Task(c), sequence[T](in)) })
}

// Foreach calls a function with each record.
type Foreach[T any] struct{ F Snapshot[func(T) error] }

// Finish implements Tail.
func (e *Foreach[T]) Finish(c *Call) (task.Output, error) {
	f := Open(&c.Scope, e.F)
	return task.Output{}, c.read(0, func(batch record.Batch) error {
		for _, v := range record.Slice[T](batch) {
			if c.stop.Load() {
				return c.Ctx.Err()
			}
			if err := f(v); err != nil {
				return err
			}
		}
		return nil
	})
}
