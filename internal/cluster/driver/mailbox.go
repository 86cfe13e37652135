package driver

import "sync"

// A mailbox is a queue with one reader, to which posting never blocks. Whatever gathers while
// the reader is busy is taken at once, so batches grow with the load.
type mailbox[T any] struct {
	// ready holds a token when there may be something to take.
	ready chan struct{}

	mu     sync.Mutex
	items  []T
	closed bool
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{ready: make(chan struct{}, 1)} }

// post reports false, and drops the item, if the mailbox is closed.
func (m *mailbox[T]) post(item T) bool { return m.add(item, false) }

// closeWith posts the last item.
func (m *mailbox[T]) closeWith(last T) { m.add(last, true) }

func (m *mailbox[T]) add(item T, last bool) bool {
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
		m.wake()
	}
	return true
}

func (m *mailbox[T]) wake() {
	select {
	case m.ready <- struct{}{}:
	default:
	}
}

// take returns all that is waiting, and whether more may follow. It reuses spent, which it returned before.
func (m *mailbox[T]) take(spent []T) (items []T, open bool) {
	clear(spent)
	m.mu.Lock()
	defer m.mu.Unlock()
	items, m.items = m.items, spent[:0]
	return items, !m.closed
}

// serve handles every item, up to the last.
func (m *mailbox[T]) serve(handle func(T)) {
	var items []T
	for open := true; open; {
		<-m.ready
		items, open = m.take(items)
		for _, item := range items {
			handle(item)
		}
	}
}
