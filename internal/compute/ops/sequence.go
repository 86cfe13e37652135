package ops

import (
	"iter"
	"sync/atomic"

	"github.com/iskra-go/iskra/internal/base/goroutine"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// input is pushed batches on their way to a loop of the user's. The engine's lock guards it.
//
// If they fail, the loop does not end but unwinds, so that it cannot take half a partition for the whole.
// On a goroutine of the user's own, nothing would catch that. There the loop ends, and the task
// fails when the user's function returns.
type input struct {
	call  *Call
	owner goroutine.ID
	each  func(record.Sink) error
	used  bool
	ended atomic.Bool
	err   error
}

func (c *Call) newInput(each func(record.Sink) error) *input {
	return &input{call: c, owner: goroutine.Current(), each: each}
}

// input gives the call's own partition of one of its inputs.
func (c *Call) input(i int) *input {
	return c.newInput(func(sink record.Sink) error { return c.read(i, sink) })
}

// sequence presents an input to the user.
func sequence[T any](in *input) iter.Seq[T] {
	return func(yield func(T) bool) {
		c := in.call
		stop := c.stop
		in.loop(func(batch record.Batch) error {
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
		})
	}
}

// loop gives body the batches. It is called by the user's code, and body calls that in turn.
func (in *input) loop(body record.Sink) {
	inBody := false
	err := in.read(func(batch record.Batch) error {
		if in.ended.Load() {
			return errEnough
		}
		inBody = true
		err := in.call.outside(func() error { return body(batch) })
		inBody = false
		if in.ended.Load() {
			return errEnough
		}
		return err
	})
	// A loop whose own body has panicked cannot end normally, on any goroutine.
	if err != nil && (inBody || goroutine.Current() == in.owner || goroutine.PulledBy((*program).Run)) {
		panic(unwind{err})
	}
}

func (in *input) read(sink record.Sink) error {
	c := in.call
	c.engine.Lock()
	defer c.engine.Unlock()
	switch {
	case in.used:
		in.err = c.refuse("the function ranged over its input twice; the records are not kept, so collect them in a slice first")
		return in.err
	case in.ended.Load():
		c.warnLate("began to read its input")
		return nil
	}
	in.used = true
	err := ignoreEnough(in.each(sink))
	if err != nil {
		in.err = err
	}
	return err
}

// inputError gives the first failure of some inputs, and otherwise err.
func inputError(err error, inputs ...*input) error {
	for _, in := range inputs {
		if in.err != nil {
			return in.err
		}
	}
	return err
}

func endInputs(inputs ...*input) {
	for _, in := range inputs {
		in.ended.Store(true)
	}
}

// consume calls a function of the user's that reads the input and gives no records.
func (in *input) consume(user func() error) error {
	defer endInputs(in)
	return inputError(in.call.outside(user), in)
}
