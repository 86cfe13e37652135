package probe

import (
	"context"
	"encoding/json"

	"github.com/iskra-go/iskra/internal/observe/event"
)

// Client carries a request to one executor's [Probe.Answer].
type Client func(ctx context.Context, request []byte) ([]byte, error)

// Log returns the end of the executor's log.
func (c Client) Log(ctx context.Context) (string, error) { return ask[string](ctx, c, askLog) }

// Goroutines returns the executor's goroutines, those of tasks first.
func (c Client) Goroutines(ctx context.Context) ([]Goroutines, error) {
	return ask[[]Goroutines](ctx, c, askGoroutines)
}

// Profile returns the CPU time of each stage since the last call, and leaves the
// profiler running or stopped. The caller fills in the executor.
func (c Client) Profile(ctx context.Context, record bool) ([]event.StageProfile, error) {
	if record {
		return ask[[]event.StageProfile](ctx, c, askProfile)
	}
	return ask[[]event.StageProfile](ctx, c, askProfileAndEnd)
}

func ask[T any](ctx context.Context, c Client, request string) (T, error) {
	var v T
	answer, err := c(ctx, []byte(request))
	if err == nil {
		err = json.Unmarshal(answer, &v)
	}
	return v, err
}
