package iskra_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/testing/apptest"
)

// uncombined sums records that have so many keys, and reports how many of them passed the combiner by.
func uncombined(t *testing.T, ctx context.Context, app *iskra.App, records, keys int) int64 {
	var given, passed atomic.Int64
	sub := apptest.Driver(app).Bus().Subscribe(event.Lossless, func(r event.Record) {
		if e, ok := r.Event.(event.TaskEnd); ok {
			given.Add(e.Metrics.CombinerRecords)
			passed.Add(e.Metrics.UncombinedRecords)
		}
	})
	defer sub.Close()
	sums := of(iskra.ReduceByKey(pairs(app, records, keys, 2), sum).Collect(ctx)).ok(t)
	sub.Flush()
	if len(sums) != keys || given.Load() != int64(records) {
		t.Errorf("%d records were given to combiners and made %d sums, want %d and %d", given.Load(), len(sums), records, keys)
	}
	return passed.Load()
}

func TestTasksReportWhatPassedUncombined(t *testing.T) {
	const records = 400_000
	onBoth(t, func(t *testing.T, ctx context.Context, app *iskra.App) {
		if n := uncombined(t, ctx, app, records, 10); n != 0 {
			t.Errorf("with ten keys, %d records passed", n)
		}
		if n := uncombined(t, ctx, app, records, records); n < records*3/4 {
			t.Errorf("with distinct keys, only %d records passed", n)
		}
	})
	app := start(t, local, iskra.WithConf("adaptive", "false"))
	if n := uncombined(t, t.Context(), app, records, records); n != 0 {
		t.Errorf("with adaptive=false, %d records passed", n)
	}
}
