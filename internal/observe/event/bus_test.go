package event

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
)

func taskStart(n int) Event { return TaskStart{TaskInfo{Task: ident.Task(n)}} }

func TestSubscribersSeeEveryEventInOneOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var bus Bus
		var seen [2][]ident.Task
		for i := range seen {
			bus.Subscribe(Lossless, func(r Record) { seen[i] = append(seen[i], r.Event.(TaskStart).Task) })
		}
		var posters sync.WaitGroup
		for p := range 4 {
			posters.Go(func() {
				for n := range 1000 {
					bus.Post(taskStart(p*1000 + n))
				}
			})
		}
		posters.Wait()
		bus.Close()
		if len(seen[0]) != 4000 || !slices.Equal(seen[0], seen[1]) {
			t.Errorf("the subscribers saw %d and %d events, or in different orders; want the same 4000", len(seen[0]), len(seen[1]))
		}
	})
}

func TestEventsArriveUnaskedAndFlushDoesNotLinger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var bus Bus
		defer bus.Close()
		seen := make(chan Record, 2)
		sub := bus.Subscribe(Lossless, func(r Record) { seen <- r })
		bus.Post(AppEnd{})
		<-seen

		before := time.Now()
		bus.Post(AppEnd{})
		sub.Flush()
		if len(seen) != 1 || time.Since(before) != 0 {
			t.Errorf("Flush returned after %v with %d events delivered; want at once, with 1", time.Since(before), len(seen))
		}
	})
}

func TestAStuckReaderLosesTasksFirstAndIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var bus Bus
		stuck, free := make(chan struct{}), make(chan struct{})
		var seen []Event
		bus.Subscribe(2, func(r Record) {
			seen = append(seen, r.Event)
			if len(seen) == 1 {
				close(stuck)
				<-free
			}
		})
		bus.Post(taskStart(0))
		<-stuck
		for _, e := range []Event{taskStart(1), taskStart(2), taskStart(3), JobEnd{Job: 1}, JobEnd{Job: 2}, JobEnd{Job: 3}} {
			bus.Post(e)
		}
		close(free)
		bus.Close()
		want := []Event{taskStart(0), taskStart(1), taskStart(2), JobEnd{Job: 1}, JobEnd{Job: 2}, Dropped{Events: 2}}
		if !slices.Equal(seen, want) {
			t.Errorf("saw %v, want %v", seen, want)
		}
	})
}

func TestAClosedBusIsInert(t *testing.T) {
	var bus Bus
	early := bus.Subscribe(Lossless, func(r Record) { t.Errorf("saw %v", r) })
	if !bus.Active() {
		t.Error("a bus with a subscriber is not active")
	}
	bus.Close()
	late := bus.Subscribe(Lossless, func(r Record) { t.Errorf("saw %v", r) })
	bus.Post(AppEnd{})
	for _, sub := range []*Subscription{early, late} {
		sub.Flush()
		sub.Close()
	}
	if bus.Active() {
		t.Error("a closed bus is active")
	}
}

func BenchmarkPost(b *testing.B) {
	var bus Bus
	defer bus.Close()
	bus.Subscribe(1<<18, func(Record) {})
	for n := 0; b.Loop(); n++ {
		bus.Post(TaskEnd{TaskInfo: TaskInfo{Partition: n}})
	}
}
