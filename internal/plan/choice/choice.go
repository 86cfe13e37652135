// Package choice holds what the planner decides once it has seen the data, and the rules by which it decides.
//
// A choice is plain data. It follows from the records, the settings and the number of slots, and never from
// timing, compression or an executor's memory. It is made once and kept in its node's [Book], where later
// jobs and retries read it. Each is right for any data and only best for this, so it outlives a rollback.
//
// A choice's String says what was chosen and why, to the user. It is empty for one that changes nothing.
package choice

import (
	"fmt"
	"sync"
)

// Limits are what the rules know besides the data.
type Limits struct {
	// Grain is the least data that is worth a choice, in bytes. The other sizes are multiples of it.
	Grain int64
	// Broadcast is the most that may go through the driver to every executor.
	Broadcast int64
	Slots     int
}

// Book holds the choices of one node, at most one of each type. It is safe for concurrent use.
type Book struct {
	mu   sync.Mutex
	made []fmt.Stringer
}

// Find gives the book's choice of type C, if that has been made.
func Find[C fmt.Stringer](b *Book) (C, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return find[C](b)
}

// Keep adds a choice unless one of its type has been made, and gives the one that counts.
func Keep[C fmt.Stringer](b *Book, c C) C {
	b.mu.Lock()
	defer b.mu.Unlock()
	if earlier, ok := find[C](b); ok {
		return earlier
	}
	b.made = append(b.made, c)
	return c
}

func find[C fmt.Stringer](b *Book) (c C, ok bool) {
	for _, made := range b.made {
		if c, ok = made.(C); ok {
			break
		}
	}
	return c, ok
}

// All lists the choices so far, in the order of their making. The list must not be changed.
func (b *Book) All() []fmt.Stringer {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.made
}

func sum(sizes []int64) (total int64) {
	for _, size := range sizes {
		total += size
	}
	return total
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
