package iskra_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
)

func TestTimesAreEqualKeysWhenTheirInstantsAre(t *testing.T) {
	const days = 6000
	type key struct {
		Shop string
		Day  time.Time
	}
	// Days that are even come in one zone, and those that are odd in two.
	day := func(i int) time.Time {
		t := time.Unix(int64(i%days)*86400, 0).In(time.FixedZone("", 3600))
		if i%2 == 1 && i/days == 1 {
			return t.In(time.FixedZone("", -7200))
		}
		return t
	}
	text := func(t time.Time) string { return t.Format(time.RFC3339) }
	var want []string
	for i := range days {
		want = append(want, text(day(i)))
		if i%2 == 1 {
			want[i] = text(day(i).UTC())
		}
	}

	test := func(t *testing.T, ctx context.Context, app *iskra.App) {
		is := func(name string, r iskra.RDD[time.Time]) {
			t.Helper()
			got := of(iskra.Map(r, text).Collect(ctx)).ok(t)
			slices.Sort(got)
			if !slices.Equal(got, want) {
				t.Errorf("%s gives %d keys, starting with %v; want %d, starting with %v", name, len(got), got[:min(len(got), 2)], days, want[:2])
			}
		}
		byDay := func(from, to int) iskra.RDD[iskra.Pair[time.Time, int]] {
			return iskra.KeyBy(iskra.Range(app, from, to, 3), day)
		}
		all, first, second := byDay(0, 3*days), byDay(0, days), byDay(days, 2*days)
		is("ReduceByKey", iskra.Keys(iskra.ReduceByKey(all, sum)))
		is("GroupByKey", iskra.Keys(iskra.GroupByKey(all)))
		is("Join", iskra.Keys(iskra.Join(first, second)))
		is("Join the other way", iskra.Keys(iskra.Join(second, first)))
		is("BroadcastJoin", iskra.Keys(iskra.BroadcastJoin(first, second)))
		is("CoGroup", iskra.Keys(iskra.CoGroup(second, all)))
		is("Distinct structs", iskra.Map(iskra.Distinct(iskra.Map(iskra.Keys(all), func(t time.Time) key { return key{"a", t} })), func(k key) time.Time { return k.Day }))
		is("Distinct interfaces", iskra.Map(iskra.Distinct(iskra.Map(iskra.Keys(all), func(t time.Time) any { return t })), func(k any) time.Time { return k.(time.Time) }))
		of(iskra.SubtractByKey(first, second).Count(ctx)).is(t, 0)
		of(iskra.Lookup(ctx, iskra.ReduceByKey(all, sum), day(1).Local())).is(t, []int{3 + 3*days})

		last := of(iskra.CollectMap(ctx, all)).ok(t)
		if len(last) != days || last[day(1).UTC()] != 1+2*days {
			t.Errorf("CollectMap gives %d keys, and %d for the second day", len(last), last[day(1).UTC()])
		}
	}
	t.Run("in memory", func(t *testing.T) { test(t, t.Context(), start(t, local)) })
	t.Run("spilled", func(t *testing.T) {
		app := start(t, "local-cluster[2,16,16]", iskra.WithConf("parallelism", "2"), iskra.WithConf("adaptive", "false"))
		if w := measure(app, func() { test(t, t.Context(), app) }); w.spills == 0 {
			t.Error("nothing spilled")
		}
	})
}
