package memory

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
)

func TestShareIsConstantAndBoundsReserve(t *testing.T) {
	m := New(256<<20, 0.5, 2)
	defer m.Close()
	a, b := m.Task(), m.Task()
	share := a.Share()
	if 2*share > m.Budget() || m.Budget() > 128<<20 || share < 32<<20 {
		t.Fatalf("share %d, budget %d", share, m.Budget())
	}
	b.Force(m.Budget())
	if a.Share() != share || !a.Reserve(share) || a.Reserve(1) {
		t.Error("a task's share depends on another task, or is not its limit")
	}
	a.Release(10)
	if a.Held() != share-10 || a.Peak() != share {
		t.Errorf("held %d, peak %d", a.Held(), a.Peak())
	}
	a.Release(math.MaxInt64)
	b.Close()
	if work, _ := m.Usage(); work != 0 {
		t.Errorf("%d bytes are left", work)
	}
}

func TestWorkAndPinsPushOutTheCache(t *testing.T) {
	m := New(64<<20, 0.5, 1)
	defer m.Close()
	m.OnPressure(m.ReleaseCache)
	if m.ReserveCache(m.Budget()) != 0 || m.ReserveCache(7) != 7 {
		t.Fatal("the cache should get the whole budget and no more")
	}
	m.Task().Force(1000)
	share, pinned := m.Task().Share(), m.Budget()-3000
	m.Pin(pinned)
	m.Relieve()
	if less := m.Task().Share(); less >= share {
		t.Errorf("a task's share is %d, and with %d bytes pinned %d", share, pinned, less)
	}
	m.Pin(-pinned)
	if _, cache := m.Usage(); cache != 2000 {
		t.Errorf("the cache has %d of %d", cache, m.Budget())
	}
}

func TestTuning(t *testing.T) {
	for _, tc := range []struct {
		total, live, pinned int64
		percent             int
		limit               int64
	}{
		{1024, 0, 0, 1600, 960},
		{1024, 32, 0, 200, 960},
		{1024, 500, 0, 100, 960},
		{1024, 2000, 0, 100, 2532},
		{1024, 950, 950, 100, 982},
		{256, 8, 0, 800, 232},
		{16, 4, 0, 400, 96},
	} {
		percent := gcPercent(tc.total<<20, tc.live<<20)
		limit := softLimit(tc.total<<20, tc.live<<20, tc.pinned<<20)
		if percent != tc.percent || limit>>20 != tc.limit {
			t.Errorf("%+v: got %d%% and %d MiB", tc, percent, limit>>20)
		}
	}
}

func collector() (percent, limit int64) {
	s := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(s)
	return int64(s[0].Value.Uint64()), int64(s[1].Value.Uint64())
}

func TestPacerFollowsTheHeapAndIsUndone(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	defer debug.SetGCPercent(debug.SetGCPercent(77))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(100 << 30))
	a, b := New(1<<30, 0.5, 1), New(1<<30, 0.5, 1)
	if percent, limit := collector(); percent <= 100 || limit <= 1<<30 || limit > 2<<30 {
		t.Errorf("two executors: %d%%, limit %d", percent, limit)
	}
	a.Close()
	a.Close()
	live := make([]byte, 2*maxHeadroom)
	for cycle := 0; ; cycle++ {
		runtime.GC()
		if percent, limit := collector(); percent == 100 && limit < 1<<30 {
			break
		} else if cycle == 10_000 {
			t.Fatalf("one executor with a large heap: %d%%, limit %d", percent, limit)
		}
	}
	runtime.KeepAlive(live)
	b.Close()
	runtime.GC()
	if percent, limit := collector(); percent != 77 || limit != 100<<30 {
		t.Errorf("afterwards: %d%%, limit %d", percent, limit)
	}
}

func TestPacerRespectsTheEnvironment(t *testing.T) {
	t.Setenv("GOGC", "50")
	t.Setenv("GOMEMLIMIT", "5GiB")
	percent, limit := collector()
	defer New(1<<30, 0.5, 1).Close()
	if p, l := collector(); p != percent || l != limit {
		t.Errorf("%d%% and %d became %d%% and %d", percent, limit, p, l)
	}
}
