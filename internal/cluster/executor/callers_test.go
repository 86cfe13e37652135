package executor

import (
	"log/slog"
	"testing"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/cluster/protocol"
	"github.com/iskra-go/iskra/internal/stage/task"
	"github.com/iskra-go/iskra/internal/store"
)

type programFunc func()

func (f programFunc) Run(*task.Context) (task.Output, error) {
	f()
	return task.Output{}, nil
}

func atDepth(depth int, f func() bool) bool {
	if depth == 0 {
		return f()
	}
	return atDepth(depth-1, f)
}

func TestTaskIsRecognisedAtAnyDepth(t *testing.T) {
	c, logger := conf.Default(), slog.New(slog.DiscardHandler)
	driver, err := store.NewDriver(store.DriverOptions{Conf: c, Logger: logger})
	if err != nil {
		t.Fatal(err)
	}
	defer driver.Close()
	e, err := New(store.ExecutorOptions{Conf: c, Logger: logger, ID: "1", Dir: t.TempDir(), Memory: 64 << 20, Slots: 1, Driver: driver}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()

	for _, depth := range []int{0, 1000} {
		if atDepth(depth, insideTask) {
			t.Errorf("%d calls below a test, insideTask() = true", depth)
		}
		inside := false
		var program task.Program = programFunc(func() { inside = atDepth(depth, insideTask) })
		code := newStageCode(0)
		code.decoded.Store(&program)
		e.run(t.Context(), attempt{stage: code}, new(protocol.TaskEnd))
		if !inside {
			t.Errorf("%d calls below a task, insideTask() = false", depth)
		}
	}
}
