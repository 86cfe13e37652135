package goroutine

import (
	"iter"
	"sync"
	"testing"
)

func deep(levels int) ID {
	var room [1 << 10]ID
	room[levels%len(room)] = Current()
	if levels > 0 {
		return deep(levels - 1)
	}
	return room[0]
}

func TestCurrentTellsGoroutinesApart(t *testing.T) {
	const n = 100
	ids := make([]ID, n)
	var arrived, done sync.WaitGroup
	arrived.Add(n)
	for i := range ids {
		done.Go(func() {
			ids[i] = Current()
			arrived.Done()
			arrived.Wait()
			if id := deep(100); id != ids[i] {
				t.Errorf("a goroutine was %#x, and %#x once its stack had grown", ids[i], id)
			}
		})
	}
	done.Wait()
	distinct := map[ID]bool{Current(): true}
	for _, id := range ids {
		distinct[id] = true
	}
	if len(distinct) != n+1 {
		t.Errorf("%d goroutines have %d ids", n+1, len(distinct))
	}
}

//go:noinline
func inside(f func() bool) bool { return f() }

func TestPulledBy(t *testing.T) {
	asked := func() bool { return PulledBy(inside) }
	pulled := func() bool {
		next, stop := iter.Pull(func(yield func(bool) bool) { yield(asked()) })
		defer stop()
		answer, _ := next()
		return answer
	}
	parked, release := make(chan struct{}), make(chan struct{})
	var unrelated sync.WaitGroup
	defer unrelated.Wait()
	defer close(release)
	unrelated.Go(func() {
		unrelated.Go(func() {
			next, _ := iter.Pull(func(func(int) bool) { close(parked); <-release })
			next()
		})
	})
	<-parked
	handedOn := func() (answer bool) {
		next, stop := iter.Pull(func(yield func(bool) bool) { yield(asked()) })
		defer stop()
		var other sync.WaitGroup
		other.Go(func() { answer, _ = next() })
		other.Wait()
		return answer
	}
	if inside(handedOn) {
		t.Error("a coroutine that was made inside the function says that it is pulled from there")
	}
	if !inside(pulled) {
		t.Error("a coroutine does not know that it is pulled from inside the function")
	}
	if pulled() || inside(asked) {
		t.Error("one that is pulled from elsewhere, or is no coroutine, says that it is")
	}
}
