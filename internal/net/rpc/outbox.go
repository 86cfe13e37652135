package rpc

import (
	"fmt"
	"sync"
)

// batchBytes is the size up to which messages are joined into one batch.
const batchBytes = 32 << 10

// An outbox holds what has been sent to one peer and not yet written. Whatever
// gathers during one write leaves in the next, so batches grow with the load
// and a lone message never waits for others. Unlike a mailbox.Mailbox it is bounded,
// since a peer may stop reading, and it joins what it holds.
type outbox struct {
	limit int
	wake  chan struct{}

	mu      sync.Mutex
	batches [][]byte
	bytes   int
}

func newOutbox(limit int) *outbox { return &outbox{limit: limit, wake: make(chan struct{}, 1)} }

// add takes ownership of an encoded batch, and joins it to the last if both fit in join bytes.
func (o *outbox) add(b []byte, join int) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bytes > 0 && o.bytes+len(b) > o.limit {
		return fmt.Errorf("%w: the peer has left %d bytes unread", ErrOverloaded, o.bytes)
	}
	o.bytes += len(b)
	if last := len(o.batches) - 1; last >= 0 && len(o.batches[last])+len(b) <= join {
		o.batches[last] = append(o.batches[last], b...)
	} else {
		o.batches = append(o.batches, b)
	}
	select {
	case o.wake <- struct{}{}:
	default:
	}
	return nil
}

// take returns the oldest batch, or nil.
func (o *outbox) take() []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.batches) == 0 {
		return nil
	}
	b := o.batches[0]
	o.batches[0] = nil
	o.batches = o.batches[1:]
	o.bytes -= len(b)
	return b
}

// drain writes batches until done is closed or a write fails.
func (o *outbox) drain(done <-chan struct{}, write func([]byte) error) {
	for {
		select {
		case <-done:
			return
		case <-o.wake:
		}
		for b := o.take(); b != nil; b = o.take() {
			if write(b) != nil {
				return
			}
		}
	}
}
