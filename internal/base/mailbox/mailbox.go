// Package mailbox is an unbounded queue with one reader, for a goroutine that owns some state.
//
// Posting never blocks, so two goroutines that post to each other cannot deadlock. Whatever
// gathers while the reader is busy is taken at once, so batches grow with the load. Nothing
// holds a sender back: use it only where something else bounds the number of items.
package mailbox

import "sync"

// A Mailbox holds items in the order in which they were posted. Any goroutine may post to it.
type Mailbox[T any] struct {
	ready chan struct{}

	mu     sync.Mutex
	items  []T
	closed bool
}

// New returns an empty mailbox.
func New[T any]() *Mailbox[T] { return &Mailbox[T]{ready: make(chan struct{}, 1)} }

// Post adds an item. It reports false, and drops the item, if the mailbox is closed.
func (m *Mailbox[T]) Post(item T) bool { return m.add(item, false) }

// CloseWith posts the last item.
func (m *Mailbox[T]) CloseWith(last T) { m.add(last, true) }

func (m *Mailbox[T]) add(item T, last bool) bool {
	m.mu.Lock()
	if m.closed {
		m.mu.Unlock()
		return false
	}
	m.items = append(m.items, item)
	m.closed = last
	first := len(m.items) == 1
	m.mu.Unlock()
	if first {
		m.Wake()
	}
	return true
}

// Ready yields a value when there may be something to take. The reader must then call [Mailbox.Take].
func (m *Mailbox[T]) Ready() <-chan struct{} { return m.ready }

// Wake makes [Mailbox.Ready] yield without an item.
func (m *Mailbox[T]) Wake() {
	select {
	case m.ready <- struct{}{}:
	default:
	}
}

// Take returns all that is waiting, and whether more may follow. It does not block.
// It reuses spent, which is nil or what it returned last.
func (m *Mailbox[T]) Take(spent []T) (items []T, open bool) {
	clear(spent)
	m.mu.Lock()
	defer m.mu.Unlock()
	items, m.items = m.items, spent[:0]
	return items, !m.closed
}

// Serve handles every item, and returns after the last.
func (m *Mailbox[T]) Serve(handle func(T)) {
	var items []T
	for open := true; open; {
		<-m.ready
		items, open = m.Take(items)
		for _, item := range items {
			handle(item)
		}
	}
}
