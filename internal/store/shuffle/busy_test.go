package shuffle_test

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/store/shuffle"
	. "github.com/iskra-go/iskra/internal/testing/storagetest"
)

// A crowd is as many fetches as a server takes at once. Their reducer never gives up.
type crowd struct {
	*job
	server *Executor
	done   sync.WaitGroup
}

// newCrowd returns once every fetch is being served. Each calls open for each of its files.
func newCrowd(t *testing.T, maps int, open func(), settings ...string) *crowd {
	cluster := New(t, settings...)
	c := &crowd{job: newJob(t, cluster, maps, 1), server: cluster.Add("server")}
	for m := range maps {
		c.write(c.server, m, piece{0, Noise(uint64(m), 10)})
	}
	var served atomic.Int32
	c.server.Disk.Inject(func(op, path string) error {
		if op != "open" {
			return nil
		}
		if path == c.server.Location.Dir+string(os.PathSeparator)+"shuffle-1-0-1.index" {
			served.Add(1)
		}
		open()
		return nil
	})
	patient := cluster.Add("patient", WithTransferTimeout(time.Hour))
	for range shuffle.MaxServing {
		c.done.Go(func() {
			if err := c.readAll(patient); err != nil {
				t.Error(err)
			}
		})
	}
	Eventually(t, "the server is busy", func() bool { return served.Load() == shuffle.MaxServing })
	return c
}

func TestQueuedFetchOutlastsItsTimeout(t *testing.T) {
	// The disk is slow until the queued fetch has had more keep-alives than fit in its timeout.
	const timeout, signs = time.Second, 6
	var received atomic.Int32
	slowly := func() {
		if received.Load() < signs {
			time.Sleep(50 * time.Millisecond)
		}
	}
	c := newCrowd(t, 100, slowly, "network.transfer-timeout="+timeout.String(), "shuffle.retries=0")
	defer c.done.Wait()
	defer received.Store(signs)

	queued := c.Add("queued")
	queued.Tap.Inject(func(*Traffic) error {
		received.Add(1)
		return nil
	})
	Must(t, c.readAll(queued))
}

// Keep-alives must not keep a reducer waiting for a disk that has stopped.
func TestFetchQueuedAtAStuckServerFails(t *testing.T) {
	thaw := make(chan struct{})
	c := newCrowd(t, 1, func() { <-thaw }, "network.transfer-timeout=1s", "shuffle.retries=0")
	defer c.done.Wait()
	defer close(thaw)

	err := c.readAll(c.Add("queued", WithTransferTimeout(500*time.Millisecond)))
	if failure, ok := errors.AsType[*shuffle.FetchError](err); !ok || !failure.Unreachable {
		t.Errorf("got %v", err)
	}
}
