package ops

import (
	"sync"
	"sync/atomic"

	"github.com/iskra-go/iskra/internal/base/goroutine"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// feed is the way from a user's yield or emit to an outlet. Any goroutine may call those.
//
// The goroutine that called the user's function is the owner. It stores records in a window on the
// outlet's batch, with no lock, and counts them in filled. Only at the window's end does it take mu.
// Every other goroutine takes mu for each record. The first of them closes the window for good, since
// the owner may be storing in it at that moment, and from then on the window is only read.
//
// Invariant: whoever holds mu first moves the window's counted records to the outlet. So none is lost,
// and calls that the user has put in order keep it.
type feed struct {
	owner  atomic.Uintptr
	window record.Batch
	filled int64        // only the owner changes it
	limit  atomic.Int64 // of filled

	call *Call

	mu     sync.Mutex // is taken before the engine's lock
	outlet *outlet
	shared bool // the window is closed for good
	moved  int  // records of the closed window
	ended  bool
}

func (c *Call) feed(out record.Sink) *feed { return &feed{call: c, outlet: c.outlet(out)} }

// yielder gives the function by which the user adds a record and learns whether more are wanted.
func yielder[T any](f *feed) func(T) bool {
	return func(v T) bool {
		if goroutine.Current() == f.owner.Load() {
			if n := f.filled; n < f.limit.Load() {
				*record.Elem[T](f.window, int(n)) = v
				goroutine.Publish(&f.filled, n+1)
				return true
			}
		}
		return f.add(func(to record.Ref) { *record.Ptr[T](to) = v }) == nil
	}
}

// emitter gives the function by which the user adds a record, and which unwinds if no more are wanted.
// On another goroutine nothing would catch that, so there it drops the record.
func emitter[T any](f *feed) func(T) {
	return func(v T) {
		owns := goroutine.Current() == f.owner.Load()
		if owns {
			if n := f.filled; n < f.limit.Load() {
				*record.Elem[T](f.window, int(n)) = v
				goroutine.Publish(&f.filled, n+1)
				return
			}
		}
		if err := f.add(func(to record.Ref) { *record.Ptr[T](to) = v }); err != nil && owns {
			panic(unwind{err})
		}
	}
}

// add takes one record under the lock, and gives the owner a new window.
func (f *feed) add(store func(to record.Ref)) error {
	f.lock()
	defer f.unlock()
	o := f.outlet
	if f.ended && o.err == nil {
		return f.call.late("gave a record")
	}
	if !f.shared && goroutine.Current() != f.owner.Load() {
		f.shared = true
		f.limit.Store(0)
		o.abandonRoom()
	}
	if err := f.collect(); err != nil {
		return err
	}
	store(o.room(1).At(0))
	if err := o.advance(1); err != nil || f.shared {
		return err
	}
	// The window's last place is left to this function, which advances the outlet.
	f.window = o.room(never)
	f.limit.Store(int64(f.window.Len() - 1))
	return nil
}

// refuseLate fails the attempt for a record that came after the function which was to give it had returned.
func (f *feed) refuseLate() {
	f.lock()
	defer f.unlock()
	if f.outlet.err == nil {
		_ = f.call.late("gave a record") // it stays on the attempt
	}
}

// collect moves the window's records to the outlet.
func (f *feed) collect() error {
	if f.outlet.err != nil {
		return f.outlet.err
	}
	n := int(atomic.LoadInt64(&f.filled))
	if f.shared {
		records := f.window.Cut(f.moved, n)
		f.moved = n
		return f.outlet.addAll(records)
	}
	f.limit.Store(0)
	f.window, f.filled = record.Batch{}, 0
	if n == 0 {
		return nil
	}
	return f.outlet.advance(n)
}

func (f *feed) lock() {
	f.mu.Lock()
	f.call.engine.Lock()
}

func (f *feed) unlock() {
	f.call.engine.Unlock()
	f.mu.Unlock()
}

// during runs code of the user's that may add records.
func (f *feed) during(user func() error) error {
	f.owner.Store(goroutine.Current())
	defer f.owner.Store(0) // the goroutine may end, and another be given its ID
	return f.call.outside(user)
}

// flush passes on all that has been added, after the user's code has returned err. What went wrong
// around that code comes first, whatever it made of that.
func (f *feed) flush(err error, inputs ...*input) error {
	return f.call.outside(func() error {
		f.lock()
		defer f.unlock()
		if err := f.outlet.err; err != nil {
			return err
		}
		if err := inputError(err, inputs...); err != nil {
			return err
		}
		if err := f.collect(); err != nil {
			return err
		}
		return f.outlet.flush()
	})
}

// end is deferred by whoever made the feed. It keeps goroutines that outlive the user's function from the operators after it.
func (f *feed) end() {
	_ = f.call.outside(func() error {
		f.lock()
		defer f.unlock()
		if f.outlet.err == nil && f.outlet.n > 0 {
			_ = f.call.late("gave a record") // since the last flush; it stays on the attempt
		}
		f.ended = true
		return nil
	})
}

// produce calls a function of the user's that gives all the records of a partition.
func (f *feed) produce(user func() error, inputs ...*input) error {
	defer f.end()
	defer endInputs(inputs...)
	return f.flush(f.during(user), inputs...)
}
