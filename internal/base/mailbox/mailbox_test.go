package mailbox

import (
	"slices"
	"sync"
	"testing"
)

func TestEachSendersItemsArriveInOrder(t *testing.T) {
	const senders, each = 4, 1000
	type item struct{ sender, n int }
	m := New[item]()
	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			for n := range each {
				m.Post(item{sender, n})
			}
		})
	}
	go func() {
		sending.Wait()
		m.CloseWith(item{sender: senders})
	}()

	next := make([]int, senders+1)
	m.Serve(func(it item) {
		if it.n != next[it.sender] {
			t.Errorf("sender %d: got item %d, want %d", it.sender, it.n, next[it.sender])
		}
		next[it.sender]++
	})
	if want := []int{each, each, each, each, 1}; !slices.Equal(next, want) {
		t.Errorf("got %v items, want %v", next, want)
	}
}

func TestNothingFollowsTheLastItem(t *testing.T) {
	m := New[int]()
	m.Post(1)
	m.CloseWith(2)
	m.CloseWith(3)
	if m.Post(4) {
		t.Error("a closed mailbox took an item")
	}
	<-m.Ready()
	if items, open := m.Take(nil); open || !slices.Equal(items, []int{1, 2}) {
		t.Errorf("Take() = %v, %v; want [1 2], false", items, open)
	}
}
