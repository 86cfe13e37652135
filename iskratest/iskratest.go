// Package iskratest helps to test jobs.
package iskratest

import (
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/executor"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Start starts an App that logs to t and closes when t ends. If TestMain calls
// [iskra.ServeIfExecutor], its executors are real processes, which shows up any
// reliance on package-level variables; otherwise it is local. opts override both choices.
func Start(t testing.TB, opts ...iskra.Option) *iskra.App {
	t.Helper()
	master := "local[2]"
	if executor.Hooked() {
		master = "local-cluster[2,1,512]"
	}
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	defaults := []iskra.Option{iskra.WithMaster(master), iskra.WithName(t.Name()), iskra.WithLogger(log), iskra.WithConf("progress", "false")}
	app, err := iskra.Start(t.Context(), append(defaults, opts...)...)
	if err != nil {
		t.Fatalf("starting iskra: %v", err)
	}
	t.Cleanup(func() {
		if err := app.Close(); err != nil {
			t.Errorf("closing iskra: %v", err)
		}
	})
	return app
}

// Equal checks that r holds exactly these records, in any order. Records are equal if they
// are deeply equal once they have been sent to the driver, which drops a time's monotonic reading.
func Equal[T any](t testing.TB, r iskra.RDD[T], want ...T) {
	t.Helper()
	got, err := r.Collect(t.Context())
	if err != nil {
		t.Fatalf("collecting the records: %v", err)
		return
	}
	records, _ := codec.Of(record.TypeOf[T]()) // Collect has checked
	unmatched := map[ident.Digest][]int{}
	for i := range got {
		d := records.Digest(record.Of(got[i:i+1]), nil)
		unmatched[d] = append(unmatched[d], i)
	}
	matched := make([]bool, len(got))
	var missing, extra []T
	for i := range want {
		d := records.Digest(record.Of(want[i:i+1]), nil)
		if same := unmatched[d]; len(same) > 0 {
			matched[same[0]], unmatched[d] = true, same[1:]
		} else {
			missing = append(missing, want[i])
		}
	}
	for i := range got {
		if !matched[i] {
			extra = append(extra, got[i])
		}
	}
	if missing, extra = withoutEqual(missing, extra); len(missing)+len(extra) > 0 {
		t.Errorf("got %d records, want %d%s%s", len(got), len(want), list("missing", missing), list("unexpected", extra))
	}
}

// withoutEqual removes the few records that are equal although their digests differ, such as 0 and -0.
func withoutEqual[T any](a, b []T) (onlyA, onlyB []T) {
	if len(a) != len(b) {
		return a, b
	}
	for i, v := range a {
		j := slices.IndexFunc(b, func(w T) bool { return reflect.DeepEqual(v, w) })
		if j < 0 {
			return a[i:], b
		}
		b = slices.Delete(b, j, j+1)
	}
	return nil, nil
}

func list[T any](title string, records []T) string {
	const most = 20
	var b strings.Builder
	for _, v := range records[:min(len(records), most)] {
		fmt.Fprintf(&b, "\n%s: %+v", title, v)
	}
	if len(records) > most {
		fmt.Fprintf(&b, "\n%s: %d more", title, len(records)-most)
	}
	return b.String()
}
